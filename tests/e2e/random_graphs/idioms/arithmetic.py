"""Sums that bring values together again, so that their sizes must agree."""

import itertools

from ..graph import require
from ..ops.reductions import reduced_shape
from ..sizes import derive, least
from .numbers import either, formula, scalar, size, sizes
from .slices import STEPS, sequence_axis


def broadcast(a, b):
    """The shape of a sum. A size may be 1, and repeat, in only some runs."""
    pairs = [*itertools.zip_longest(a[::-1], b[::-1], fillvalue=1)][::-1]
    require(least(*(derive(lambda p, q: p == q or 1 in (p, q), *pair) for pair in pairs)))
    return [q if p == 1 else p if q == 1 else either(p - 1, p, q) for p, q in pairs]


def add(g, x, y):
    operands = [x, y][:: g.pick((1, -1))]
    return g.emit(g.pick(("Add", "Sub")), operands, broadcast(x.shape, y.shape), rounds=True)


def negate(g, x):
    return g.emit("Neg", [x])


def residual(g, x):
    y = g.pick(g.values)
    require(y is not x and y.dtype is x.dtype)
    return add(g, x, y)


def add_input(g, x):
    return add(g, x, g.fresh(g.broadcastable(x.shape), x.dtype))


def pool(g, x, axis=None, keeps=None):
    if axis is None:
        axis, keeps = sequence_axis(g, x), g.chance(0.5)
    op = g.pick(("ReduceSum", "ReduceMax", "ReduceMean" if x.is_float else "ReduceSum"))
    require(op == "ReduceSum" or least(*x.shape) > 0)
    shape = reduced_shape(x, [axis], keeps)
    return g.emit(op, [x, [axis]], shape, keepdims=keeps, rounds=op != "ReduceMax")


def against_one_step(g, x):
    """`x - x[:1]`, `x[-1:].squeeze(0) + x.mean(0)`"""
    axis = sequence_axis(g, x)
    step = g.exporter.slice(x, axis, *g.pick(STEPS))
    if g.chance(0.5):
        return add(g, x, step)
    return add(g, g.exporter.squeeze(step, axis), pool(g, x, axis, keeps=False))


def add_size(g, x):
    """`x + (n - 1)`"""
    y = g.pick(g.values)
    return add(g, x, scalar(g, formula(g, size(g, y, sequence_axis(g, y))), x.dtype))


def list_sizes(g, x):
    """`tensor([n // 2, *x.shape])`, on which later steps work as on any tensor."""
    n = size(g, x, sequence_axis(g, x))
    return g.emit("Identity", [g.exporter.vector([formula(g, n), *sizes(g, x)])])


KINDS = {
    negate: 1,
    residual: 14,
    add_input: 2,
    pool: 3,
    against_one_step: 3,
    add_size: 2,
    list_sizes: 1,
}
