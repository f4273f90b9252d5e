#!/bin/sh
# Stands for the compiler before a launcher, since no cache takes clang's own jobs. A compile runs the jobs that
# hipgen left beside the output. All else is a cache asking what the compiler is, or preprocessing.
output= last=
for word; do
  [ "$last" = -o ] && output=$word
  last=$word
done
case " $* " in
  *" -E "*) ;;
  *" -c "*) exec /bin/sh "$output.tmp.sh" ;;
esac
exec @CLANG@ -w -nogpuinc -nogpulib --cuda-host-only "$@"
