"""Keeps what is slow to fetch or export, outside the checkout."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path


def cache_folder() -> Path:
    if folder := os.environ.get("TENSORC_ZOO"):
        return Path(folder)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tensorc" / "zoo"


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """Returns the folder `name`, which `fill` writes the first time, whole or not at all."""
    folder = cache_folder() / name
    if not folder.exists():
        partial = folder.with_name(f".{name}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        fill(partial)
        partial.rename(folder)
    return folder
