"""Operators for PyTorch."""

import torch

from . import _C  # noqa: F401 (importing it registers them)


def saxpy(a: float, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """Returns `a * x + y`, for two float32 tensors of one shape on one device."""
    return torch.ops.@identifier@.saxpy(a, x, y)


@torch.library.register_fake("@identifier@::saxpy")
def _shape_of_saxpy(a: float, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """What `torch.compile` traces in place of the kernel."""
    return x.new_empty(x.shape)
