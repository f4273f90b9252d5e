"""Compares the module, whose path is the one argument, with plain Python."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(sys.argv[1]).parent))

import collatz  # noqa: E402


def steps(n: int) -> int:
    return 0 if n == 1 else 1 + steps(3 * n + 1 if n % 2 else n // 2)


assert collatz.steps(1000) == [steps(n) for n in range(1, 1001)]
print("1000 step counts agree")
