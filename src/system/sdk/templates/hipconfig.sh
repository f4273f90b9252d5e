#!/bin/sh
# Answers what build scripts ask of AMD's hipconfig. Like it, this ends a line only when told to.
root=@ROOT@
flags="-D@MACRO@ -I$root/include"

[ $# -gt 0 ] || set -- --full
for word do
    case $word in
        -p | --path | -R | --rocmpath) printf %s "$root" ;;
        -l | --hipclangpath) printf %s "$root/bin" ;;
        -C | --cpp_config | --cxx_config) printf %s "$flags" ;;
        -c | --compiler) printf @COMPILER@ ;;
        -P | --platform) printf @PLATFORM@ ;;
        -r | --runtime) printf @RUNTIME@ ;;
        -v | --version) printf @VERSION@ ;;
        -n | --newline) ends_line=1 ;;
        -f | --full)
            printf '%s\n' "HIP version  : @VERSION@" "HIP_PATH     : $root" "ROCM_PATH    : $root" \
                "HIP_COMPILER : @COMPILER@" "HIP_PLATFORM : @PLATFORM@" "HIP_RUNTIME  : @RUNTIME@" \
                "CPP_CONFIG   : $flags" ;;
        *)
            echo "hipconfig: unknown option $word; --full prints all that is known" >&2
            exit 2 ;;
    esac
done
[ -z "${ends_line-}" ] || echo
