#!/bin/sh
# nvcc, with the toolchain's host compiler and the selected GPUs unless the command names its own.
root=@ROOT@
has_host= has_arch=

for word do
    case $word in
        -ccbin* | --compiler-bindir*) has_host=1 ;;
        -arch* | --gpu-architecture* | -gencode* | --generate-code*) has_arch=1 ;;
        # These take one GPU alone.
        -E | -ptx | --ptx | -cubin | --cubin) has_arch=1 ;;
    esac
done

[ -n "$has_host" ] || set -- -ccbin "$root/bin/c++" "$@"
[ -n "$has_arch" ] || set -- @ARCHS@ "$@"
exec @NVCC@ -Wno-deprecated-gpu-targets "$@"
