"""Finds the program that came in this wheel, and runs it for a front end."""

from __future__ import annotations

import importlib.metadata
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Union

# A setting that is given twice comes as a list.
Settings = Mapping[str, Union[str, list[str]]]

OPTIONS = {
    "accel": "--accel",
    "platform": "--platform",
    "profile": "--profile",
    "define": "-D",
    "cell": "--cell",
    "toolkit": "--toolkit",
    "compiler": "--compiler",
    "launcher": "--launcher",
    "remote": "--remote",
    "jobs": "--jobs",
    "build-dir": "-B",
}
SWITCHES = ["locked", "offline", "no-cache", "verbose"]


def program() -> str:
    """The path of the `hipgen` that was installed with this package."""
    site = Path(__file__).parent.parent
    distributions = importlib.metadata.distributions(name="hipgen", path=[str(site)])
    recorded = [site / file for it in distributions for file in it.files or [] if file.name == "hipgen"]

    # `pip install --target` moves the program after it has recorded its place.
    for path in [site / "bin/hipgen", *recorded]:
        if path.is_file():
            return os.path.realpath(path)
    raise FileNotFoundError(f"the hipgen in {site} has no program: install it again, from its wheel")


def arguments(settings: Settings) -> Iterator[str]:
    for name, given in settings.items():
        for value in [given] if isinstance(given, str) else given:
            if name in OPTIONS:
                yield f"{OPTIONS[name]}={value}"
            elif name not in SWITCHES:
                known = ", ".join([*OPTIONS, *SWITCHES])
                sys.exit(f"error: hipgen has no setting `{name}`\n  = help: `-C` takes {known}")
            elif value.lower() in ("true", ""):
                yield f"--{name}"
            elif value.lower() != "false":
                sys.exit(f"error: `{name}` cannot be `{value}`\n  = help: write `-C {name}=true`")


def produce(product: str, folder: str, settings: Settings | None) -> str:
    """Has the program write a product into a folder, and returns its name there."""
    command = [program(), "backend", product, os.path.abspath(folder), f"--python={sys.executable}"]
    command += [f"--import-path={os.path.abspath(path)}" for path in sys.path if os.path.isdir(path)]
    command += arguments(settings or {})

    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        # The program has said why, and a traceback would bury that.
        sys.exit(done.returncode)
    return done.stdout.strip()
