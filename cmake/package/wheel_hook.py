"""Fills the wheel: the Python package, with a whole installation of the compiler inside it.

TENSORC_BUILD_DIR names a finished build to take them from. Without it, `./dev` makes one.
"""

import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def _build(source: Path) -> Path:
    # pip's isolation would hide the packages of the Python environment that `./dev` makes.
    environment = {name: value for name, value in os.environ.items() if name[:6] != "PYTHON"}
    environment["PYTHON"] = sys.executable
    subprocess.run([source / "dev", "build", "--no-tests"], env=environment, check=True)
    return source / "build"


def _install(cmake: Path, build: Path, prefix: Path) -> Path:
    package = prefix / "lib" / "python" / "tensorc"
    for component, folder in (("Python", prefix), ("Command", package)):
        command = ["--install", build, "--prefix", folder, "--component", component, "--strip"]
        subprocess.run([cmake, *map(str, command)], check=True)
    return package


class WheelHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise ValueError("for an editable install, run `./dev build` and use its .venv")
        source = Path(self.root)
        build = Path(os.environ.get("TENSORC_BUILD_DIR") or _build(source))
        self._scratch = tempfile.TemporaryDirectory(prefix="tensorc-wheel-")
        package = _install(source / ".toolchain" / "bin" / "cmake", build, Path(self._scratch.name))

        build_data["tag"] = f"cp310-abi3-manylinux_2_28_{platform.machine()}"
        build_data["pure_python"] = False
        build_data["force_include"] = {str(package): "tensorc"}

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
