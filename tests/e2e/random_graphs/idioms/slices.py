"""Parts of an axis."""

from ..graph import require
from ..ops.layout import replace
from ..sizes import derive, is_static, least
from .numbers import compute, count, divide_up, formula, given, known, scalar, size

STEPS = ((0, 1), (-1, None), (0, 1), (-1, None), (1, 2), (-2, -1))
"""The bounds of slices that take one element."""


def sequence_axis(g, x):
    """Usually a dynamic one."""
    dynamic = [axis for axis, size in enumerate(x.shape) if not is_static(size)]
    return g.pick(dynamic) if dynamic and g.chance(0.9) else g.axis(x)


def constant_bounds(g):
    return g.pick((None, None, 1, 1, 2, -1, -2, -3)), g.pick((None, None, -1, -1, -2, 1, 2, 3, 8))


def computed_bounds(g, x, axis):
    bound = formula(g, size(g, x, axis))
    if g.chance(0.1):
        bound = given(g, bound)
    match g.number(0, 5):
        case 0 | 1:
            return None, bound
        case 2:
            return bound, None
        case 3:
            return compute(g, "Neg", bound), None
        case 4:
            return bound, compute(g, "Add", bound, g.number(1, 2))
        case _:
            return bound, formula(g, size(g, x, axis))


def bounds(g, x, axis):
    return constant_bounds(g) if g.chance(0.5) else computed_bounds(g, x, axis)


def pick_index(g, x, axis):
    index = formula(g, size(g, x, axis)) if g.chance(0.4) else g.pick((0, 0, -1, -1, 1, -2))
    require(least(derive(lambda i, n: -n <= i < n, known(index), x.shape[axis])))
    return index


def window(g, x):
    """`x[1:-1]`, `x[-k:]`, `x[: n // 2 : 2]`"""
    axis = sequence_axis(g, x)
    return g.exporter.slice(x, axis, *bounds(g, x, axis), g.pick((1, 1, 1, 1, 2, 3)))


def backwards(g, x):
    """`x.flip(0)`, `x[-2::-2]`"""
    axis = sequence_axis(g, x)
    end, start = bounds(g, x, axis) if g.chance(0.5) else (None, None)
    return g.exporter.slice(x, axis, start, end, g.pick((-1, -1, -2)))


def one_step(g, x):
    """`x[-1:]`, `x[0:1].squeeze(0)`"""
    axis = sequence_axis(g, x)
    step = g.exporter.slice(x, axis, *g.pick(STEPS))
    return g.exporter.squeeze(step, axis) if g.chance(0.6) else step


def select(g, x):
    """`x[-1]`, `x[n // 2]`"""
    axis = sequence_axis(g, x)
    return g.exporter.select(x, axis, pick_index(g, x, axis))


def roll(g, x):
    axis = sequence_axis(g, x)
    cut = g.pick((1, -1, 2, -2)) if g.chance(0.7) else formula(g, size(g, x, axis))
    parts = [g.exporter.slice(x, axis, cut, None), g.exporter.slice(x, axis, None, cut)]
    return g.exporter.concat(parts, axis)


def difference(g, x):
    """`x[1:] - x[:-1]`"""
    axis, lag = sequence_axis(g, x), g.pick((1, 1, 2))
    later, earlier = g.exporter.slice(x, axis, lag, None), g.exporter.slice(x, axis, None, -lag)
    return g.emit("Sub", [later, earlier], rounds=True)


def shift(g, x):
    """`cat([x[:1], x[:-1]])`"""
    axis = sequence_axis(g, x)
    first, rest = g.exporter.slice(x, axis, *g.pick(STEPS)), g.exporter.slice(x, axis, None, -1)
    return g.exporter.concat([first, rest], axis)


def add_table(g, x):
    """`x + table[:n]`, as for position codes."""
    axis = sequence_axis(g, x)
    n = size(g, x, axis)
    start = count(g, n) if g.chance(0.3) else 0
    end = compute(g, "Add", start, n) if start else n
    rows = g.number(1, 3) - least(0 - known(end))
    table = g.fresh([rows, *[1] * (x.rank - 1 - axis)], x.dtype)
    return g.emit("Add", [x, g.exporter.slice(table, 0, start, end)], rounds=True)


def common_length(g, x):
    """`x[:k] + y[:k]`, where `k = min(len(x), len(y))`"""
    axis = sequence_axis(g, x)
    y = g.operand(replace(x.shape, axis, g.size()), x.dtype)
    length = compute(g, "Min", size(g, x, axis), size(g, y, axis))
    return g.emit("Add", [g.exporter.slice(v, axis, None, length) for v in (x, y)], rounds=True)


def keep_one(g, parts):
    """Any of the others may be used later, or else returned."""
    kept = g.pick(parts)
    g.values += [part for part in parts if part is not kept and g.chance(0.5)]
    return kept


def emit_split(g, x, axis, lengths, *operands, **attributes):
    require(least(*lengths) >= 0)
    results = [(replace(x.shape, axis, length), x.dtype) for length in lengths]
    return keep_one(g, g.emit_all("Split", [x, *operands], results, axis=axis, **attributes))


def split(g, x):
    """`x.split([k, n - k])`"""
    axis = sequence_axis(g, x)
    n = size(g, x, axis)
    head = g.number(1, 2) if g.chance(0.5) else formula(g, n)
    lengths = [head, compute(g, "Sub", n, head)][:: g.pick((1, -1))]
    return emit_split(g, x, axis, [*map(known, lengths)], g.exporter.vector(lengths))


def chunk(g, x):
    """`x.chunk(2)`, as a Split or as Slices."""
    axis, chunks = sequence_axis(g, x), g.pick((2, 2, 3))
    if g.chance(0.5):
        length = (x.shape[axis] + chunks - 1) // chunks
        lengths = [*[length] * (chunks - 1), x.shape[axis] - length * (chunks - 1)]
        require(least(*lengths) > 0)
        return emit_split(g, x, axis, lengths, num_outputs=chunks)
    length = divide_up(g, size(g, x, axis), chunks)
    ends = [0, *(compute(g, "Mul", length, i + 1) for i in range(chunks))]
    return keep_one(g, [g.exporter.slice(x, axis, *ends[i : i + 2]) for i in range(chunks)])


def piece(g, x):
    """`x.split(k)[-1]`, through a sequence."""
    axis, length, index = sequence_axis(g, x), g.number(1, 3), g.pick((0, -1))
    require(least(*x.shape) > 0)
    pieces = g.new_value([], x.dtype)
    kept = derive(lambda n: len(range(n)[range(0, n, length)[index] :][:length]), x.shape[axis])
    result = g.new_value(replace(x.shape, axis, kept), x.dtype, x.tolerance)
    g.add_node("SplitToSequence", [x, scalar(g, length)], [pieces], axis=axis)
    g.add_node("SequenceAt", [pieces, scalar(g, index)], [result])
    return result


KINDS = {
    window: 12,
    backwards: 2,
    one_step: 7,
    select: 4,
    roll: 2,
    difference: 2,
    shift: 1,
    add_table: 2,
    common_length: 1,
    split: 2,
    chunk: 2,
    piece: 1,
}
