"""`If` on a size."""

import dataclasses

from ..graph import require
from ..ops.control import emit_with_bodies
from ..ops.layout import replace
from ..sizes import at, is_static, least
from ..types import BOOL
from .numbers import condition, either, size, sizes
from .shapes import product
from .slices import STEPS, sequence_axis


def as_when_taken(g, taken, value):
    """`value` as a branch sees it: in runs that skip the branch, it has the sizes of one that does
    not. What is built on it may thus be invalid in those, as `x[2]` is under `if len(x) > 2`.
    """
    run = next((run for run in g.runs if at(taken, run)), None)
    if run is None:
        return value
    shape = [n if is_static(n) else either(taken, n, at(n, run)) for n in value.shape]
    return dataclasses.replace(value, shape=tuple(shape))


def grow_branch(g, taken, x, accepts):
    def build():
        g.values = [as_when_taken(g, taken, value) for value in g.values]
        return [g.grow(as_when_taken(g, taken, x), accepts)]

    body, [result] = g.subgraph(build)
    return body, result


def branch(g, x):
    """`x[-4:] if n > 4 else x`"""
    tested = x if g.chance(0.8) else g.pick(g.values)
    truth = condition(g, size(g, tested, sequence_axis(g, tested)))

    def accepts(y):
        return (y.rank, y.dtype) == (x.rank, x.dtype)

    yes, a = grow_branch(g, truth.known, x, accepts)
    if g.chance(0.5):
        no, b = grow_branch(g, 1 - truth.known, x, accepts)
    else:
        no, [b] = g.subgraph(lambda: [g.emit("Identity", [x])])
    shape = [either(truth.known, p, q) for p, q in zip(a.shape, b.shape, strict=True)]
    bodies = {"then_branch": yes, "else_branch": no}
    return emit_with_bodies(g, "If", [truth.scalar], [(shape, x.dtype)], [a, b], **bodies)


def squeeze_if_unit(g, x):
    """`x.squeeze(1)`, as TorchScript writes it for a dynamic axis. No output's rank may depend on a
    branch, so a view follows.
    """
    axis = sequence_axis(g, x)
    if g.chance(0.5):
        x = g.exporter.slice(x, axis, *g.pick(STEPS))
    require(not is_static(x.shape[axis]) and least(*x.shape) > 0)
    length = g.emit("Gather", [g.exporter.shape(x), [axis]], [1], axis=0)
    is_unit = g.emit("Equal", [length, [1]], dtype=BOOL)
    yes, _ = g.subgraph(lambda: [g.emit("Squeeze", [x, [axis]], replace(x.shape, axis))])
    no, _ = g.subgraph(lambda: [g.emit("Identity", [x])])
    bodies = {"then_branch": yes, "else_branch": no}
    y = emit_with_bodies(g, "If", [is_unit], [(x.shape, x.dtype)], [x], **bodies)
    if g.chance(0.5):
        y = g.emit("Neg", [y])
    shape = sizes(g, x)
    return g.exporter.view(y, shape if g.chance(0.5) else [product(g, shape)])


KINDS = {branch: 7, squeeze_if_unit: 2}
