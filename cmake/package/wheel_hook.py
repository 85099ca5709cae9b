"""Fills the wheel: the Python package, with a whole installation of the compiler inside it.

TENSORC_BUILD_DIR names a finished build to take them from. Without it, one is made from scratch,
with any further settings in CMAKE_ARGS.
"""

import os
import platform
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def _cmake(*arguments: str | Path) -> None:
    subprocess.run(["cmake", *arguments], check=True)


def _install(build: Path, prefix: Path) -> Path:
    package = prefix / "lib" / "python" / "tensorc"
    _cmake("--install", build, "--prefix", prefix, "--component", "Python")
    for component in ("Command", "Bundle"):
        _cmake("--install", build, "--prefix", package, "--component", component, "--strip")
    return package


def _build_and_install(source: Path, prefix: Path) -> Path:
    # In the place of ./build, the compiler cache serves what a checkout has already built.
    with tempfile.TemporaryDirectory(prefix="build-wheel-", dir=source) as build:
        settings = ["-DTENSORC_BUILD_TESTS=OFF", f"-DPython3_EXECUTABLE={sys.executable}"]
        settings += shlex.split(os.environ.get("CMAKE_ARGS", ""))
        _cmake("-S", source, "-B", build, "--preset", "default", *settings)
        _cmake("--build", build, "--target", "tensorc", "TensorcPython")
        return _install(Path(build), prefix)


class WheelHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise ValueError("for an editable install, run `./dev build` and use its .venv")
        self._scratch = tempfile.TemporaryDirectory(prefix="tensorc-wheel-")
        prefix = Path(self._scratch.name)
        if build := os.environ.get("TENSORC_BUILD_DIR"):
            package = _install(Path(build), prefix)
        else:
            package = _build_and_install(Path(self.root), prefix)

        glibc = platform.libc_ver()[1].replace(".", "_")
        build_data["tag"] = f"cp310-abi3-manylinux_{glibc}_{platform.machine()}"
        build_data["pure_python"] = False
        build_data["force_include"] = {str(package): "tensorc"}

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
