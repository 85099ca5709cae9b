"""Graphs of what people write, as exporters spell it, which stress the reasoning about sizes.

Tensors are small and their arithmetic is trivial, so that a graph compiles quickly.
"""

from ..graph import Graph, make_families, require
from ..sizes import Dynamic
from ..types import F32, I64
from . import arithmetic, assignment, branches, masks, shapes, slices
from .exporters import EXPORTERS

DYNAMIC_SIZES = (1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 9, 12, 17)
MOST_AXES = 4


class IdiomGraph(Graph):
    families = make_families(arithmetic, assignment, branches, masks, shapes, slices)
    runs = range(5)
    steps = (2, 4)
    output_share = 0.25
    knowledge = ("dynamic",) * 16 + ("bounded",) * 3 + ("pinned",)
    timeout_seconds = 30

    def __init__(self, seed):
        self.exporter = EXPORTERS[seed % len(EXPORTERS)](self)
        super().__init__(seed)

    def choose_dimensions(self):
        return 0.7, [self.dimension() for _ in range(3)]

    def dimension(self):
        """Most are 1 in some run. The others allow idioms that need more, such as `x[2]`."""
        smallest = self.pick((0, 1, 1, 1, 1, 1, 1, 2, 3, 4))
        others = [size for size in DYNAMIC_SIZES if size >= smallest]
        sizes = [smallest, smallest + 1, *(self.pick(others) for _ in self.runs[2:])]
        return Dynamic(tuple(self.random.permutation(sizes).tolist()))

    def number_size(self):
        return self.pick((1, 2, 2, 3, 4, 4, 6))

    def first_input(self):
        shape = [self.size() for _ in range(self.pick((1, 2, 2, 2, 3, 3)))]
        shape[self.number(0, len(shape) - 1)] = self.dimensions[0]
        return self.input(shape, F32 if self.chance(0.8) else I64)

    def new_value(self, shape, dtype, tolerance=0):
        require(len(shape) <= MOST_AXES)
        return super().new_value(shape, dtype, tolerance)
