"""The programs that tests run: those of the build's toolchain, and the system's if it has them."""

import functools
import re
import shutil
from pathlib import Path

import pytest
from support import BIN

MINGW = "x86_64-w64-mingw32-gcc"
OPTIONAL = {"go", "musl-gcc", "node", "qemu-aarch64", "qemu-x86_64", "rustc", "tsc", "wine", MINGW}
"""A test that fails to start one of these is skipped."""
SYSTEM_LIBRARIES = {"libc", "libdl", "libgcc_s", "libm", "libpthread", "librt", "libstdc++"}


@functools.cache
def read_setting(name):
    """From the build's CMake cache."""
    settings = (BIN.parent / "CMakeCache.txt").read_text()
    return re.search(rf"^{name}:\w+=(.*)", settings, re.MULTILINE)[1]


def find_tools():
    """The folder of Clang and LLVM's tools."""
    return Path(read_setting("TENSORC_CLANG")).parent


def find_sysroot(machine):
    """The folder from which QEMU loads the C library of `machine`."""
    pinned = find_tools().parent / f"{machine}-conda-linux-gnu" / "sysroot"
    return pinned if pinned.exists() else Path(f"/usr/{machine}-linux-gnu")


def require(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
