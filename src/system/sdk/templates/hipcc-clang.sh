#!/bin/sh
# Takes what AMD's hipcc takes: every C++ source is HIP, -O3 is the default, and a link gets the runtime.
root=@ROOT@
has_arch= has_level= has_input= only_compiles= is_value= named= current=none

for word do
    shift
    case $is_value in
        language)
            case $word in hip | cu | cuda) named=@LANGUAGE@ ;; none) named= ;; *) named=$word ;; esac
            is_value=
            continue ;;
        other)
            set -- "$@" "$word"
            is_value=
            continue ;;
    esac

    case $word in
        --version) echo "HIP version: @VERSION@" ;;
        --short-version) echo @VERSION@; exit ;;
        -x) is_value=language; continue ;;
        -xhip | -xcu | -xcuda) named=@LANGUAGE@; continue ;;
        -x?*) named=${word#-x}; continue ;;
        -o | -M[FTQJ] | -[IDULlB] | -X* | -mllvm | -target) is_value=other ;;
        -include | -include-pch | -imacros | -isystem | -iquote | -idirafter) is_value=other ;;
        --amdgpu-target=*) has_arch=1 word=--offload-arch=${word#*=} ;;
        --offload-arch=* | --cuda-gpu-arch=*) has_arch=1 ;;
        --genco) only_compiles=1 word=--cuda-device-only; set -- "$@" -c ;;
        # Only AMD's own build of clang has it, and it changes no output.
        -parallel-jobs=*) continue ;;
        -O*) has_level=1 ;;
        -c | -S | -E | -M | -MM | -fsyntax-only | --cuda-device-only | --offload-device-only) only_compiles=1 ;;
        @*) has_input=1 ;;
        - | [!-]*)
            has_input=1
            case $word in
                *.o | *.a | *.so | *.so.[0-9]*) language=none ;;
                # CMake checks a HIP compiler with these, which refuse to be CUDA.
                *CMakeHIPCompiler*.hip | */testHIPCompiler.hip)
                    language=hip
                    [ @LANGUAGE@ = hip ] || { language=c++; set -- "$@" -D__HIP__; } ;;
                *.hip | *.cu | *.cpp | *.cxx | *.cc | *.C) language=${named:-@LANGUAGE@} ;;
                *.c) language=${named:-c} ;;
                *) language=${named:-none} ;;
            esac
            [ "$language" = "$current" ] || set -- "$@" -x "$language"
            current=$language ;;
    esac
    set -- "$@" "$word"
done

if [ -n "$has_input" ]; then
    [ -n "$has_level" ] || set -- -O3 "$@"
    [ -n "$has_arch" ] || set -- --start-no-unused-arguments @ARCHS@ --end-no-unused-arguments "$@"
    set -- -D@MACRO@ "$@" $HIPCC_COMPILE_FLAGS_APPEND
    [ -n "$only_compiles" ] || set -- "$@" @RUNTIME@ $HIPCC_LINK_FLAGS_APPEND
fi
exec "$root/bin/clang++" "$@"
