"""Tests the package, with the compiled module whose path is the first argument. `hipgen test` passes it."""

import importlib.util
import sys
import unittest
from pathlib import Path
from types import ModuleType

import torch


def load(compiled: Path) -> ModuleType:
    sources = Path(__file__).parent.parent / "python/@identifier@"
    folders = [str(compiled.parent), str(sources)]
    spec = importlib.util.spec_from_file_location(
        sources.name, sources / "__init__.py", submodule_search_locations=folders
    )
    assert spec is not None and spec.loader is not None

    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])
    return sys.modules[spec.name]


saxpy = load(Path(sys.argv.pop(1))).saxpy
HAS_KERNEL = torch._C._dispatch_has_kernel_for_dispatch_key("@identifier@::saxpy", "CUDA")
DEVICES = ["cpu", "cuda"] if HAS_KERNEL else ["cpu"]


class Saxpy(unittest.TestCase):
    def test_answer(self) -> None:
        # Small whole numbers are exact in a float, so the results can be compared with ==.
        for device in DEVICES:
            for count in (0, 1, 257, 3_000_001):
                x, y = torch.randint(1000, (count, 2), device=device).float().unbind(1)
                self.assertTrue(torch.equal(saxpy(3, x, y), 3 * x + y), f"{count} items on {device}")

    def test_registration(self) -> None:
        for device in DEVICES:
            x = torch.ones(4, 5, device=device)
            torch.library.opcheck(torch.ops.@identifier@.saxpy.default, (3.0, x, x + 1))

    def test_unequal_shapes(self) -> None:
        with self.assertRaisesRegex(RuntimeError, r"the shape \[1\] and y has \[2\]"):
            saxpy(3, torch.ones(1), torch.ones(2))

    @unittest.skipUnless(HAS_KERNEL, "this build has no GPU")
    def test_current_stream(self) -> None:
        # A graph records only the work of the stream that is current meanwhile.
        x, graph = torch.zeros(1000, device="cuda"), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            result = saxpy(3, x, x)
        x.fill_(2)
        graph.replay()
        self.assertTrue(torch.equal(result, 4 * x))


unittest.main()
