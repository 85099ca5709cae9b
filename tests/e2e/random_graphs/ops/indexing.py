"""Ops that find their elements through data."""

import numpy as np

from ..graph import require
from ..sizes import RUNS, Dynamic, at, hide, least, shape_at
from ..types import BOOL, I32, I64
from .layout import replace


def limit_at(size, run):
    """A weight, which has no run, must suit them all."""
    return least(size) if run is None else at(size, run)


def indices(g, shape, size, dtype=None):
    require(least(size) > 0)

    def draw(shape, run):
        return g.random.integers(-limit_at(size, run), limit_at(size, run), shape)

    return g.fresh(shape, dtype or g.pick((I64, I64, I32)), draw)


def gather(g, x):
    axis, shape = g.axis(x), [g.size() for _ in range(g.pick((0, 1, 1, 2)))]
    operands = [x, indices(g, shape, x.shape[axis])]
    return g.emit("Gather", operands, replace(x.shape, axis, *shape), axis=axis)


def look_up(g, x):
    """`x` is the indices, so that what computes them may fuse with the gather."""
    require(x.dtype in (I32, I64))
    rows, row = g.number_size(), [g.size() for _ in range(g.number(0, 1))]
    wrapped = g.emit("Mod", [x, g.constant(x.dtype(rows))])
    return g.emit("Gather", [g.operand([rows, *row], np.float32), wrapped], [*x.shape, *row])


def gather_elements(g, x):
    axis = g.axis(x)
    shape = replace(x.shape, axis, g.size())
    return g.emit("GatherElements", [x, indices(g, shape, x.shape[axis])], shape, axis=axis)


def gather_nd(g, x):
    require(least(*x.shape) > 0)
    batch = g.number(0, min(1, x.rank - 1))
    end = g.number(batch + 1, x.rank)
    outer = [*x.shape[:batch], g.size()]
    positions = indices(g, [*outer, end - batch], least(*x.shape[batch:end]), I64)
    return g.emit("GatherND", [x, positions], [*outer, *x.shape[end:]], batch_dims=batch)


def scatter_elements(g, x):
    axis, reduction = g.axis(x), g.pick(("none", "add", "max", "min"))
    require(x.dtype not in (BOOL, np.float16) or reduction == "none")
    shape = replace(x.shape, axis, 1 if reduction == "none" else g.size())
    operands = [x, indices(g, shape, x.shape[axis]), g.operand(shape, x.dtype)]
    options = {"axis": axis, "reduction": reduction, "rounds": reduction == "add"}
    return g.emit("ScatterElements", operands, **options)


def scatter_nd(g, x):
    require(x.rank > 0 and least(*x.shape) > 0)
    reduction = "none" if x.dtype in (BOOL, np.float16) else g.pick(("none", "add", "mul"))
    depth = g.number(1, min(2, x.rank))
    count = g.number(1, min(5, least(x.shape[0])))

    def distinct(shape, run):
        columns = [g.random.integers(0, limit_at(size, run), count) for size in x.shape[1:depth]]
        return np.stack([g.random.permutation(limit_at(x.shape[0], run))[:count], *columns], 1)

    updates = g.operand([count, *x.shape[depth:]], x.dtype)
    operands = [x, g.fresh([count, depth], I64, distinct), updates]
    return g.emit("ScatterND", operands, reduction=reduction, rounds=reduction != "none")


def compress(g, x):
    require(least(*x.shape) > 0)
    axis = g.axis(x)
    masks = [g.array([at(x.shape[axis], run)], BOOL) for run in RUNS]
    mask = g.input([x.shape[axis]], BOOL, masks.__getitem__, decides_sizes=True)
    shape = replace(x.shape, axis, Dynamic(tuple(int(mask.sum()) for mask in masks)))
    if g.chance(0.5):
        return g.emit("Compress", [x, mask], shape, axis=axis)
    found = g.emit("NonZero", [mask], [1, shape[axis]], I64)
    return g.emit("Gather", [x, g.emit("Squeeze", [found, [0]], [shape[axis]])], shape, axis=axis)


def top_k(g, x):
    axis = g.axis(x)
    require(x.exact and least(*x.shape) > 0)
    k = g.number(1, least(x.shape[axis]))
    count, k = (g.sizes_from_data([k]), hide(k)) if g.chance(0.2) else ([k], k)
    shape = replace(x.shape, axis, k)
    options = {"axis": axis, "largest": g.number(0, 1)}
    values, positions = g.emit_all("TopK", [x, count], [(shape, x.dtype), (shape, I64)], **options)
    g.values.append(positions)
    return values


def positions(g, x):
    """Adds each element's position along an axis, as masks and position codes do."""
    axis = g.axis(x)
    size = g.emit("Squeeze", [g.size_of(x, axis)], [])
    steps = g.emit("Range", [g.constant(I64(0)), size, 1], [x.shape[axis]])
    steps = g.cast(g.emit("Mod", [steps, 5]), x.dtype)
    ones = [1] * (x.rank - 1 - axis)
    if ones:
        steps = g.emit("Unsqueeze", [steps, [*range(1, len(ones) + 1)]], [x.shape[axis], *ones])
    return g.emit("Add", [x, steps], rounds=True)


def reverse_sequence(g, x):
    require(x.rank > 1 and least(*x.shape) > 0)
    time = g.number(0, 1)

    def draw(run):
        sizes = shape_at(x.shape, run)
        return g.random.integers(1, sizes[time] + 1, sizes[1 - time])

    lengths = g.input([x.shape[1 - time]], I64, draw)
    return g.emit("ReverseSequence", [x, lengths], time_axis=time, batch_axis=1 - time)


def cache(g, x):
    """An input that is reordered, lengthened or updated, and then returned."""
    axis = g.axis(x)
    present = g.input(replace(x.shape, axis, g.size()), x.dtype)
    if axis > 0 and g.chance(0.25):
        present = g.emit("Gather", [present, indices(g, x.shape[:1], x.shape[0])])
    if g.chance(0.8):
        shape = replace(x.shape, axis, present.shape[axis] + x.shape[axis])
        present = g.emit("Concat", [present, x], shape, axis=axis)
    if g.chance(0.3):
        present = g.pick((scatter_elements, scatter_nd))(g, present)
    require(g.nodes and present.name in g.nodes[-1].output)
    g.returned.add(present)
    return present


KINDS = {
    cache: 3,
    gather: 4,
    look_up: 4,
    gather_elements: 1,
    gather_nd: 1,
    scatter_elements: 2,
    scatter_nd: 2,
    compress: 1,
    top_k: 2,
    positions: 2,
    reverse_sequence: 1,
}
