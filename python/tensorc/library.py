"""A compiled shared library, loaded into this process."""

import mmap
import os
import struct
import weakref
from pathlib import Path

from tensorc import _native
from tensorc.errors import Error
from tensorc.ports import read_ports

ELF_MAGIC = b"\x7fELF"
_MACHINES = {62: "x86_64", 183: "aarch64"}

_file_numbers: dict[Path, list[tuple[int, int]]] = {}
"""The files that have been loaded from each path, by device and inode."""


def is_library(model: Path | bytes) -> bool:
    if isinstance(model, bytes):
        return model.startswith(ELF_MAGIC)
    try:
        with model.open("rb") as file:
            return model.suffix == ".so" or file.read(len(ELF_MAGIC)) == ELF_MAGIC
    except OSError:
        return model.suffix == ".so"


def _check_header(header: bytes, file_bytes: int) -> None:
    """Finds the faults on which the loader would crash, or say that the file is missing."""
    if len(header) < 64 or not header.startswith(ELF_MAGIC):
        raise OSError("it is not a shared library")
    machine, sections, section_bytes, section_count = struct.unpack("<18xH20xQ10xHH2x", header)
    if sections + section_bytes * section_count > file_bytes:
        raise OSError("the file is truncated")
    if _MACHINES.get(machine) != os.uname().machine:
        target = _MACHINES.get(machine, "another architecture")
        raise OSError(f"it was compiled for {target}, but this machine is {os.uname().machine}")


def _spell_uniquely(path: Path, status: os.stat_result) -> bytes:
    """The loader knows a library by its path, so each file at a path gets its own spelling."""
    identity = (status.st_dev, status.st_ino)
    seen = _file_numbers.setdefault(path, [])
    if identity not in seen:
        seen.append(identity)
    detour = "".join("./" if bit == "1" else "/" for bit in f"{seen.index(identity) + 1:b}")
    return os.fsencode(f"{path.parent}/{detour}{path.name}")


class Library:
    """It stays usable, and can be read back, after its file is replaced or removed."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        try:
            self._file = os.open(path, os.O_RDONLY)
            weakref.finalize(self, os.close, self._file)
            status = os.fstat(self._file)
            _check_header(os.pread(self._file, 64, 0), status.st_size)
            self._handle = _native.load(_spell_uniquely(self.path, status))
        except OSError as error:
            raise Error(f"cannot load '{path}': {error.strerror or error}") from None
        inputs, outputs, states, self.info = _native.describe(self._handle)
        self.inputs, self.outputs, self.states = map(read_ports, (inputs, outputs, states))

    def create_context(self, threads: int, seed: int) -> "_native.Context":
        names = tuple(port.name for port in self.inputs)
        dtypes = tuple(port.dtype for port in self.inputs + self.outputs + self.states)
        try:
            return _native.create(self._handle, names, dtypes, threads, seed)
        except Error as error:
            raise Error(f"cannot run '{self.path}' (for {self.info['cpus']}): {error}") from None

    def read_bytes(self) -> bytes:
        with mmap.mmap(self._file, 0, access=mmap.ACCESS_READ) as contents:
            return bytes(contents)
