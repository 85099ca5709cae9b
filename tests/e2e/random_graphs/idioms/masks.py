"""Positions from `arange`, and the masks and indices that are made of them."""

from ..graph import require
from ..ops.layout import replace
from ..sizes import Dynamic, at, derive, least
from ..types import BOOL, I64
from .arithmetic import add, broadcast
from .numbers import COMPARISONS, compute, formula, known, scalar, size
from .slices import sequence_axis


def along(g, x, axis, vector):
    """Makes `vector` broadcast along an axis of `x`."""
    return g.exporter.unsqueeze(vector, *range(1, x.rank - axis))


def positions(g, x, axis, start=0):
    n = size(g, x, axis)
    return along(g, x, axis, g.exporter.arange(start, compute(g, "Add", start, n) if start else n))


def compare(g, a, b):
    return g.emit(g.pick([*COMPARISONS]), [a, b], broadcast(a.shape, b.shape), BOOL)


def masked_fill(g, x, mask):
    if g.chance(0.3):
        return g.emit("Mul", [x, g.cast(mask, x.dtype)])
    return g.emit("Where", [mask, g.constant(x.dtype(-7)), x], x.shape, x.dtype)


def add_positions(g, x):
    """`x + arange(past, past + n)`"""
    axis = sequence_axis(g, x)
    start = formula(g, size(g, x, axis)) if g.chance(0.5) else 0
    return add(g, x, g.cast(positions(g, x, axis, start), x.dtype))


def length_mask(g, x):
    """`arange(n) < lengths[:, None]`, `arange(n) < n // 2`"""
    axis = sequence_axis(g, x)
    if axis > 0 and g.chance(0.5):
        limit = along(g, x, 0, g.input(x.shape[:1], I64))
    else:
        limit = scalar(g, formula(g, size(g, x, axis)))
    return masked_fill(g, x, compare(g, positions(g, x, axis), limit))


def causal_mask(g, x):
    """`arange(n)[:, None] + past < arange(m)`, `ones(n, m).triu(past)`"""
    require(x.rank > 1)
    rows, columns = size(g, x, x.rank - 2), size(g, x, x.rank - 1)
    past = compute(g, "Sub", columns, rows) if g.chance(0.5) else g.number(0, 1)
    if g.chance(0.5):
        mask = compare(g, positions(g, x, x.rank - 2, past), positions(g, x, x.rank - 1))
    else:
        ones = g.exporter.full([rows, columns], BOOL(True))
        mask = g.emit("Trilu", [ones, scalar(g, past)], upper=g.number(0, 1))
    return masked_fill(g, x, mask)


def take_range(g, x):
    """`x[arange(1, n, 2)]`, `x[arange(n - 1, -1, -1)]`"""
    axis = sequence_axis(g, x)
    n = size(g, x, axis)
    if g.chance(0.3):
        indices = g.exporter.arange(compute(g, "Sub", n, 1), -1, -1)
    else:
        end = formula(g, n) if g.chance(0.5) else n
        require(least(derive(lambda end, n: end <= n, known(end), known(n))))
        indices = g.exporter.arange(g.number(0, 1), end, g.number(1, 2))
    return g.emit("Gather", [x, indices], replace(x.shape, axis, *indices.shape), axis=axis)


def true_rows(g, x):
    """The indices, as a column, at which a new input that masks the first axis is true."""
    require(x.rank > 0 and least(*x.shape) > 0)
    masks = [g.array([at(x.shape[0], run)], BOOL) for run in g.runs]
    mask = g.input(x.shape[:1], BOOL, masks.__getitem__, decides_sizes=True)
    found = Dynamic(tuple(int(mask.sum()) for mask in masks))
    return g.exporter.transpose(g.emit("NonZero", [mask], [1, found], I64), [1, 0])


def masked_select(g, x):
    """`x[mask]`"""
    rows = true_rows(g, x)
    return g.emit("GatherND", [x, rows], replace(x.shape, 0, rows.shape[0]))


KINDS = {add_positions: 2, length_mask: 2, causal_mask: 2, take_range: 2, masked_select: 1}
