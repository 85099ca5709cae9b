"""Branches and loops, whose bodies grow as the graph does."""

import dataclasses

import numpy as np

from ..graph import require
from ..sizes import RUNS, Dynamic, at, derive, hide, least
from ..types import BOOL, I64, TOLERANCES

MOST_TRIPS = 17


def like(x):
    return lambda result: (result.shape, result.dtype) == (x.shape, x.dtype)


def parameter(g, shape, dtype):
    """An input of a body. What a trip passes on to the next may have been rounded."""
    return g.new_value(shape, dtype, TOLERANCES.get(dtype, 0))


def emit_with_bodies(g, op, inputs, results, sources, **attributes):
    """The results are as inexact as the worst of `sources`, which the bodies compute."""
    values = g.emit_all(op, inputs, results, **attributes)
    worst = max(v.tolerance for v in (*sources, *values))
    values = [dataclasses.replace(v, tolerance=worst * v.is_float) for v in values]
    g.values += values[1:]
    return values[0]


def branch(g, x):
    differs = g.chance(0.3)
    accepts = (lambda y: (y.rank, y.dtype) == (x.rank, x.dtype)) if differs else like(x)
    (yes, [a]), (no, [b]) = (g.subgraph(lambda: [g.grow(x, accepts)]) for _ in range(2))
    taken = Dynamic(tuple(g.number(0, 1) for _ in RUNS))
    draw = (lambda run: np.asarray(at(taken, run), BOOL)) if differs else None
    shape = [
        p if p == q else derive(lambda t, p, q: p if t else q, taken, p, q)
        for p, q in zip(a.shape, b.shape, strict=True)
    ]
    # Sizes that only happen to agree would make a mapped condition an error.
    condition = g.input([], BOOL, draw, decides_sizes=differs or g.dynamic_share > 0)
    bodies = {"then_branch": yes, "else_branch": no}
    return emit_with_bodies(g, "If", [condition], [(shape, x.dtype)], [a, b], **bodies)


def step(g, carried, item=None):
    """The next value of a carry. One that is bounded keeps its errors from growing."""
    g.values.append(carried)
    if item:
        carried = g.emit(g.pick(("Add", "Max")), [carried, item], rounds=True)
        if g.chance(0.5):
            return carried
    result = g.grow(carried, like(carried))
    if not result.is_float:
        return result
    return g.emit("Mul", [g.emit("Tanh", [result]), g.constant(result.dtype(0.5))], rounds=True)


def emit_loop(g, count, trips, initial, build):
    """`build` takes the trip and the carries, and gives the carries and then the scan outputs."""
    trip, going = g.new_value([], I64), g.new_value([], BOOL)
    carries = [parameter(g, x.shape, x.dtype) for x in initial]
    body, (_, *ends) = g.subgraph(
        lambda: [g.emit("Identity", [going]), *build(trip, *carries)], [trip, going, *carries]
    )
    results = [(v.shape, v.dtype) for v in ends[: len(initial)]]
    results += [((trips, *v.shape), v.dtype) for v in ends[len(initial) :]]
    # With no trips, nothing gives a scan output its other sizes.
    require(len(ends) == len(initial) or least(trips) > 0)
    operands = [count, g.constant(True), *initial]
    return emit_with_bodies(g, "Loop", operands, results, ends, body=body)


def loop(g, x):
    trips = Dynamic(tuple(g.number(0, 3) for _ in RUNS)) if g.chance(0.5) else g.number(0, 3)
    count = g.sizes_from_data(trips) if isinstance(trips, Dynamic) else trips

    def build(trip, carried):
        carried = step(g, carried)
        return [carried, g.grow(carried)] if g.chance(0.3) else [carried]

    return emit_loop(g, count, trips, [x], build)


def walked_axis(g, x):
    """An axis to walk along, and the shape of each item."""
    axis = g.axis(x)
    require(least(*x.shape) > 0 and max(hide(x.shape[axis]).by_run) <= MOST_TRIPS)
    return axis, x.shape[:axis] + x.shape[axis + 1 :]


def loop_over_axis(g, x):
    """A map or an accumulation, which the compiler may raise."""
    axis, shape = walked_axis(g, x)
    initial = [g.operand(shape, x.dtype)] if g.chance(0.5) else []

    def build(trip, *carries):
        item = g.emit("Gather", [x, trip], shape, axis=axis)
        g.values.append(item)
        if not carries:
            return [g.grow(g.grow(item) if g.chance(0.5) else item)]
        carried = step(g, carries[0], g.grow(item, like(item)) if g.chance(0.5) else item)
        return [carried, g.emit("Identity", [carried])] if g.chance(0.3) else [carried]

    count = g.emit("Squeeze", [g.size_of(x, axis)], [])
    return emit_loop(g, count, x.shape[axis], initial, build)


def scan(g, x):
    axis, shape = walked_axis(g, x)
    initial = g.operand(shape, x.dtype)
    carried, item = parameter(g, shape, x.dtype), g.new_value(shape, x.dtype, x.tolerance)

    def build():
        state = step(g, carried, item)
        return [state, g.grow(g.pick((state, item)))]

    body, (state, row) = g.subgraph(build, [carried, item])
    where = g.number(0, row.rank)
    stacked = (*row.shape[:where], x.shape[axis], *row.shape[where:])
    attributes = {
        "num_scan_inputs": 1,
        "scan_input_axes": [axis],
        "scan_input_directions": [g.number(0, 1)],
        "scan_output_axes": [where],
        "scan_output_directions": [g.number(0, 1)],
    }
    results = [(shape, x.dtype), (stacked, row.dtype)]
    return emit_with_bodies(g, "Scan", [initial, x], results, [state, row], body=body, **attributes)


KINDS = {branch: 1, loop: 1, loop_over_axis: 2, scan: 1}
