import dataclasses

from ..graph import require
from ..sizes import least
from ..types import F32, F64, I64, TOLERANCES

EPSILON = 0.05
"""Large, so that a row of nearly equal values does not magnify its rounding errors."""


def reduced_shape(x, axes, keep):
    return [1 if i in axes else size for i, size in enumerate(x.shape) if keep or i not in axes]


def bounded(g, x):
    """An error that is small beside a large value would be large in its exponential."""
    return x if x.exact and g.chance(0.5) else g.emit("Tanh", [x], rounds=True)


def reduce(g, x):
    axes, keep = sorted({g.axis(x) for _ in range(g.number(1, 3))}), g.chance(0.7)
    of_floats = ("Mean", "Mean", "L1", "L2", "SumSquare", "LogSumExp") if x.is_float else ()
    op = g.pick(("Sum", "Sum", "Max", "Min", *of_floats))
    require(op == "Sum" or least(*(x.shape[axis] for axis in axes)) > 0)
    options = {"keepdims": keep, "rounds": op not in ("Max", "Min")}
    result = g.emit(f"Reduce{op}", [x, axes], reduced_shape(x, axes, keep), **options)
    return g.emit("Sub", [x, result], rounds=True) if keep and g.chance(0.6) else result


def arg_extreme(g, x):
    axis, keep = g.axis(x), g.chance(0.5)
    require(least(*x.shape) > 0)
    options = {"axis": axis, "keepdims": keep, "select_last_index": g.number(0, 1)}
    return g.emit(g.pick(("ArgMax", "ArgMin")), [x], reduced_shape(x, [axis], keep), I64, **options)


def cumulative_sum(g, x):
    options = {"exclusive": g.number(0, 1), "reverse": g.number(0, 1)}
    return g.emit("CumSum", [x, g.axis(x)], rounds=True, **options)


def softmax(g, x):
    op = g.pick(("Softmax", "Softmax", "LogSoftmax"))
    return g.emit(op, [bounded(g, x)], axis=g.axis(x), rounds=True)


def normalize(g, op, operands, **attributes):
    require(least(*operands[0].shape) > 0)
    result = g.emit(op, operands, rounds=True, epsilon=EPSILON, **attributes)
    # The statistics may be taken in f32.
    tolerance = max(result.tolerance, TOLERANCES[F32])
    return dataclasses.replace(result, tolerance=tolerance)


def row_norm(g, x):
    axis = x.rank - g.number(1, min(2, x.rank))
    op = g.pick(("LayerNormalization", "RMSNormalization"))
    count = g.number(1, 2) if op == "LayerNormalization" else 1
    weights = [g.fresh(x.shape[axis:], x.dtype) for _ in range(count)]
    return normalize(g, op, [x, *weights], axis=axis)


def spelled_norm(g, x):
    """LayerNorm or RMSNorm as exporters write it, along any axis."""
    axes = [g.axis(x)]
    require(x.is_float and least(*x.shape) > 0)

    def mean(value):
        return g.emit("ReduceMean", [value, axes], reduced_shape(x, axes, True), rounds=True)

    if g.chance(0.6):
        x = g.emit("Sub", [x, mean(x)])
    variance = g.emit("Add", [mean(g.emit("Mul", [x, x])), g.constant(x.dtype(EPSILON))])
    return g.emit("Div", [x, g.emit("Sqrt", [variance])])


def channel_norm(g, x):
    require(x.rank > 2 and x.is_float and x.dtype is not F64)
    channels = x.shape[1:2]
    operands = [x, g.fresh(channels, x.dtype), g.fresh(channels, x.dtype)]
    op = g.pick(("BatchNormalization", "InstanceNormalization", "GroupNormalization"))
    if op == "BatchNormalization":
        variance = g.fresh(channels, x.dtype, lambda shape, _: g.random.uniform(0.5, 2, shape))
        return normalize(g, op, [*operands, g.fresh(channels, x.dtype), variance])
    if op == "InstanceNormalization":
        return normalize(g, op, operands)
    require(x.shape[1] in (4, 6, 8, 12, 16, 24, 32, 48, 64))
    return normalize(g, op, operands, num_groups=2)


KINDS = {
    reduce: 8,
    arg_extreme: 2,
    cumulative_sum: 2,
    softmax: 4,
    row_norm: 3,
    spelled_norm: 2,
    channel_norm: 4,
}
