"""Finds the `shapes` with which a model takes inputs that its declarations do not fit."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tensorc.compiler import CompileOptions, inspect
from tensorc.digest import find_data_files
from tensorc.errors import CompileError
from tensorc.ports import Form, NodeArg, read_declared_port

Shapes = dict[str, tuple[int | str | None, ...]]

_NAME = re.compile(r"[^\W\d][^,=]*\w|[^\W\d]")
"""The names of axes that `--shape` can hold."""


def _identify(model: Path | bytes) -> object:
    """What changes when a model's file does."""
    if isinstance(model, bytes) or not model.exists():
        return None
    return model.stat().st_mtime_ns, model.stat().st_size


def _read_files(model: Path) -> dict[str, bytes]:
    """The model, and then its data, by their paths below its folder."""
    files = {model.name: model.read_bytes()}
    for name, path in find_data_files(model):
        name = os.path.normpath(name)
        if name not in files and not name.startswith(("/", "../")):
            files[name] = path.read_bytes()
    return files


def _remove_if_owned(folder: str, owner: int) -> None:
    """The child of a fork leaves its parent's folder alone."""
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


class Source:
    """A model that can be compiled again."""

    def __init__(self, model: Path | bytes, options: CompileOptions) -> None:
        self.model = model.absolute() if isinstance(model, Path) else model
        self.options = options
        self._identity = _identify(model)
        # These are known after `read_declarations`.
        self.inputs: list[NodeArg] = []
        self.outputs: list[NodeArg] = []
        self._unranked: set[str] = set()

    def is_intact(self) -> bool:
        return _identify(self.model) == self._identity

    @property
    def can_vary(self) -> bool:
        """Under a mapping, every declaration is a promise."""
        return not (self.options.get("batch") or self.options.get("vmap"))

    def __getstate__(self) -> dict[str, Any]:
        """The model's files go whole, as the receiver may be another machine."""
        options = {**self.options, "dump_dir": None, "dump_passes": False, "remarks": False}
        fields = {**vars(self), "options": options, "_identity": None}
        if isinstance(self.model, Path):
            self._check_intact()
            fields["model"] = _read_files(self.model)
        return fields

    def __setstate__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields)
        if isinstance(files := fields["model"], dict):
            folder = tempfile.mkdtemp(prefix="tensorc-model-")
            weakref.finalize(self, _remove_if_owned, folder, os.getpid())
            for name, contents in files.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(contents)
            self.model = Path(folder, next(iter(files)))
            self._identity = _identify(self.model)

    def _check_intact(self) -> None:
        if not self.is_intact():
            raise CompileError("the model's file has changed since the session was made")

    def read_declarations(self) -> None:
        description = inspect(self.model)
        self.inputs = [read_declared_port(port) for port in description["inputs"]]
        self.outputs = [read_declared_port(port) for port in description["outputs"]]
        self._unranked = {port["name"] for port in description["inputs"] if port.get("unranked")}
        if names := self.options.get("outputs"):
            names = [names] if isinstance(names, str) else names
            self.outputs = [NodeArg(name, np.dtype(object), [], []) for name in names]

    def find_ranks(self, feed: Mapping[str, Any]) -> Shapes:
        ranks: Shapes = {}
        for port in self.inputs:
            if port.name in self._unranked and port.name not in (self.options.get("shapes") or {}):
                value = feed.get(port.name)
                if Form.SEQUENCE in port.form:
                    value = value[0] if isinstance(value, list | tuple) and value else None
                ranks[port.name] = (None,) * np.ndim(value)  # type: ignore[arg-type]
        return ranks

    def find_lifts(self, inputs: Sequence[NodeArg], feed: Mapping[str, Any]) -> Shapes:
        """For values that replace a default, and for axes that share a name but differ."""
        ports = {port.name: port for port in inputs if Form.DEFAULT not in port.form}
        promised = self.options.get("shapes") or {}
        sizes: dict[str, int] = {}
        lifts: Shapes = {name: np.shape(value) for name, value in feed.items() if name not in ports}
        for name, port in ports.items():
            shape = () if port.form or name not in feed else np.shape(feed[name])
            if len(shape) != len(port.shape) or name in promised:
                continue
            differs = [
                isinstance(axis, str)
                and axis not in (self.options.get("dims") or {})
                and sizes.setdefault(axis, size) != size
                for axis, size in zip(port.shape, shape, strict=True)
            ]
            if any(differs):
                lifts[name] = tuple(
                    None
                    if lifted or (isinstance(axis, str) and not _NAME.fullmatch(axis))
                    else axis
                    for axis, lifted in zip(port.shape, differs, strict=True)
                )
        return lifts

    def with_shapes(self, shapes: Shapes) -> Source:
        self._check_intact()
        return Source(
            self.model, {**self.options, "shapes": {**(self.options.get("shapes") or {}), **shapes}}
        )
