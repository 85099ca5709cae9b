"""Compiled libraries, kept on disk under a hash of everything that went into them.

An entry appears by renaming, so readers need no lock. Writers take one only to avoid doing the
same work twice.
"""

import atexit
import contextlib
import functools
import hashlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from tensorc import claims, compiler, forking
from tensorc.digest import hash_file, hash_model
from tensorc.errors import CompileError, Error
from tensorc.library import Library

_GRACE_SECONDS = 600
"""An entry used this recently is never evicted, as its user may be about to open it."""

_CPU_FIELDS = ("vendor_id", "cpu family", "model\t", "flags", "Features", "CPU impl", "CPU part")

_private_lock = forking.create_lock()


@functools.cache
def _make_private_directory() -> Path:
    """A folder that ends with this process."""
    directory = tempfile.mkdtemp(prefix="tensorc-cache-")
    owner = os.getpid()

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:
            shutil.rmtree(directory, ignore_errors=True)

    return Path(directory)


def _find_shared_directory() -> Path | None:
    """The folder that the environment names, unless that is in a home which the user lacks."""
    base = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    directory = Path(os.environ.get("TENSORC_CACHE_DIR") or Path(base, "tensorc", "libraries"))
    try:
        return directory.expanduser()
    except RuntimeError:
        return None


def _choose_writable(shared: Path | None) -> Path:
    if shared:
        with contextlib.suppress(OSError):
            shared.mkdir(mode=0o700, parents=True, exist_ok=True)
            if os.access(shared, os.W_OK | os.X_OK):
                return shared
    with _private_lock:
        return _make_private_directory()


def _read_limit_bytes() -> int:
    text = os.environ.get("TENSORC_CACHE_BYTES", "").strip() or "20G"
    size = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([KMGT])(B|IB?)?|B)?", text.upper())
    if not size:
        raise Error(f"TENSORC_CACHE_BYTES is '{text}', but must be a size, such as 500M or 20G")
    number, prefix, ending = size.groups()
    step = 1000 if ending == "B" else 1024
    return int(float(number) * step ** " KMGT".index(prefix or " "))


@functools.cache
def _describe_host() -> str:
    lines = [os.uname().machine]
    with contextlib.suppress(OSError), open("/proc/cpuinfo") as info:
        for line in info:
            if not line.strip():
                break
            if line.startswith(_CPU_FIELDS):
                lines.append(line)
    return "".join(lines)


@functools.cache
def _hash_command(path: str, changed_ns: int) -> str:
    """Builds of one version differ in their bytes, while copies of one build differ in times."""
    return hash_file(Path(path))


def _make_key(model: Path | bytes, options: compiler.CompileOptions) -> str:
    command = compiler.find_command()
    build = _hash_command(command, os.stat(command).st_ctime_ns)
    parts = (build, _describe_host(), compiler.spell_flags(options), hash_model(model))
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _evict(directory: Path, limit_bytes: int) -> None:
    """Removes the entries that were used least recently, down to the limit."""
    entries = []
    for path in directory.glob("?" * 64 + ".so"):
        with contextlib.suppress(OSError):
            status = path.stat()
            entries.append((status.st_mtime, status.st_size, path))
    excess = sum(size for _, size, _ in entries) - limit_bytes
    for used, size, path in sorted(entries):
        if excess <= 0 or used > time.time() - _GRACE_SECONDS:
            break
        with contextlib.suppress(OSError):
            path.unlink()
        excess -= size


def _open(entry: Path) -> Library | None:
    """None if the entry is missing or damaged."""
    with contextlib.suppress(OSError):
        os.utime(entry)
    try:
        return Library(entry)
    except Error:
        return None


def _publish(written: Path, entry: Path) -> Library:
    # A power cut could otherwise keep the new name and lose the contents.
    with written.open("rb") as file:
        os.fsync(file.fileno())
    return Library(written.replace(entry))


def _fetch(key: str, write: Callable[[Path], object], refresh: bool = False) -> Library:
    limit_bytes, shared, name = _read_limit_bytes(), _find_shared_directory(), f"{key}.so"
    if shared and not refresh and (library := _open(shared / name)):
        return library
    try:
        directory = _choose_writable(shared)
        with claims.claim(directory, key) as scratch:
            library = None if refresh else _open(directory / name)
            if not library:
                write(scratch / "library.so")
                library = _publish(scratch / "library.so", directory / name)
    except OSError as error:
        raise Error(f"cannot write to the cache (TENSORC_CACHE_DIR says where): {error}") from None
    claims.remove_abandoned(directory)
    _evict(directory, limit_bytes)
    return library


def compile_cached(
    model: Path | bytes, options: compiler.CompileOptions, refresh: bool = False
) -> Library:
    """The library for a model. It is compiled if the cache lacks it, or on `refresh`."""
    key = _make_key(model, options)

    def write(output: Path) -> None:
        compiler.compile(compiler.save_model(model, output.parent), output, **options)
        if _make_key(model, options) != key:
            raise CompileError("the model's files changed while they were being compiled")

    return _fetch(key, write, refresh)


def store(library: bytes) -> Library:
    """Loads these bytes from a file, which every process on the machine then shares."""
    return _fetch(hashlib.sha256(library).hexdigest(), lambda path: path.write_bytes(library))
