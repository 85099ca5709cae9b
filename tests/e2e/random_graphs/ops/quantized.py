"""Scales are powers of two, so that no result hangs on how a product with one is rounded."""

import numpy as np

from ..graph import require
from ..sizes import is_static, least, most_elements
from ..types import F32, I8, I32, U8
from .products import WORK_LIMIT
from .windows import convolution


def parameters(g, dtype, shape=(), exponents=(-7, -4)):
    """A scale and a zero point."""
    scale = F32(2.0 ** g.random.integers(*exponents, shape))
    # The references add a zero point on different sides of a rounding to even, so it is even.
    offset = 2 * g.random.integers(-4, 5, shape) * g.chance(0.6)
    zero = offset + (128 if dtype is U8 else 0)
    return [g.constant(scale), g.constant(np.asarray(zero, dtype))]


def per_axis(g, x, dtype):
    """The parameters and attributes for a whole tensor, or for each entry of one axis."""
    axis = g.axis(x)
    if is_static(x.shape[axis]) and g.chance(0.4):
        return parameters(g, dtype, [x.shape[axis]]), {"axis": axis}
    return parameters(g, dtype), {}


def as_bytes(g, x):
    require(least(*x.shape) > 0)
    if x.dtype in (I8, U8):
        return x
    require(x.dtype is F32)
    dtype = g.pick((U8, U8, I8))
    operands, attributes = per_axis(g, x, dtype)
    return g.emit("QuantizeLinear", [x, *operands], dtype=dtype, **attributes)


def dequantize(g, x):
    x = as_bytes(g, x)
    operands, attributes = per_axis(g, x, x.dtype)
    return g.emit("DequantizeLinear", [x, *operands], dtype=F32, **attributes)


def integer_product(g, x, op, weights, shape, filter_axis, **attributes):
    """One of the three ways to write a product of bytes."""
    x = as_bytes(g, x)
    dtype = I8 if x.dtype is I8 else g.pick((I8, U8))
    # Without VNNI, ONNX Runtime saturates on signed weights of more than 7 bits.
    divisor = 2 if dtype is I8 else 1
    w = g.fresh(weights, dtype, lambda shape, _: g.array(shape, dtype) // divisor)
    x_parameters, w_parameters = parameters(g, x.dtype), parameters(g, w.dtype)
    way = g.number(0, 2)
    if way == 0:
        operands = [x, w, x_parameters[1], w_parameters[1]]
        return g.emit(f"{op}Integer", operands, shape, I32, **attributes)
    if way == 1:
        operands = [x, *x_parameters, w, *w_parameters, *parameters(g, x.dtype, (), (-4, 0))]
        return g.emit(f"QLinear{op}", operands, shape, **attributes)
    if is_static(weights[filter_axis]) and g.chance(0.5):
        w_parameters = parameters(g, w.dtype, [weights[filter_axis]])
    x = g.emit("DequantizeLinear", [x, *x_parameters], dtype=F32)
    w = g.emit("DequantizeLinear", [w, *w_parameters], dtype=F32, axis=filter_axis)
    return g.emit(op, [x, w], shape, rounds=True, **attributes)


def integer_matmul(g, x):
    columns = g.size()
    require(x.rank > 1 and least(columns) > 0 and most_elements([*x.shape, columns]) < WORK_LIMIT)
    return integer_product(g, x, "MatMul", (x.shape[-1], columns), (*x.shape[:-1], columns), 1)


def integer_conv(g, x):
    attributes, weights, shape = convolution(g, x)
    return integer_product(g, x, "Conv", weights, shape, 0, **attributes)


def narrow_weights(g, x):
    """A float product with weights of 8 or 4 bits."""
    require(x.dtype is F32 and x.rank > 1 and is_static(x.shape[-1]) and least(*x.shape) > 0)
    depth, columns = x.shape[-1], g.number_size()
    require(most_elements([*x.shape, columns]) < WORK_LIMIT)
    shape = (*x.shape[:-1], columns)
    if g.chance(0.5):
        operands = [
            g.constant(g.array([depth, columns], I8)),
            *parameters(g, I8, [columns], (-9, -7)),
        ]
        weights = g.emit("DequantizeLinear", operands, dtype=F32, axis=1)
        return g.emit("MatMul", [x, weights], shape, rounds=True)
    block = g.pick((16, 32))
    blocks = -(-depth // block)
    packed = g.constant(g.array([columns, blocks, block // 2], U8))
    operands = [x, packed, g.constant(g.array([columns, blocks], F32, 0.05))]
    if g.chance(0.5):
        operands.append(g.constant(g.array([columns, (blocks + 1) // 2], U8)))
    attributes = {"K": depth, "N": columns, "bits": 4, "block_size": block}
    return g.emit("MatMulNBits", operands, shape, rounds=True, domain="com.microsoft", **attributes)


KINDS = {dequantize: 3, integer_matmul: 4, integer_conv: 6, narrow_weights: 3}
