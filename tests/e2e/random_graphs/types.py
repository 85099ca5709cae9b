"""Element types, and the ops that the reference can run on each."""

import collections
import functools

import numpy as np
import onnx
from support import OPSET

F16, F32, F64, BOOL = np.float16, np.float32, np.float64, np.bool_
I8, I16, I32, I64 = np.int8, np.int16, np.int32, np.int64
U8, U16, U32, U64 = np.uint8, np.uint16, np.uint32, np.uint64
TYPES = (*[F32] * 12, F16, F16, F64, F64, I32, I32, I64, I64, I8, U8, U8, I16, U16, U32, U64, BOOL)
"""Each as often as it should be drawn."""

TOLERANCES = {F16: 1e-2, F32: 1e-4, F64: 1e-9}
"""How far apart correct results of a few ops may be, as a share of the largest of them."""


def onnx_type(dtype):
    return onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _spell(dtype):
    return f"tensor({onnx.TensorProto.DataType.Name(onnx_type(dtype)).lower()})"


@functools.cache
def _reference_kernels():
    from onnxruntime.capi._pybind_state import get_all_opkernel_def

    kernels = collections.defaultdict(list)
    for kernel in get_all_opkernel_def():
        first, last = kernel.version_range
        if not kernel.domain and first <= OPSET <= last:
            kernels[kernel.op_name].append(kernel.type_constraints)
    return kernels


@functools.cache
def is_supported(op, dtypes):
    """Whether ONNX allows inputs of these types, and ONNX Runtime takes them. None is no input."""
    schema = onnx.defs.get_schema(op, OPSET)
    if F64 in dtypes and op in ("HardSigmoid", "HardSwish", "Mish", "Softplus", "Softsign", "Gelu"):
        return False  # It lists no kernel, or expands the op to others that have none.
    given = [(formal, t) for formal, t in zip(schema.inputs, dtypes, strict=False) if t]

    def takes(kernel, formal, dtype):
        types = kernel.get(formal.type_str, formal.types)
        return _spell(dtype) in types or (dtype is F16 and _spell(F32) in types)

    return all(_spell(dtype) in formal.types for formal, dtype in given) and any(
        all(takes(kernel, *pair) for pair in given) for kernel in _reference_kernels().get(op, [{}])
    )
