"""A model's inputs and outputs, and the conversion of values for them."""

from __future__ import annotations

import enum
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tensorc.errors import InputError

if TYPE_CHECKING:
    from tensorc._native import Port

_ONNX_NAMES = {
    "object": "string",
    "float32": "float",
    "float64": "double",
    "float4_e2m1fn": "float4e2m1",
    "float6_e2m3fn": "float6e2m3",
    "float6_e3m2fn": "float6e3m2",
    "float8_e8m0fnu": "float8e8m0",
}

# By the numbers of `onnx.TensorProto.DataType`.
_DTYPE_NAMES = (
    *("unknown", "float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "string", "bool"),
    *("float16", "float64", "uint32", "uint64", "complex64", "complex128", "bfloat16"),
    *("float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "uint4", "int4"),
    *("float4_e2m1fn", "float8_e8m0fnu", "uint2", "int2", "float6_e2m3fn", "float6_e3m2fn"),
)


class Form(enum.IntFlag):
    """How a port differs from a plain tensor."""

    PLAIN = 0
    SEQUENCE = 1
    MAP = 2
    OPTIONAL = 4
    DEFAULT = 8


@dataclass(frozen=True)
class NodeArg:
    """An input, an output or a state."""

    name: str
    dtype: np.dtype[Any]
    shape: list[int | str | None]
    """A size, the name of a dynamic dimension, or None for one without a name."""
    bounds: list[tuple[int, int]]
    """The least and greatest size of each axis."""
    form: Form = Form.PLAIN
    """In a sequence or a map, `dtype` and `shape` are those of each item."""
    key_dtype: np.dtype[Any] | None = None

    @property
    def type(self) -> str:
        """The type as ONNX spells it, such as `tensor(float)`."""
        text = f"tensor({spell_type(self.dtype)})"
        if self.key_dtype is not None:
            text = f"map({spell_type(self.key_dtype)},{text})"
        if Form.SEQUENCE in self.form:
            text = f"seq({text})"
        is_optional = Form.OPTIONAL in self.form and Form.DEFAULT not in self.form
        return f"optional({text})" if is_optional else text

    def convert(self, value: Any) -> Any:
        """A dense array, None, or a tuple: a sequence's arrays, or a map's keys and values."""
        if value is None and Form.OPTIONAL in self.form:
            return None
        if self.key_dtype is not None:
            if isinstance(value, list) and len(value) == 1:
                value = value[0]  # ONNX Runtime takes a batch of one.
            if not isinstance(value, Mapping):
                raise InputError(f"input '{self.name}' must be a dict, not {type(value).__name__}")
            keys = self._convert_array(list(value), self.key_dtype)
            return keys, self._convert_array(list(value.values()), self.dtype)
        if Form.SEQUENCE in self.form:
            if not isinstance(value, list | tuple):
                raise InputError(f"input '{self.name}' must be a list, not {type(value).__name__}")
            return tuple(self._convert_array(item, self.dtype) for item in value)
        return self._convert_array(value, self.dtype)

    def _convert_array(self, value: ArrayLike, dtype: np.dtype[Any]) -> NDArray[Any]:
        """Python's numbers and lists take this type; arrays must have it."""
        if dtype.kind == "O" and getattr(value, "dtype", dtype).kind in "OSTU":
            return np.array(value, dtype, order="C")
        try:
            array = np.asarray(value)
            is_untyped = type(value) in (list, tuple, bool, int, float)
            if is_untyped and (array.size == 0 or _fits(array.dtype, dtype)):
                array = _narrow(array, dtype)
        except (ValueError, OverflowError) as error:
            raise InputError(f"input '{self.name}': {error}") from None
        if array.dtype.newbyteorder("=") != dtype:
            wanted = "string" if dtype.kind == "O" else dtype
            raise InputError(
                f"input '{self.name}': the element type is {array.dtype}, but must be {wanted}"
            )
        return np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED"])


def spell_type(dtype: np.dtype[Any]) -> str:
    return _ONNX_NAMES.get(dtype.name, dtype.name.replace("_", ""))


def _fits(numbers: np.dtype[Any], dtype: np.dtype[Any]) -> bool:
    """Whether Python's numbers of one kind keep their meaning in `dtype`."""
    if dtype.kind == "b":
        return numbers.kind == "b"
    return numbers.kind in ("biuf" if "float" in dtype.name else "biu")


def _find_overflow(dtype: np.dtype[Any]) -> float:
    """The least number that no longer rounds to a type's greatest float: half a step above it."""
    import ml_dtypes  # It knows NumPy's types as well as its own.

    limits = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
    return float(limits.max) + 2.0 ** int(limits.maxexp - limits.nmant - 2)


def _narrow(numbers: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Floats may round, but no number may wrap around, saturate, or stop or start being finite."""
    if numbers.size == 0 or numbers.dtype == dtype:
        return numbers.astype(dtype, copy=False)
    with np.errstate(all="ignore"):
        narrowed = numbers.astype(dtype)
        if dtype.kind == "f" and np.isfinite(narrowed).all():
            return narrowed  # These types overflow to an infinity.
        if "float" in dtype.name:
            given, held = numbers.astype(np.float64), narrowed.astype(np.float64)
            is_kept = np.where(np.isnan(given), np.isnan(held), held == given)
            is_kept |= np.isfinite(held) & (abs(given) < _find_overflow(dtype))
        else:
            is_kept = narrowed.astype(object) == numbers.astype(object)
    if not np.all(is_kept):
        raise OverflowError(f"{numbers[np.logical_not(is_kept)][0]} does not fit in {dtype}")
    return narrowed


def _find_dtype(name: str) -> np.dtype[Any]:
    if name in ("string", "unknown"):
        return np.dtype(object)
    if hasattr(np, name) or name == "bool":
        return np.dtype(name)
    import ml_dtypes  # Slow to import, and few models need it.

    dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, name))
    return dtype


def find_onnx_dtype(code: int) -> np.dtype[Any]:
    if not 0 <= code < len(_DTYPE_NAMES):
        raise InputError(f"ONNX has no element type {code}")
    return _find_dtype(_DTYPE_NAMES[code])


def find_onnx_code(dtype: np.dtype[Any]) -> int:
    return _DTYPE_NAMES.index("string" if dtype.kind in "OSTU" else dtype.name)


def make_port(
    name: str,
    dtype: np.dtype[Any],
    shape: list[int | str | None],
    form: Form,
    key_dtype: np.dtype[Any] | None = None,
) -> NodeArg:
    """A port whose dynamic axes have no bounds."""
    bounds = [(size, size) if isinstance(size, int) else (0, 2**63 - 1) for size in shape]
    return NodeArg(name, dtype, shape, bounds, form, key_dtype)


def read_ports(ports: Iterable[Port]) -> list[NodeArg]:
    return [
        NodeArg(
            name,
            _find_dtype(type_name),
            [size if size >= 0 else label or None for size, _, _, label in axes],
            [(low, high) for _, low, high, _ in axes],
            Form(form),
            _find_dtype(key_type) if key_type else None,
        )
        for name, type_name, axes, form, key_type in ports
    ]


def read_declared_port(fields: Mapping[str, Any]) -> NodeArg:
    """From an entry of `tensorc inspect --json`."""
    form = Form(sum(flag for name, flag in Form.__members__.items() if fields.get(name.lower())))
    keys = fields.get("key_type")
    return make_port(
        fields["name"],
        _find_dtype(fields["type"]),
        fields["shape"],
        form | Form.MAP if keys else form,
        _find_dtype(keys) if keys else None,
    )


def find_port(kind: str, ports: Sequence[NodeArg], name: str) -> int:
    for index, port in enumerate(ports):
        if port.name == name:
            return index
    known = ", ".join(f"'{port.name}'" for port in ports) or "none"
    raise InputError(f"the model has no {kind} '{name}'; it has {known}")
