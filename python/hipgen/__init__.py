"""hipgen as a build back end: the hooks of PEP 517 and PEP 660. The program does the work."""

from __future__ import annotations

from ._program import Settings, produce, program

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
    "program",
]


def build_wheel(
    wheel_directory: str, config_settings: Settings | None = None, metadata_directory: str | None = None
) -> str:
    return produce("wheel", wheel_directory, config_settings)


def build_editable(
    wheel_directory: str, config_settings: Settings | None = None, metadata_directory: str | None = None
) -> str:
    return produce("editable", wheel_directory, config_settings)


def build_sdist(sdist_directory: str, config_settings: Settings | None = None) -> str:
    return produce("sdist", sdist_directory, config_settings)


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: Settings | None = None) -> str:
    return produce("metadata", metadata_directory, config_settings)


prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel
