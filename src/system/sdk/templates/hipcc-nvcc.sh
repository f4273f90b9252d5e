#!/bin/sh
# Takes what AMD's hipcc takes on NVIDIA: nvcc's options, with every C++ source as HIP.
root=@ROOT@
has_source= has_language= is_value=

for word do
    case $word in
        --version) echo "HIP version: @VERSION@" ;;
        --short-version) echo @VERSION@; exit ;;
        -x | -x=* | --x | --x=*) has_language=1 ;;
        -*) ;;
        *.hip | *.cpp | *.cxx | *.cc) has_source=1 ;;
    esac
done

for word do
    shift
    if [ -n "$is_value" ]; then
        set -- "$@" "$word"
        is_value=
        continue
    fi

    case $word in
        -X*=*) ;;
        -o | -M[FT] | -X*) is_value=1 ;;
        --genco) word=-fatbin ;;
        -fgpu-rdc) word=-rdc=true ;;
        --offload-arch=sm_*) word=-gencode=arch=compute_${word#*=sm_},code=${word#*=} ;;
        -fPIC | -fopenmp | -pthread | -Wall | -Wextra) word=-Xcompiler=$word ;;
        -*) ;;
        # nvcc's `-x` is for every file that it is given.
        *.o) [ -z "$has_source" ] || set -- "$@" -Xlinker ;;
        *.a | *.so)
            [ -z "$has_source" ] || { set -- "$@" "-L$(dirname "$word")"; word=-l:${word##*/}; } ;;
    esac
    set -- "$@" "$word"
done

[ -z "$has_source" ] || [ -n "$has_language" ] || set -- -x cu "$@"
exec "$root/bin/nvcc" -D@MACRO@ "$@" $HIPCC_COMPILE_FLAGS_APPEND $HIPCC_LINK_FLAGS_APPEND
