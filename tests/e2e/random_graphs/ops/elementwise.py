import numpy as np

from ..graph import require
from ..types import BOOL, F16, F32, TYPES

EXACT = ("Relu", "Relu", "Neg", "Abs", "Not", "BitwiseNot", "Identity")
STEPS = ("Floor", "Ceil", "Round", "Sign")
SMOOTH = (
    *("Tanh", "Sigmoid", "Erf", "Gelu", "Softplus", "Softsign", "LeakyRelu", "Elu", "Selu"),
    *("HardSigmoid", "HardSwish", "Mish", "Atan", "Asinh"),
)


def unary(g, x):
    op = g.pick(g.pick((EXACT, EXACT, SMOOTH, SMOOTH, STEPS)))
    require(x.exact or op not in STEPS)
    return g.emit(op, [x], rounds=op in SMOOTH)


def clip(g, x, low=None, high=None):
    if low is None:
        low, high = sorted(g.array([2], x.dtype))
    return g.emit("Clip", [x, g.constant(x.dtype(low)), g.constant(x.dtype(high))])


def function_of_a_range(g, x):
    """Functions that are defined, or well conditioned, only on part of the line."""
    require(x.is_float)
    op = g.pick(("Exp", "Sin", "Cos", "Sqrt", "Log", "Reciprocal", "Pow"))
    x = clip(g, x, -3 if op in ("Exp", "Sin", "Cos") else 0.5, 3)
    exponent = [g.constant(x.dtype(g.pick((2, 3, 0.5, -1, 1.7))))] if op == "Pow" else []
    return g.emit(op, [x, *exponent], rounds=True)


def binary(g, x):
    logical = ("And", "Or", "Xor", "BitwiseAnd", "BitwiseOr", "BitwiseXor")
    op = g.pick(("Add", "Add", "Add", "Sub", "Mul", "Mul", "Max", "Min", "PRelu", *logical))
    other = g.operand(g.broadcastable(x.shape), x.dtype)
    operands = [other, x] if op != "PRelu" and g.chance(0.5) else [x, other]
    return g.emit(op, operands, x.shape, rounds=op not in ("Max", "Min"))


def outer(g, x):
    """Each operand is broadcast along axes of the other."""
    other = [g.size()] + [g.size() if size == 1 else 1 for size in x.shape]
    shape = [o if s == 1 else s for s, o in zip((1, *x.shape), other, strict=True)]
    return g.emit(g.pick(("Add", "Mul")), [x, g.operand(other, x.dtype)], shape, rounds=True)


def variadic(g, x):
    others = [g.operand(g.broadcastable(x.shape), x.dtype) for _ in range(2)]
    op = g.pick(("Sum", "Mean", "Max", "Min"))
    return g.emit(op, [x, *others], rounds=op in ("Sum", "Mean"))


def divide(g, x):
    choices = (1, 2, 3, 4, 7) if np.dtype(x.dtype).kind == "u" else (1, 2, 3, 4, 7, -2, -5)
    divisor = g.fresh(g.broadcastable(x.shape), x.dtype, lambda s, _: g.random.choice(choices, s))
    if g.chance(0.6):
        return g.emit("Div", [x, divisor], rounds=True)
    require(x.exact)
    return g.emit("Mod", [x, divisor], fmod=int(x.is_float))


def shift(g, x):
    amount = g.fresh(g.broadcastable(x.shape), x.dtype, lambda s, _: g.random.integers(0, 8, s))
    return g.emit("BitShift", [x, amount], direction=g.pick(("LEFT", "RIGHT")))


def compare(g, x):
    op = g.pick(("Less", "Greater", "Equal", "LessOrEqual", "GreaterOrEqual"))
    return g.emit(op, [x, g.operand(g.broadcastable(x.shape), x.dtype)], dtype=BOOL)


def where(g, x):
    if x.dtype is BOOL:
        dtype = g.pick(TYPES)
        operands = [x, *(g.operand(g.broadcastable(x.shape), dtype) for _ in range(2))]
    else:
        condition, other = (g.operand(g.broadcastable(x.shape), t) for t in (BOOL, x.dtype))
        operands = [condition, x, other]
    return g.emit("Where", operands, x.shape, operands[1].dtype)


def cast(g, x):
    dtype = g.pick(TYPES)
    require(dtype is not x.dtype)
    kind = np.dtype(dtype).kind
    if x.is_float and kind in "iu":  # A value out of range has no defined result.
        x = clip(g, x, 0 if kind == "u" else -100, 100)
    elif dtype is F16 and x.dtype is not BOOL:
        x = clip(g, x if x.is_float else g.cast(x, F32), -8, 8)
    # ONNX Runtime drops a cast to a narrower float that is followed by one back.
    return g.cast(x, dtype, rounds=x.is_float and np.dtype(dtype) < np.dtype(x.dtype))


KINDS = {
    unary: 10,
    clip: 1,
    function_of_a_range: 3,
    binary: 24,
    outer: 2,
    variadic: 1,
    divide: 3,
    shift: 3,
    compare: 3,
    where: 3,
    cast: 7,
}
