"""Written by hipgen: loads the compiled module of this name, if it was built for this PyTorch."""

import importlib.machinery
import importlib.util
import os
import sys

# This also loads PyTorch's libraries and its GPU runtime, which the module then shares.
import torch

FILE = "@FILE@"
# What the module needs. An empty one is met by every PyTorch.
RELEASE = "@RELEASE@"
RUNTIME = "@RUNTIME@"


def runtime() -> str:
    for product, version in [("ROCm", getattr(torch.version, "hip", None)), ("CUDA", torch.version.cuda)]:
        if version:
            return f"{product} {version.split('.')[0]}"
    return "the CPU alone"


def check() -> None:
    release = ".".join(torch.version.__version__.split(".")[:2])
    if RELEASE in ("", release) and RUNTIME in ("", runtime()):
        return

    built = " ".join(filter(None, ["PyTorch", RELEASE, RUNTIME and f"for {RUNTIME}"]))
    raise ImportError(
        f"{__name__} was built with {built}, and this is PyTorch {release} for {runtime()}. "
        "Install that PyTorch, or build the module with this one: `pip install --no-build-isolation .`",
        name=__name__,
    )


def load() -> None:
    path = os.path.join(os.path.dirname(os.path.dirname(__file__)), FILE)
    loader = importlib.machinery.ExtensionFileLoader(__name__, path)
    spec = importlib.machinery.ModuleSpec(__name__, loader, origin=path)
    spec.has_location = True

    sys.modules[__name__] = importlib.util.module_from_spec(spec)
    loader.exec_module(sys.modules[__name__])


check()
load()
