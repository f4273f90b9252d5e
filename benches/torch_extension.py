"""Times the `torch` template under hipgen and under `torch.utils.cpp_extension`, with the same sources.

It needs `hipgen` and `ninja` on PATH, a PyTorch for CUDA, and the machine's CUDA and g++, which both use.
"""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EDITS = 3

# hipgen's release profile has these flags, and Python's own would add debug information.
SETUP = """
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

flags = {"cxx": ["-O3", "-g0", "-DWITH_GPU"], "nvcc": ["-O3"]}
module = CUDAExtension("_C", ["src/ops.cpp", "src/saxpy.cu"], extra_compile_args=flags)
setup(name="demo", packages=[], ext_modules=[module], cmdclass={"build_ext": BuildExtension})
"""


def seconds(command: list[str], folder: Path) -> float:
    environment = {**os.environ, "TORCH_CUDA_ARCH_LIST": "9.0"}
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{command} failed:\n{done.stdout}{done.stderr}")
    return time.perf_counter() - start


def edit(command: list[str], folder: Path, source: str) -> float:
    times = []
    for number in range(EDITS):
        with open(folder / source, "a") as file:
            file.write(f"int edit_{Path(source).stem}_{number}() {{ return {number}; }}\n")
        times.append(seconds(command, folder))
    return statistics.median(times)


def measure(command: list[str], folder: Path) -> dict[str, float]:
    return {
        "Clean build": seconds(command, folder),
        "The kernel's file edited": edit(command, folder, "src/saxpy.cu"),
        "The operator's file edited": edit(command, folder, "src/ops.cpp"),
    }


def main(scratch: Path) -> None:
    for name in ["own", "peer"]:
        seconds(["hipgen", "new", name, "--template=torch", "--name=demo", "--accel=sm_90"], scratch)
    (scratch / "peer/pyproject.toml").unlink()
    (scratch / "peer/setup.py").write_text(SETUP)

    own = measure(["hipgen", "build", "--toolkit=system", f"--python={sys.executable}"], scratch / "own")
    peer = measure([sys.executable, "setup.py", "build_ext", "--inplace"], scratch / "peer")

    print("| Work | hipgen | `cpp_extension` | Times faster |\n| --- | --- | --- | --- |")
    for work in own:
        print(f"| {work} | {own[work]:.1f} s | {peer[work]:.1f} s | {peer[work] / own[work]:.1f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
