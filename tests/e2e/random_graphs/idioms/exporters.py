"""The spellings in which PyTorch's two exporters and tf2onnx differ."""

import itertools
import math

import numpy as np
from onnx.numpy_helper import from_array

from ..graph import require
from ..ops.layout import replace
from ..sizes import derive, least
from ..types import BOOL, I32, I64
from .numbers import Traced, known, scalar

INT64_MAX = 2**63 - 1


def sliced_size(size, start, end, step):
    """As in Python, but a backward slice that starts before the axis takes its first element."""
    return len(range(size)[max(start, -size) : end : step])


class Exporter:
    size_type = I64
    open_end = INT64_MAX
    allows_zero = False
    """Whether a 0 in the target of a Reshape means 0."""

    def __init__(self, graph):
        self.g = graph

    def shape(self, x):
        return self.g.emit("Shape", [x], [x.rank], I64)

    def as_list(self, value):
        return self.g.emit("Unsqueeze", [value, [0]], [1])

    def vector(self, numbers):
        """An int64 tensor that lists the numbers."""
        g, dtype = self.g, self.size_type
        if not any(isinstance(n, Traced) for n in numbers):
            return g.constant(I64(numbers))
        parts = [
            self.as_list(scalar(g, n, dtype)) if isinstance(n, Traced) else g.constant(dtype([n]))
            for n in numbers
        ]
        joined = g.emit("Concat", parts, [len(parts)], axis=0) if parts[1:] else parts[0]
        return joined if dtype is I64 else g.cast(joined, I64)

    def slice(self, x, axis, start=None, end=None, step=1):
        if start is None:
            start = 0 if step > 0 else -1
        if end is None:
            end = self.open_end if step > 0 else -self.open_end
        # ONNX Runtime walks backwards over an empty axis.
        require(step > 0 or least(x.shape[axis]) > 0)
        size = derive(sliced_size, x.shape[axis], known(start), known(end), step)
        require(size != 0)
        operands = [x, self.vector([start]), self.vector([end]), [axis], [step]]
        return self.g.emit("Slice", operands, replace(x.shape, axis, size))

    def select(self, x, axis, index):
        return self.g.emit("Gather", [x, scalar(self.g, index)], replace(x.shape, axis), axis=axis)

    def squeeze(self, x, axis):
        require(least(derive(lambda n: n == 1, x.shape[axis])))
        return self.g.emit("Squeeze", [x, [axis]], replace(x.shape, axis))

    def unsqueeze(self, x, *axes):
        shape = list(x.shape)
        for axis in axes:
            shape.insert(axis, 1)
        return self.g.emit("Unsqueeze", [x, list(axes)], shape) if axes else x

    def concat(self, parts, axis):
        shape = replace(parts[0].shape, axis, sum(part.shape[axis] for part in parts))
        return self.g.emit("Concat", parts, shape, axis=axis)

    def transpose(self, x, order):
        return self.g.emit("Transpose", [x], [x.shape[axis] for axis in order], perm=order)

    def view(self, x, numbers):
        """Now and then, one of the numbers is left for Reshape to work out."""
        g, numbers, shape = self.g, list(numbers), [known(n) for n in numbers]
        if least(*shape) > 0:
            if numbers and g.chance(0.5):
                numbers[g.number(0, len(numbers) - 1)] = -1
        elif not self.allows_zero:
            for new, old in itertools.zip_longest(shape, x.shape[: len(shape)], fillvalue=1):
                require(least(derive(lambda new, old: new > 0 or old == 0, new, old)))
        return g.emit("Reshape", [x, self.vector(numbers)], shape, allowzero=int(self.allows_zero))

    def expand(self, x, numbers):
        return self.g.emit("Expand", [x, self.vector(numbers)], [known(n) for n in numbers])

    def full(self, numbers, element):
        return self.expand(self.g.constant(element), numbers)

    def pad(self, x, axis, before, after, mode="constant"):
        shape = replace(x.shape, axis, x.shape[axis] + known(before) + known(after))
        return self.g.emit("Pad", [x, self.pads(x.rank, axis, before, after)], shape, mode=mode)

    def pads(self, rank, axis, before, after):
        zeros = [0] * rank
        return self.vector([*replace(zeros, axis, before), *replace(zeros, axis, after)])

    def arange(self, start, end, step=1):
        length = derive(lambda a, b: len(range(a, b, step)), known(start), known(end))
        bounds = [scalar(self.g, n, self.size_type) for n in (start, end, step)]
        result = self.g.emit("Range", bounds, [length])
        return result if result.dtype is I64 else self.g.cast(result, I64)


class TorchScript(Exporter):
    def size(self, x, axis):
        return self.g.emit("Gather", [self.shape(x), axis], [], axis=0)

    def expand(self, x, numbers):
        """Each -1 in the list, which keeps a size, is replaced by 1."""
        g, offset = self.g, len(numbers) - x.rank
        kept = [i >= offset and x.shape[i - offset] == known(n) for i, n in enumerate(numbers)]
        listed = self.vector([-1 if keeps else n for keeps, n in zip(kept, numbers, strict=True)])
        listed = g.emit("Reshape", [listed, [-1]])
        ones = g.emit("ConstantOfShape", [self.shape(listed)], listed.shape, value=_fill(I64(1)))
        is_kept = g.emit("Equal", [listed, g.emit("Mul", [ones, -1])], dtype=BOOL)
        target = g.emit("Where", [is_kept, ones, listed], dtype=I64)
        return g.emit("Expand", [x, target], [known(n) for n in numbers])

    def full(self, numbers, element):
        shape, target = [known(n) for n in numbers], self.vector(numbers)
        return self.g.emit("ConstantOfShape", [target], shape, type(element), value=_fill(element))

    def pads(self, rank, axis, before, after):
        """PyTorch's pairs, last axis first, are put in ONNX's order by the graph itself."""
        g = self.g
        pairs = self.vector([*[0, 0] * (rank - 1 - axis), before, after])
        missing = g.emit("Sub", [g.constant(I64([2 * rank])), self.shape(pairs)])
        zeros = g.emit("ConstantOfShape", [missing], [2 * axis], value=_fill(I64(0)))
        table = g.emit("Reshape", [self.concat([pairs, zeros], 0), [-1, 2]], [rank, 2])
        table = self.transpose(self.slice(table, 0, step=-1), [1, 0])
        return g.cast(g.emit("Reshape", [table, [-1]], [math.prod(table.shape)]), I64)


class Dynamo(Exporter):
    allows_zero = True

    def size(self, x, axis):
        return self.g.emit("Squeeze", [self.g.size_of(x, axis)], [])

    def as_list(self, value):
        return self.g.emit("Reshape", [value, [-1]], [1])


class Tf2Onnx(Exporter):
    size_type = I32
    open_end = 2**31 - 1

    def size(self, x, axis):
        return self.select(self.g.cast(self.shape(x), I32), 0, axis)

    def select(self, x, axis, index):
        """A StridedSlice that shrinks the axis."""
        if isinstance(index, Traced):
            return super().select(x, axis, index)
        return self.squeeze(self.slice(x, axis, index, index + 1 or None), axis)


def _fill(element):
    return from_array(np.array([element]))


EXPORTERS = (TorchScript, Dynamo, Tf2Onnx)
