"""Graphs of any ops, types and sizes, which stress fusion, layouts and tiling."""

from ..graph import ELEMENT_LIMIT, Graph, make_families
from ..sizes import RUNS, Dynamic, most_elements
from ..types import F32, TYPES
from . import control, elementwise, indexing, layout, products, quantized, reductions, windows

SMALL_SIZES = (1, 1, 2, 2, 3, 4, 5, 6, 7, 8, 9, 12, 13, 16, 16, 17, 24, 32, 33)
LARGE_SIZES = (15, 31, 48, 49, 64, 65, 97, 129, 193, 257, 513, 1025)
"""Around the sizes of vectors, register tiles, panels and tasks."""


class OpGraph(Graph):
    families = make_families(
        control, elementwise, indexing, layout, products, quantized, reductions, windows
    )
    runs = RUNS
    steps = (4, 8)
    output_share = 0.1
    knowledge = ("dynamic",) * 13 + ("bounded", "both", *["pinned"] * 4)
    timeout_seconds = 900

    def choose_dimensions(self):
        share = self.pick((0, 0.2, 0.4, 0.4, 0.7))
        dimensions = [Dynamic(tuple(self.number_size() for _ in RUNS)) for _ in range(3)]
        if self.chance(0.3):
            dimensions[0] = Dynamic((*dimensions[0].by_run[:-1], 0))
        return share, dimensions

    def number_size(self):
        return self.pick(LARGE_SIZES if self.chance(0.15) else SMALL_SIZES)

    def first_input(self):
        is_image = self.chance(0.25)
        while True:
            shape = [
                self.size() for _ in range(4 if is_image else self.pick((1, 2, 2, 3, 3, 4, 5)))
            ]
            if is_image:
                shape[1] = self.pick((3, 4, 8, 16, 16, 17, 24, 32))
            if most_elements(shape) <= ELEMENT_LIMIT // 2:
                dtype = F32 if is_image else self.pick(TYPES)
                # A graph that starts from a weight is mostly folded while it is compiled.
                return (self.fresh if self.chance(0.3) else self.input)(shape, dtype)
