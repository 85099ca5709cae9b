"""What an ONNX file says of itself and its library does not keep, read without the `onnx` package.

Only the outer messages are decoded, so the nodes and the weights cost almost nothing.
"""

from __future__ import annotations

import mmap
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tensorc.ports import Form, NodeArg, find_onnx_dtype, make_port

_FIRST_VERSION_WITH_DEFAULTS = 4

Axes = list[int | str | None]


@dataclass
class ModelMetadata:
    producer_name: str = ""
    graph_name: str = ""
    graph_description: str = ""
    domain: str = ""
    description: str = ""
    version: int = 0
    custom_metadata_map: dict[str, str] = field(default_factory=dict)


@dataclass
class Declarations:
    metadata: ModelMetadata = field(default_factory=ModelMetadata)
    defaults: list[NodeArg] = field(default_factory=list)
    """The inputs that have an initializer."""
    outputs: dict[str, Axes] = field(default_factory=dict)
    input_axis_names: set[str] | None = None
    """None if they are not known."""

    def name_axes(self, output: NodeArg) -> NodeArg:
        """Gives dynamic axes their declared names, from which some callers work out sizes."""
        declared = self.outputs.get(output.name, [])
        if len(declared) != len(output.shape):
            return output
        shape = [
            name if isinstance(name, str) and not isinstance(axis, int) else axis
            for axis, name in zip(output.shape, declared, strict=True)
        ]
        return replace(output, shape=shape)


class _Message:
    """A span of protobuf's wire format. Fields go by their numbers in onnx.proto."""

    def __init__(self, data: bytes | mmap.mmap, start: int, end: int) -> None:
        self._data, self._at = data, start
        self._fields: dict[int, list[Any]] = defaultdict(list)
        while self._at < end:
            number, kind = divmod(self._read_varint(), 8)
            if kind == 0:
                self._fields[number].append(self._read_varint())
                continue
            size = self._read_varint() if kind == 2 else {1: 8, 5: 4}[kind]
            self._fields[number].append((self._at, self._at + size))
            self._at += size
        if self._at != end:
            raise ValueError("a field runs past its message")

    def _read_varint(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            byte = self._data[self._at]
            self._at += 1
            value |= (byte & 127) << shift
            if byte < 128:
                return value
        raise ValueError("a number is too long")

    def integer(self, number: int) -> int | None:
        values = self._fields[number]
        return (values[-1] + 2**63) % 2**64 - 2**63 if values else None

    def text(self, number: int) -> str:
        start, end = (self._fields[number] or [(0, 0)])[-1]
        return self._data[start:end].decode(errors="replace")

    def child(self, number: int) -> _Message:
        return _Message(self._data, *(self._fields[number] or [(0, 0)])[-1])

    def children(self, number: int) -> list[_Message]:
        return [_Message(self._data, *span) for span in self._fields[number]]


def _read_tensor_type(value_info: _Message) -> tuple[int, Axes]:
    tensor = value_info.child(2).child(1)
    axes = [axis.text(2) or axis.integer(1) for axis in tensor.child(2).children(1)]
    return tensor.integer(1) or 0, axes


def _read_model(model: _Message) -> Declarations:
    graph = model.child(7)
    metadata = ModelMetadata(
        producer_name=model.text(2),
        graph_name=graph.text(2),
        graph_description=graph.text(10),
        domain=model.text(4),
        description=model.text(6),
        version=model.integer(5) or 0,
        custom_metadata_map={entry.text(1): entry.text(2) for entry in model.children(14)},
    )
    inputs = {port.text(1): _read_tensor_type(port) for port in graph.children(11)}
    outputs = {port.text(1): _read_tensor_type(port)[1] for port in graph.children(12)}
    has_defaults = (model.integer(1) or 0) >= _FIRST_VERSION_WITH_DEFAULTS
    weights = {tensor.text(8) for tensor in graph.children(5)} if has_defaults else set()
    defaults = [
        make_port(name, find_onnx_dtype(code), axes, Form.OPTIONAL | Form.DEFAULT)
        for name, (code, axes) in inputs.items()
        if name in weights
    ]
    names = {axis for _, axes in inputs.values() for axis in axes if isinstance(axis, str)}
    return Declarations(metadata, defaults, outputs, names if inputs else None)


def read_declarations(model: Path | bytes) -> Declarations:
    """They are empty for another format, and for a damaged file, which the compiler explains."""
    try:
        if isinstance(model, bytes):
            return _read_model(_Message(model, 0, len(model)))
        with model.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
            return _read_model(_Message(data, 0, len(data)))
    except (OSError, LookupError, TypeError, ValueError):
        return Declarations()
