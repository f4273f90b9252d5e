#!/bin/sh
# From LLVM 21 the bundler refuses a host triple of three parts, which the compilers of ROCm 6 take and builds still write.
for word do
    shift
    case $word in
        -targets=* | --targets=*)
            case $word, in
                *-unknown-linux,*) word=$word,; word=${word%%-unknown-linux,*}-unknown-linux-gnu,${word#*-unknown-linux,} ;;
            esac
            word=${word%,} ;;
    esac
    set -- "$@" "$word"
done
exec @BUNDLER@ "$@"
