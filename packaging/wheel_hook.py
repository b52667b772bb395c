"""Hatch's build hook. Where SPANLIGHT_BUNDLE names the portable worker's archive, the wheel gets it."""

from __future__ import annotations

import os
import tarfile
import tempfile
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def for_wheel(member: tarfile.TarInfo, folder: str) -> tarfile.TarInfo | None:
    return (
        None if member.name.startswith("share/spanlight/gpu_trial") else tarfile.data_filter(member, folder)
    )


class PortableWorker(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if archive := os.environ.get("SPANLIGHT_BUNDLE"):
            self.unpacked = tempfile.TemporaryDirectory()
            with tarfile.open(archive) as packed:
                packed.extractall(self.unpacked.name, filter=for_wheel)
            build_data["force_include"][self.unpacked.name] = "spanlight/portable"
            # bundle.py sees to it that the worker needs no newer C library.
            build_data.update(tag="py3-none-manylinux_2_28_x86_64", pure_python=False)
