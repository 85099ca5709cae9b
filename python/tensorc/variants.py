"""Finds the `shapes` with which a model takes inputs that its declarations do not fit."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tensorc.compiler import CompileOptions, inspect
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
        if _identify(self.model) != self._identity:
            raise CompileError("the model's file has changed since the session was made")
        return Source(
            self.model, {**self.options, "shapes": {**(self.options.get("shapes") or {}), **shapes}}
        )
