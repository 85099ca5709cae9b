"""The right to write an entry of the cache, which one thread of one process has at a time."""

import contextlib
import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

_descriptors: set[int] = set()


def _close_inherited() -> None:
    """A child would otherwise keep the locks of a parent that has died."""
    while _descriptors:
        os.close(_descriptors.pop())


os.register_at_fork(after_in_child=_close_inherited)


def _is_at(path: Path, descriptor: int) -> bool:
    try:
        return os.path.samestat(path.stat(), os.fstat(descriptor))
    except FileNotFoundError:
        return False


@contextlib.contextmanager
def _lock(path: Path, flags: int = 0) -> Iterator[None]:
    """Holds a lock on a file that exists only meanwhile."""
    while True:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o666)
        _descriptors.add(descriptor)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | flags)
            # The last holder has removed the file, if this one had to wait.
            if _is_at(path, descriptor):
                try:
                    yield
                finally:
                    with contextlib.suppress(OSError):
                        path.unlink()
                    fcntl.flock(descriptor, fcntl.LOCK_UN)
                return
        finally:
            _descriptors.remove(descriptor)
            os.close(descriptor)


@contextlib.contextmanager
def claim(directory: Path, key: str) -> Iterator[Path]:
    """Waits for any other writer of an entry, and gives a scratch folder beside it."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # Where there are no locks, work may be done twice.
            stack.enter_context(_lock(directory / f"{key}.lock"))
        yield Path(stack.enter_context(tempfile.TemporaryDirectory(".tmp", f"{key}.", directory)))


def remove_abandoned(directory: Path) -> None:
    """Removes the locks and the scratch folders of writers that were killed."""
    paths = directory.glob("[0-9a-f]" * 64 + ".*")
    for key in {path.name[:64] for path in paths if path.suffix in (".lock", ".tmp")}:
        with contextlib.suppress(OSError), _lock(directory / f"{key}.lock", fcntl.LOCK_NB):
            for scratch in directory.glob(f"{key}.*.tmp"):
                shutil.rmtree(scratch)
