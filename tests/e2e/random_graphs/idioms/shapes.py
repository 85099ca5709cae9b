"""The same elements in another shape, or more of them."""

import functools
import math

from ..graph import require
from ..ops import layout
from ..ops.layout import replace
from ..sizes import derive, least
from .numbers import any_size, compute, count, divide_up, known, size, sizes
from .slices import sequence_axis


def product(g, numbers):
    return functools.reduce(functools.partial(compute, g, "Mul"), numbers)


def unsqueeze(g, x):
    return g.exporter.unsqueeze(x, g.number(0, x.rank))


def squeeze(g, x):
    return g.exporter.squeeze(x, g.axis(x))


def merge(g, x):
    """`x.view(b * n, c)`"""
    first, shape = g.number(0, x.rank - 2), sizes(g, x)
    end = g.number(first + 2, x.rank)
    return g.exporter.view(x, [*shape[:first], product(g, shape[first:end]), *shape[end:]])


def view_as(g, x):
    """`x.view(y.shape)`, which often undoes a merge."""
    y = g.pick(g.values)
    require(y.shape != x.shape and y.rank > 0)
    require(least(derive(lambda a, b: a == b, math.prod(x.shape), math.prod(y.shape))))
    return g.exporter.view(x, sizes(g, y))


def fold(g, x):
    """`x.view(n // k, k)`, after `x` is cropped or padded to a multiple of `k`."""
    axis, k = sequence_axis(g, x), g.number(2, 4)
    n = size(g, x, axis)
    if g.chance(0.5):
        groups = compute(g, "Div", n, k)
        x = g.exporter.slice(x, axis, None, compute(g, "Mul", groups, k))
    else:
        require(least(*x.shape) > 0)
        missing = compute(g, "Mod", compute(g, "Sub", k, compute(g, "Mod", n, k)), k)
        x = g.exporter.pad(x, axis, 0, missing)
        groups = divide_up(g, n, k) if g.chance(0.5) else compute(g, "Div", size(g, x, axis), k)
    return g.exporter.view(x, replace(sizes(g, x), axis, groups, k))


def stack(g, x):
    axis = g.number(0, x.rank)
    parts = [g.exporter.unsqueeze(v, axis) for v in (x, g.operand(x.shape, x.dtype))]
    return g.exporter.concat(parts, axis)


def append(g, x):
    """`cat([past, x])`, or the same with a constant for each row, such as a class token."""
    axis = sequence_axis(g, x)
    if g.chance(0.5):
        other = g.operand(replace(x.shape, axis, g.size()), x.dtype)
    else:
        length = 1 if g.chance(0.6) else count(g, size(g, x, axis))
        other = g.exporter.full(replace(sizes(g, x), axis, length), x.dtype(g.number(0, 1)))
    return g.exporter.concat([other, x][:: g.pick((1, -1))], axis)


def expand(g, x):
    """`x.expand(-1, n)`, of an axis that is 1 in every run, or else of a new one."""
    units = [axis for axis, n in enumerate(x.shape) if least(derive(lambda n: n == 1, n))]
    axis = g.pick(units) if units else g.number(0, x.rank)
    if not units:
        x = g.exporter.unsqueeze(x, axis)
    return g.exporter.expand(x, replace(sizes(g, x), axis, any_size(g)))


def repeat(g, x):
    axis, times = g.axis(x), 2 if g.chance(0.5) else any_size(g)
    repeats = g.exporter.vector(replace([1] * x.rank, axis, times))
    return g.emit("Tile", [x, repeats], replace(x.shape, axis, x.shape[axis] * known(times)))


def repeat_interleave(g, x):
    axis, shape = sequence_axis(g, x), sizes(g, x)
    spread = g.exporter.unsqueeze(x, axis + 1)
    spread = g.exporter.expand(spread, replace(shape, axis, shape[axis], 2))
    return g.exporter.view(spread, replace(shape, axis, compute(g, "Mul", shape[axis], 2)))


def pad(g, x):
    """By constants, by a formula, or to a fixed length, which may crop."""
    axis, mode = sequence_axis(g, x), g.pick(("constant", "constant", "edge", "reflect"))
    n = size(g, x, axis)
    match g.number(0, 2):
        case 0:
            amounts = [g.number(0, 2), g.number(-1, 2)]
        case 1:
            amounts = [0, count(g, n)]
        case _:
            amounts = [0, compute(g, "Sub", g.number(1, 6), n)]
    require(least(*x.shape, *(x.shape[axis] + known(amount) for amount in amounts)) > 0)
    if mode == "reflect":
        require(least(*(x.shape[axis] - known(amount) for amount in amounts)) > 0)
    require(mode == "constant" or least(*map(known, amounts)) >= 0)
    return g.exporter.pad(x, axis, *amounts[:: g.pick((1, -1))], mode)


KINDS = {
    unsqueeze: 1,
    squeeze: 4,
    layout.transpose: 3,
    layout.flatten: 1,
    merge: 4,
    view_as: 8,
    fold: 3,
    stack: 2,
    append: 4,
    expand: 3,
    repeat: 1,
    repeat_interleave: 1,
    pad: 4,
}
