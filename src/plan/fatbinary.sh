#!/bin/sh
# Stands for fatbinary where clang runs it. Up to 21, clang spells images in a way that CUDA 12.9 deprecates.
for arg; do
  shift
  case $arg in
    --image=profile=sm_*) arg=--image3=kind=elf,sm=${arg#--image=profile=sm_} ;;
    --image=profile=compute_*) arg=--image3=kind=ptx,sm=${arg#--image=profile=compute_} ;;
  esac
  set -- "$@" "$arg"
done
exec @FATBINARY@ "$@"
