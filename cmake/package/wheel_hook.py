"""Fills the wheel: the Python package, with a whole installation of the compiler inside it.

TENSORC_BUILD_DIR names a finished build to take them from. Without it, one is made from scratch.
"""

import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def _cmake(*arguments: str | Path) -> None:
    subprocess.run(["cmake", *arguments], check=True)


def _build(source: Path, build: Path) -> None:
    python = f"-DPython3_EXECUTABLE={sys.executable}"
    _cmake("-S", source, "-B", build, "--preset", "default", "-DTENSORC_BUILD_TESTS=OFF", python)
    _cmake("--build", build, "--target", "tensorc", "TensorcPython")


class WheelHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise ValueError("for an editable install, run `./dev build` and use its .venv")
        self._scratch = tempfile.TemporaryDirectory(prefix="tensorc-wheel-")
        scratch = Path(self._scratch.name)
        build = Path(os.environ.get("TENSORC_BUILD_DIR") or scratch / "build")
        if build.parent == scratch:
            _build(Path(self.root), build)

        package = scratch / "lib" / "python" / "tensorc"
        _cmake("--install", build, "--prefix", scratch, "--component", "Python")
        for component in ("Command", "Bundle"):
            _cmake("--install", build, "--prefix", package, "--component", component, "--strip")

        glibc = platform.libc_ver()[1].replace(".", "_")
        build_data["tag"] = f"cp310-abi3-manylinux_{glibc}_{platform.machine()}"
        build_data["pure_python"] = False
        build_data["force_include"] = {str(package): "tensorc"}

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
