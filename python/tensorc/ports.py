"""A model's inputs and outputs, and the conversion of values for them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tensorc.errors import InputError

if TYPE_CHECKING:
    from tensorc._native import Port

_ONNX_NAMES = {
    "float32": "float",
    "float64": "double",
    "float4_e2m1fn": "float4e2m1",
    "float6_e2m3fn": "float6e2m3",
    "float6_e3m2fn": "float6e3m2",
    "float8_e8m0fnu": "float8e8m0",
}


@dataclass(frozen=True)
class NodeArg:
    """An input, an output or a state."""

    name: str
    dtype: np.dtype[Any]
    shape: list[int | str | None]
    """A size, the name of a dynamic dimension, or None for one without a name."""
    bounds: list[tuple[int, int]]
    """The least and greatest size of each axis."""

    @property
    def type(self) -> str:
        """The type as ONNX spells it, such as `tensor(float)`."""
        name = self.dtype.name
        return f"tensor({_ONNX_NAMES.get(name, name.replace('_', ''))})"

    def convert(self, value: ArrayLike) -> NDArray[Any]:
        """A dense array. Python's numbers and lists take this type; arrays must have it."""
        try:
            array = np.asarray(value)
            is_untyped = type(value) in (list, tuple, bool, int, float)
            if is_untyped and (array.size == 0 or _fits(array.dtype, self.dtype)):
                array = _narrow(array, self.dtype)
        except (ValueError, OverflowError) as error:
            raise InputError(f"input '{self.name}': {error}") from None
        if array.dtype.newbyteorder("=") != self.dtype:
            raise InputError(
                f"input '{self.name}': the element type is {array.dtype}, but must be {self.dtype}"
            )
        return np.require(array, self.dtype, ["C_CONTIGUOUS", "ALIGNED"])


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
    if hasattr(np, name) or name == "bool":
        return np.dtype(name)
    import ml_dtypes  # Slow to import, and few models need it.

    dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, name))
    return dtype


def read_ports(ports: Iterable[Port]) -> list[NodeArg]:
    return [
        NodeArg(
            name,
            _find_dtype(type_name),
            [size if size >= 0 else label or None for size, _, _, label in axes],
            [(low, high) for _, low, high, _ in axes],
        )
        for name, type_name, axes in ports
    ]


def find_port(kind: str, ports: Sequence[NodeArg], name: str) -> int:
    for index, port in enumerate(ports):
        if port.name == name:
            return index
    known = ", ".join(f"'{port.name}'" for port in ports) or "none"
    raise InputError(f"the model has no {kind} '{name}'; it has {known}")
