"""Ops that only move elements."""

import math

from ..graph import require
from ..sizes import derive, hide, is_static, least
from ..types import I64


def replace(shape, axis, *sizes):
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def transpose(g, x):
    require(x.rank > 1)
    perm = [int(axis) for axis in g.random.permutation(x.rank)]
    return g.emit("Transpose", [x], [x.shape[axis] for axis in perm], perm=perm)


def reshape(g, x):
    """Merges up to three axes, and perhaps splits the result elsewhere."""
    first = g.axis(x)
    end = g.number(first + 1, min(first + 3, x.rank))
    size = math.prod(x.shape[first:end])
    factors = [f for f in (2, 3, 4, 8, 16) if least(derive(lambda s, f=f: s % f == 0, size))]
    pieces = [size]
    if factors and g.chance(0.7):
        factor = g.pick(factors)
        pieces = [factor, size // factor][:: g.pick((1, -1))]
    require(len(pieces) > 1 or end > first + 1)
    shape = [*x.shape[:first], *pieces, *x.shape[end:]]
    if g.chance(0.08):
        return g.emit("Reshape", [x, g.sizes_from_data(shape)], [*map(hide, shape)], allowzero=1)
    if is_static(*pieces):
        middle = [pieces]
    elif least(*x.shape) > 0 and g.chance(0.5):
        middle = [[piece if is_static(piece) else -1 for piece in pieces]]
    else:
        merged = g.size_of(x, first)
        for axis in range(first + 1, end):
            merged = g.emit("Mul", [merged, g.size_of(x, axis)])
        rest = g.emit("Div", [merged, [factor]]) if len(pieces) > 1 else merged
        middle = [[piece] if is_static(piece) else rest for piece in pieces]
    before = g.emit("Shape", [x], [first], I64, end=first)
    after = g.emit("Shape", [x], [x.rank - end], I64, start=end)
    target = g.emit("Concat", [before, *middle, after], [len(shape)], axis=0)
    return g.emit("Reshape", [x, target], shape, allowzero=int(least(*x.shape) == 0))


def flatten(g, x):
    axis = g.number(0, x.rank)
    return g.emit("Flatten", [x], [math.prod(x.shape[:axis]), math.prod(x.shape[axis:])], axis=axis)


def unit_axis(g, x):
    if 1 in x.shape and g.chance(0.6):
        axis = x.shape.index(1)
        return g.emit("Squeeze", [x, [axis]], replace(x.shape, axis))
    axis = g.number(0, x.rank)
    return g.emit("Unsqueeze", [x, [axis]], (*x.shape[:axis], 1, *x.shape[axis:]))


def slice_(g, x):
    axes = sorted({g.axis(x) for _ in range(g.number(1, 2))})
    shape, bounds = list(x.shape), []
    for axis in axes:
        step = g.pick((1, 1, 1, 2, 3, -1, -2))
        start, end = g.pick((0, 0, 1, 2, -3, -17)), g.pick((2**62, 2**62, -1, 5, 16))
        if step < 0:
            require(least(shape[axis]) > 0)
            start, end = g.pick((-1, 4, 2**62)), g.pick((-(2**62), 0, -6))
        window = slice(start, end, step)
        shape[axis] = derive(lambda size, window=window: len(range(size)[window]), shape[axis])
        require(shape[axis] != 0 and (least(shape[axis]) > 0 or g.chance(0.3)))
        bounds.append((start, end, step))
    starts, ends, steps = map(list, zip(*bounds, strict=True))
    if g.chance(0.1):
        starts = g.sizes_from_data(starts)
        shape = [hide(size) if axis in axes else size for axis, size in enumerate(shape)]
    return g.emit("Slice", [x, starts, ends, axes, steps], shape)


def concat(g, x):
    axis, parts = g.axis(x), [x]
    for _ in range(g.number(1, 3)):
        shape = replace(x.shape, axis, g.size()) if g.chance(0.5) else x.shape
        part = g.operand(shape, x.dtype)
        if g.chance(0.3):
            part = g.emit("Abs", [part])
        parts.insert(g.number(0, len(parts)), part)
    shape = replace(x.shape, axis, sum(part.shape[axis] for part in parts))
    return g.emit("Concat", parts, shape, axis=axis)


def split(g, x):
    axis = g.axis(x)
    size = x.shape[axis]
    require(least(size) > 1)
    if g.chance(0.5):
        sizes, inputs, attributes = [size - size // 2, size // 2], [x], {"num_outputs": 2}
    else:
        head = g.number(1, least(size) - 1)
        rest = g.emit("Sub", [g.size_of(x, axis), [head]])
        lengths = g.emit("Concat", [[head], rest], [2], I64, axis=0)
        sizes, inputs, attributes = [head, size - head], [x, lengths], {}
    results = [(replace(x.shape, axis, size), x.dtype) for size in sizes]
    first, second = g.emit_all("Split", inputs, results, axis=axis, **attributes)
    g.values.append(second)
    return first


def pad(g, x):
    require(x.rank > 0 and least(*x.shape) > 0)
    mode = g.pick(("constant", "constant", "edge", "reflect", "wrap"))
    amounts = (0, 0, 0, 1, 2, -1) if mode == "constant" else (0, 0, 1, 2)
    pads = [g.pick(amounts) if least(size) > 2 else 0 for size in x.shape * 2]
    shape = [size + sum(pads[axis :: x.rank]) for axis, size in enumerate(x.shape)]
    value = g.fresh([], x.dtype) if g.chance(0.5) else None
    return g.emit("Pad", [x, pads, value], shape, mode=mode)


def expand(g, x):
    shape = [g.size() if size == 1 else size for size in (1, *x.shape)[g.number(0, 1) :]]
    require(shape and tuple(shape) != x.shape)
    if is_static(*shape):
        return g.emit("Expand", [x, shape], shape)
    return g.emit(
        "Expand", [x, g.emit("Shape", [g.operand(shape, x.dtype)], [len(shape)], I64)], shape
    )


def tile(g, x):
    require(x.rank > 0)
    repeats = [g.pick((1, 1, 2, 3)) for _ in x.shape]
    return g.emit("Tile", [x, repeats], [s * r for s, r in zip(x.shape, repeats, strict=True)])


def depth_and_space(g, x):
    require(x.rank == 4 and least(*x.shape) > 0)
    n, c, h, w = x.shape
    if least(derive(lambda c: c % 4 == 0, c)):
        mode = g.pick(("DCR", "CRD"))
        return g.emit("DepthToSpace", [x], (n, c // 4, h * 2, w * 2), blocksize=2, mode=mode)
    require(least(derive(lambda h, w: h % 2 == w % 2 == 0, h, w)))
    return g.emit("SpaceToDepth", [x], (n, c * 4, h // 2, w // 2), blocksize=2)


def triangle(g, x):
    require(x.rank > 1)
    return g.emit("Trilu", [x, g.number(-2, 2)], upper=g.number(0, 1))


KINDS = {
    transpose: 8,
    reshape: 8,
    flatten: 1,
    unit_axis: 2,
    slice_: 6,
    concat: 4,
    split: 3,
    pad: 3,
    expand: 2,
    tile: 1,
    depth_and_space: 3,
    triangle: 1,
}
