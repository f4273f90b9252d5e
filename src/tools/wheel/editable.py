"""Written by hipgen: finds a project's compiled modules in its build folder."""

from __future__ import annotations

import json
import sys
from importlib.machinery import ModuleSpec, PathFinder

# Each module's folder, by its name.
FOLDERS: dict[str, str] = json.loads("@FOLDERS@")


class Finder:
    @staticmethod
    def find_spec(name: str, path: list[str] | None = None, target: object = None) -> ModuleSpec | None:
        if name in FOLDERS:
            spec = PathFinder.find_spec(name, [FOLDERS[name]])
            if spec is None:
                message = f"{name} is not in {FOLDERS[name]}: run `hipgen build`, or `pip install -e .` again"
                # `from . import name` would swallow a ModuleNotFoundError, and its message.
                raise ImportError(message, name=name)
            return spec

        # A package that holds only compiled modules has no folder among the sources.
        if any(module.startswith(f"{name}.") for module in FOLDERS):
            return PathFinder.find_spec(name, path) or ModuleSpec(name, None, is_package=True)
        return None


sys.meta_path.insert(0, Finder)  # type: ignore[arg-type]
