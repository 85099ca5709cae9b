"""Index assignment, which exporters write as a ScatterND."""

from ..graph import require
from ..ops.layout import replace
from ..sizes import least
from .masks import true_rows
from .numbers import scalar, size, sizes
from .slices import bounds, pick_index, sequence_axis


def scatter_in_front(g, x, axis, indices, updates):
    """Dynamo's way: the axis changes places with the first."""
    order = list(range(x.rank))
    order[0], order[axis] = axis, 0
    x, updates = (g.exporter.transpose(v, order) for v in (x, updates))
    scattered = g.emit("ScatterND", [x, g.exporter.unsqueeze(indices, 1), updates])
    return g.exporter.transpose(scattered, order)


def scatter_by_grid(g, x, axis, indices, updates):
    """TorchScript's way: each axis up to this one has its indices listed in full."""
    vectors = [*(g.exporter.arange(0, size(g, x, i)) for i in range(axis)), indices]
    grid = [size(g, vector, 0) for vector in vectors]
    spread = [g.exporter.unsqueeze(v, *range(1, axis + 1 - i)) for i, v in enumerate(vectors)]
    columns = [g.exporter.unsqueeze(g.exporter.expand(v, grid), axis + 1) for v in spread]
    return g.emit("ScatterND", [x, g.exporter.concat(columns, axis + 1), updates])


def scatter(g, x, axis, indices, updates=None):
    """The updates are by default a constant, or any tensor of their shape."""
    require(least(*x.shape) > 0)
    shape = replace(x.shape, axis, *indices.shape)
    if not updates and g.chance(0.5):
        updates = g.exporter.full(replace(sizes(g, x), axis, size(g, indices, 0)), x.dtype(5))
    updates = updates or g.operand(shape, x.dtype)
    return g.pick((scatter_in_front, scatter_by_grid))(g, x, axis, indices, updates)


def sliced_positions(g, x, axis, *window):
    return g.exporter.slice(g.exporter.arange(0, size(g, x, axis)), 0, *window)


def assign_slice(g, x):
    """`x[:, 1::2] = y`"""
    axis = sequence_axis(g, x)
    return scatter(g, x, axis, sliced_positions(g, x, axis, *bounds(g, x, axis), g.pick((1, 1, 2))))


def assign_shifted(g, x):
    """`x[:, 1:] = x[:, :-1]`"""
    axis, (target, source) = sequence_axis(g, x), [(1, None), (None, -1)][:: g.pick((1, -1))]
    updates = g.exporter.slice(x, axis, *source)
    return scatter(g, x, axis, sliced_positions(g, x, axis, *target), updates)


def assign_step(g, x):
    """`x[:, -1] = y`, `x[:, n // 2] = 5`"""
    axis = sequence_axis(g, x)
    index = pick_index(g, x, axis)
    return scatter(g, x, axis, g.exporter.unsqueeze(scalar(g, index), 0))


def assign_masked(g, x):
    """`x[mask] = 5`"""
    rows = true_rows(g, x)
    updates = g.exporter.full(replace(sizes(g, x), 0, size(g, rows, 0)), x.dtype(5))
    return g.emit("ScatterND", [x, rows, updates])


KINDS = {assign_slice: 3, assign_shifted: 1, assign_step: 2, assign_masked: 1}
