"""The sizes of axes. A graph's runs are chosen before its ops, so every size is known in each."""

import dataclasses
import math
import operator

RUNS = range(3)


def _lift(function):
    return lambda a, b: derive(function, a, b), lambda a, b: derive(function, b, a)


@dataclasses.dataclass(frozen=True)
class Dynamic:
    """A size that the compiler is not told. A static size is an `int`."""

    by_run: tuple

    __add__, __radd__ = _lift(operator.add)
    __sub__, __rsub__ = _lift(operator.sub)
    __mul__, __rmul__ = _lift(operator.mul)
    __floordiv__, __rfloordiv__ = _lift(operator.floordiv)

    @property
    def name(self):
        return "n" + "_".join(map(str, self.by_run))


def is_static(*sizes):
    return not any(isinstance(size, Dynamic) for size in sizes)


def runs_of(*sizes):
    """Static sizes are the same in every run, so one run stands for all."""
    return range(max((len(size.by_run) for size in sizes if not is_static(size)), default=1))


def at(size, run):
    return size if is_static(size) else size.by_run[run]


def shape_at(shape, run):
    return [at(size, run) for size in shape]


def derive(function, *sizes):
    if is_static(*sizes):
        return function(*sizes)
    return Dynamic(tuple(function(*shape_at(sizes, run)) for run in runs_of(*sizes)))


def hide(size, runs=RUNS):
    return Dynamic(tuple(at(size, run) for run in runs))


def least(*sizes):
    return min((at(size, run) for size in sizes for run in runs_of(size)), default=1)


def most_elements(shape):
    """An empty axis counts as 1, since a reduction over it has elements."""
    return max(math.prod(max(size, 1) for size in shape_at(shape, run)) for run in runs_of(*shape))
