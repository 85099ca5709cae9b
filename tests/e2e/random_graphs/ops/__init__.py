"""The kinds of op that a graph grows by. Each module lists its own, with how often to try each."""

from . import control, elementwise, indexing, layout, products, quantized, reductions, windows

FAMILIES = [
    [kind for kind, count in module.KINDS.items() for _ in range(count)]
    for module in (control, elementwise, indexing, layout, products, quantized, reductions, windows)
]
