#include <@name@/@name@.h>
#include <stdio.h>

/* More than one pass of the grid, with a ragged last block. */
enum { COUNT = 3000001 };
static float x[COUNT], y[COUNT];

int main(void) {
  if (@identifier@_saxpy(3.0f, NULL, y, COUNT) == 0) {
    puts("a null array was accepted");
    return 1;
  }

  /* Small whole numbers are exact in a float, so the results can be compared with ==. */
  for (int i = 0; i < COUNT; ++i) {
    x[i] = i % 1000 + 1;
    y[i] = i % 7;
  }
  if (@identifier@_saxpy(3.0f, x, y, COUNT) != 0) {
    printf("error: %s\n", @identifier@_last_error());
    return 1;
  }
  for (int i = 0; i < COUNT; ++i) {
    const float expected = 3 * (i % 1000 + 1) + i % 7;
    if (y[i] != expected) {
      printf("y[%d] is %g, not %g\n", i, y[i], expected);
      return 1;
    }
  }
  puts("saxpy is right");
  return 0;
}
