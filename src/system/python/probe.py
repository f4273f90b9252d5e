"""Prints, as JSON, what a build needs to know of this Python or of one of its packages.

The first argument is the package, or empty. Any others are the folders to import from.
"""

import sys

# The current folder, whose files must not stand in for the standard library's.
sys.path[:] = filter(None, sys.path)

import importlib.util
import json
import os
import re
import runpy
import sysconfig


def interpreter() -> "dict[str, object]":
    major, minor = sys.version_info[:2]
    is_cpython = sys.implementation.name == "cpython"
    abi = sysconfig.get_config_var("SOABI").split("-")
    tag = f"cp{major}{minor}-cp{abi[1]}" if is_cpython else f"pp{major}{minor}-{'_'.join(abi[:2])}"
    configuration = os.path.join(sys.prefix, "pyvenv.cfg")
    return {
        "version": [major, minor],
        "include": list(dict.fromkeys(map(sysconfig.get_path, ["include", "platinclude"]))),
        "suffix": sysconfig.get_config_var("EXT_SUFFIX"),
        "tag": tag,
        "has_stable_abi": is_cpython and not sysconfig.get_config_var("Py_GIL_DISABLED"),
        "import_path": [folder for folder in sys.path if os.path.isabs(folder) and os.path.isdir(folder)],
        "configuration": configuration if os.path.isfile(configuration) else None,
    }


def torch(folder: str) -> "dict[str, object]":
    """Importing PyTorch takes seconds, so its files are read where they say enough."""
    built = runpy.run_path(os.path.join(folder, "version.py"))
    try:
        with open(os.path.join(folder, "share/cmake/Torch/TorchConfig.cmake")) as file:
            cmake = file.read()
        has_cxx11_abi = "_GLIBCXX_USE_CXX11_ABI=0" not in cmake
    except FileNotFoundError:
        cmake = ""
        has_cxx11_abi = bool(importlib.import_module("torch")._C._GLIBCXX_USE_CXX11_ABI)

    std = re.search(r"CXX_STANDARD (\d+)", cmake)
    return {
        "version": str(built["__version__"]),
        "cuda": built.get("cuda"),
        "hip": built.get("hip"),
        "has_cxx11_abi": has_cxx11_abi,
        "std": std and int(std.group(1)),
    }


def package(name: str) -> "dict[str, object] | None":
    spec = importlib.util.find_spec(name)
    if spec is None or spec.origin is None:
        return None

    folder, status = os.path.dirname(spec.origin), os.stat(spec.origin)
    return {
        "folder": folder,
        "stamp": f"{status.st_size}_{status.st_mtime_ns}",
        "torch": torch(folder) if name == "torch" else None,
    }


def main(name: str, *import_path: str) -> None:
    # A build front end removes its folders when it is done, and the environment's own then serve.
    if import_path and all(map(os.path.isdir, import_path)):
        sys.path[:] = import_path
    print()
    print(json.dumps(package(name) if name else interpreter()))


main(*sys.argv[1:])
