"""ONNX Runtime's `OrtValue` and `IOBinding`. All memory is the CPU's, so a value is an array."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tensorc.errors import Error, InputError
from tensorc.ports import find_onnx_code, find_onnx_dtype, find_port, spell_type

if TYPE_CHECKING:
    from tensorc.session import InferenceSession

ElementType = DTypeLike | int
"""NumPy's, or the number of an `onnx.TensorProto.DataType`."""

_PACKED_TYPE = re.compile(r"u?int[24]|float[46]_.*")
"""ONNX Runtime packs these, where tensorc takes a byte for each element."""


def _find_dtype(element_type: ElementType) -> np.dtype[Any]:
    if isinstance(element_type, int):
        return find_onnx_dtype(element_type)
    return np.dtype(element_type)


def _check_device(device_type: str) -> None:
    if device_type.lower() != "cpu":
        raise Error(f"tensorc runs on the CPU, and cannot use memory on '{device_type}'")


def _view_memory(
    address: int, element_type: ElementType, shape: Sequence[int], owner: object = None
) -> NDArray[Any]:
    dtype = _find_dtype(element_type)
    if dtype.kind in "OSTU" or _PACKED_TYPE.fullmatch(dtype.name):
        raise InputError(f"a pointer to {spell_type(dtype)} cannot be bound; bind an array")
    if math.prod(shape) == 0:
        return np.empty(shape, dtype)
    if not address:
        raise InputError(f"the pointer is null, but the shape is {list(shape)}")
    size = math.prod(shape) * dtype.itemsize
    layout = {"version": 3, "data": (address, False), "shape": (size,), "typestr": "|u1"}
    memory = SimpleNamespace(__array_interface__=layout, owner=owner)
    return np.asarray(memory).view(dtype).reshape(shape)


def unwrap(value: Any) -> Any:
    """What an `OrtValue` of ours or of ONNX Runtime's holds, with no copy. Others pass through."""
    if isinstance(value, OrtValue):
        return value.contents
    if hasattr(value, "is_tensor_sequence"):
        _check_device(value.device_name())
        return _view_memory(value.data_ptr(), value.element_type(), value.shape(), value)
    return value


class OrtValue:
    """An array, or another value that a run has given."""

    def __init__(self, contents: Any) -> None:
        self.contents = contents

    @classmethod
    def ortvalue_from_numpy(
        cls, array: NDArray[Any], /, device_type: str = "cpu", device_id: int = 0
    ) -> OrtValue:
        """Shares the array's memory if that is contiguous."""
        _check_device(device_type)
        return cls(np.require(array, requirements="C"))

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(
        cls, data: NDArray[Any], /, onnx_element_type: int
    ) -> OrtValue:
        """Reads the array's bits as another type of the same size."""
        dtype = find_onnx_dtype(onnx_element_type)
        if dtype.itemsize != data.itemsize:
            raise InputError(f"an array of {data.dtype} cannot be read as {spell_type(dtype)}")
        return cls.ortvalue_from_numpy(data.view(dtype))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: ElementType,
        device_type: str = "cpu",
        device_id: int = 0,
    ) -> OrtValue:
        _check_device(device_type)
        return cls(np.zeros(shape, _find_dtype(element_type)))

    @classmethod
    def from_dlpack(cls, data: Any, /) -> OrtValue:
        return cls(np.from_dlpack(data))

    def numpy(self) -> NDArray[Any]:
        if not isinstance(self.contents, np.ndarray):
            raise Error(f"the value is a {type(self.contents).__name__}, not a tensor")
        return self.contents

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def __dlpack__(self, **options: Any) -> Any:
        return self.numpy().__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self.numpy().__dlpack_device__()

    def update_inplace(self, data: NDArray[Any] | OrtValue) -> None:
        np.copyto(self.numpy(), np.reshape(unwrap(data), self.shape()), casting="no")

    def data_ptr(self) -> int:
        return self.numpy().ctypes.data

    def device_name(self) -> str:
        return "cpu"

    def shape(self) -> list[int]:
        return list(self.numpy().shape)

    def data_type(self) -> str:
        return f"tensor({spell_type(self.numpy().dtype)})"

    def element_type(self) -> int:
        return find_onnx_code(self.numpy().dtype)

    def tensor_size_in_bytes(self) -> int:
        return self.numpy().nbytes

    def has_value(self) -> bool:
        return self.contents is not None

    def is_tensor(self) -> bool:
        return isinstance(self.contents, np.ndarray)

    def is_tensor_sequence(self) -> bool:
        return isinstance(self.contents, list)

    def is_sparse_tensor(self) -> bool:
        return False


class IOBinding:
    """Memory that runs read and write where it lies. A pointer does not keep it alive."""

    def __init__(self, session: InferenceSession) -> None:
        self._inputs = session.get_inputs() + session.get_overridable_initializers()
        self._outputs = session.get_outputs()
        self.feed: dict[str, Any] = {}
        self.buffers: dict[str, NDArray[Any] | None] = {}
        """For each bound output, its array, or None for a new one in each run."""
        self.results: list[Any] = []

    def bind_cpu_input(self, name: str, arr_on_cpu: Any) -> None:
        find_port("input", self._inputs, name)
        self.feed[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: object) -> None:
        self.bind_cpu_input(name, unwrap(ortvalue))

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: ElementType,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        _check_device(device_type)
        self.bind_cpu_input(name, _view_memory(buffer_ptr, element_type, shape))

    def bind_ortvalue_output(self, name: str, ortvalue: object) -> None:
        find_port("output", self._outputs, name)
        self.buffers[name] = unwrap(ortvalue)

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: ElementType | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        _check_device(device_type)
        if buffer_ptr is None:
            self.bind_ortvalue_output(name, None)
        elif element_type is None or shape is None:
            raise InputError(f"output '{name}': a pointer needs `element_type` and `shape`")
        else:
            self.bind_ortvalue_output(name, _view_memory(buffer_ptr, element_type, shape))

    def get_outputs(self) -> list[OrtValue]:
        """The last run's outputs, in the order in which they were bound."""
        return [OrtValue(result) for result in self.results]

    def copy_outputs_to_cpu(self) -> list[Any]:
        return [None if result is None else result.copy() for result in self.results]

    def clear_binding_inputs(self) -> None:
        self.feed.clear()

    def clear_binding_outputs(self) -> None:
        self.buffers.clear()
        self.results = []

    def synchronize_inputs(self) -> None:
        """There is no device to wait for."""

    synchronize_outputs = synchronize_inputs

    def find_out(self) -> dict[str, NDArray[Any]]:
        """The `out` for a run. An output that was bound over an input is left to `finish`."""
        if not self.buffers:
            raise InputError("no output is bound")
        inputs = [value for value in self.feed.values() if isinstance(value, np.ndarray)]
        starts = {array.ctypes.data for array in inputs if array.size}
        return {
            name: array
            for name, array in self.buffers.items()
            if array is not None and array.ctypes.data not in starts
        }

    def finish(self, results: list[Any]) -> None:
        """Takes a run's results, and copies those that are not yet in their buffers."""
        for index, (name, array) in enumerate(self.buffers.items()):
            result = results[index]
            if array is None or array is result:
                continue
            if (array.dtype, array.shape) != (result.dtype, result.shape):
                raise InputError(
                    f"output '{name}': the buffer is {array.dtype}{list(array.shape)}, "
                    f"but the result is {result.dtype}{list(result.shape)}"
                )
            array[...] = result
            results[index] = array
        self.results = results
