#!/bin/sh
# ptxas puts each source's modification time in the line table, so it runs where it finds no source.
# It also refuses to optimise code with full debug information, which clang's device link asks of it.
debug=
for word; do
  case $word in *.s) [ -f "$word" ] && command -p grep -q '^\.target.*debug' "$word" && debug=-g ;; esac
done
last=
for word; do
  shift
  if [ "${word#/}" = "$word" ] && { [ -f "$word" ] || [ "$last" = --output-file ] || [ "$last" = -o ]; }; then word=$PWD/$word; fi
  case $debug$word in -g-O?) word=-g ;; esac
  set -- "$@" "$word"
  last=$word
done
cd /proc && exec @PTXAS@ "$@"
