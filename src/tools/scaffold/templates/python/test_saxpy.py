"""Tests the module whose path is the first argument. `hipgen test` passes it."""

import importlib.util
import sys
import unittest
from array import array
from types import ModuleType


def load(path: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location("@identifier@", path)
    assert spec is not None, f"{path} is not a Python module"
    return importlib.util.module_from_spec(spec)


module = load(sys.argv.pop(1))


class Saxpy(unittest.TestCase):
    def test_answer(self) -> None:
        # Small whole numbers are exact in a float, so the results can be compared with ==.
        for count in (0, 1, 257, 100_001):
            x = array("f", (i % 1000 + 1 for i in range(count)))
            y = array("f", (i % 7 for i in range(count)))
            expected = array("f", (3 * x_item + y_item for x_item, y_item in zip(x, y, strict=True)))
            module.saxpy(3, x, y)
            self.assertTrue(y == expected, f"{count} items on {module.device_name()}")

    def test_unequal_lengths(self) -> None:
        with self.assertRaises(ValueError):
            module.saxpy(3, array("f", [1]), array("f", [1, 2]))

    def test_doubles(self) -> None:
        with self.assertRaises(TypeError):
            module.saxpy(3, array("d", [1]), array("d", [1]))


unittest.main()
