"""Hashes of the files that go into a compilation."""

import codecs
import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from tensorc.errors import CompileError

_BLOCK_BYTES = 1 << 20

_LOCATION = b"\x0a\x08location\x12"
"""In protobuf, the entry {key: "location", value: NAME} is these bytes, a length and NAME."""
_LONGEST_ENTRY_BYTES = len(_LOCATION) + 2 + 4096


def _read_blocks(path: Path) -> Iterator[bytes]:
    try:
        with path.open("rb") as file:
            while block := file.read(_BLOCK_BYTES):
                yield block
    except OSError as error:
        raise CompileError(f"{path}: cannot read the file: {error.strerror}") from None


def hash_file(path: Path) -> str:
    digest = hashlib.sha256()
    for block in _read_blocks(path):
        digest.update(block)
    return digest.hexdigest()


def _find_locations_in_protobuf(model: Path) -> Iterator[str]:
    window = b""
    for block in _read_blocks(model):
        window = window[-_LONGEST_ENTRY_BYTES:] + block
        for rest in window.split(_LOCATION)[1:]:
            low, high = rest[:2].ljust(2)
            start, length = (1, low) if low < 128 else (2, low - 128 + high * 128)
            yield os.fsdecode(rest[start : start + length])


def _find_locations_in_text(model: Path) -> list[str]:
    contents = b"".join(_read_blocks(model))
    is_wide = contents[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    text = contents.decode("utf-16", "replace") if is_wide else os.fsdecode(contents)
    names = re.findall(r'"location"(?:\s|#.*|:)*"((?:[^"\\]|\\.)*)"', text)
    return [re.sub(r"\\(.)", r"\1", name) for name in names]


def _find_data_names(model: Path) -> set[str]:
    """The names of the other files that a model reads. A false match does no harm."""
    if model.suffix.lower() == ".xml":
        return {f"{model.stem}.bin", f"{model.stem}.BIN"}
    if model.suffix.lower() == ".onnxtxt":
        return set(_find_locations_in_text(model))
    return set(_find_locations_in_protobuf(model))


def find_data_files(model: Path) -> Iterator[tuple[str, Path]]:
    """The other files that a model may read, each with the name that it has there."""
    # The compiler also looks in the folder that a symbolic link to the model leads to.
    folders = dict.fromkeys([model.parent.resolve(), model.resolve().parent])
    for name in sorted(_find_data_names(model)):
        paths = (folder / os.path.normpath(name) for folder in folders)
        yield from ((name, path) for path in paths if os.path.isfile(path))


def hash_model(model: Path | bytes) -> list[str]:
    """Changes whenever the model or its external data does."""
    if isinstance(model, bytes):
        return [hashlib.sha256(model).hexdigest()]
    if os.path.exists(model) and not model.is_file():
        raise CompileError(f"{model}: this is a folder or a device, not a model's file")
    parts = [model.name, hash_file(model)]
    return parts + [f"{name}:{hash_file(path)}" for name, path in find_data_files(model)]
