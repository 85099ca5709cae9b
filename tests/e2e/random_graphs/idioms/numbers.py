"""Integers that a graph computes from its sizes. A number is an `int` or a `Traced`."""

import dataclasses
import operator

from ..graph import Value, require
from ..sizes import Dynamic, derive, hide, is_static, least
from ..types import BOOL, F32, I64


@dataclasses.dataclass(frozen=True)
class Traced:
    scalar: Value
    known: Dynamic | int
    """What it holds in each run."""


def known(number):
    return number.known if isinstance(number, Traced) else number


def scalar(g, number, dtype=I64):
    if not isinstance(number, Traced):
        return g.constant(dtype(number))
    return number.scalar if number.scalar.dtype is dtype else g.cast(number.scalar, dtype)


def size(g, x, axis):
    if is_static(x.shape[axis]) and g.chance(0.7):
        return x.shape[axis]
    return Traced(g.exporter.size(x, axis), x.shape[axis])


def sizes(g, x):
    return [size(g, x, axis) for axis in range(x.rank)]


_ARITHMETIC = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": lambda a, b: int(a / b),
    "Mod": operator.mod,
    "Min": min,
    "Max": max,
    "Neg": operator.neg,
    "Abs": abs,
}
COMPARISONS = {
    "Equal": operator.eq,
    "Less": operator.lt,
    "Greater": operator.gt,
    "LessOrEqual": operator.le,
    "GreaterOrEqual": operator.ge,
}
_LOGIC = {"And": operator.and_, "Or": operator.or_, "Xor": operator.xor, "Not": operator.not_}
_MEANINGS = _ARITHMETIC | COMPARISONS | _LOGIC


def compute(g, op, *numbers):
    """A truth is known as 0 or 1."""
    result = derive(lambda *values: int(_MEANINGS[op](*values)), *map(known, numbers))
    if not any(isinstance(number, Traced) for number in numbers):
        return result
    dtype = BOOL if op in _LOGIC else g.exporter.size_type
    operands = [scalar(g, number, dtype) for number in numbers]
    return Traced(g.emit(op, operands, dtype=BOOL if op in COMPARISONS else dtype), result)


def divide_up(g, n, divisor):
    if not isinstance(n, Traced) or g.chance(0.7):
        return compute(g, "Div", compute(g, "Add", n, divisor - 1), divisor)
    ratio = g.emit("Div", [scalar(g, n, F32), scalar(g, divisor, F32)])
    whole = g.cast(g.emit("Ceil", [ratio]), g.exporter.size_type)
    return Traced(whole, (n.known + divisor - 1) // divisor)


def any_size(g):
    """A size of an earlier value."""
    x = g.pick(g.values)
    return size(g, x, g.axis(x))


def given(g, number):
    """The same number, but as an input."""
    return Traced(g.sizes_from_data(known(number)), hide(known(number), g.runs))


def formula(g, n):
    """A number that someone might compute from the size `n`."""
    k = g.number(1, 4)
    match g.number(0, 12):
        case 0 | 1:
            result = compute(g, "Sub", n, g.pick((1, k)))
        case 2:
            result = compute(g, "Div", n, g.pick((2, k)))
        case 3:
            result = divide_up(g, n, g.pick((2, k)))
        case 4 | 5:
            result = compute(g, g.pick(("Min", "Min", "Max")), n, g.pick((1, k)))
        case 6:
            result = compute(g, g.pick(("Min", "Max", "Sub", "Add")), n, any_size(g))
        case 7:
            result = compute(g, "Sub", n, compute(g, "Mod", n, k + 1))
        case 8:
            result = compute(g, g.pick(("Mod", "Add", "Mul")), n, k)
        case 9:
            result = compute(g, "Abs", compute(g, "Sub", k, n))
        case 10:
            result = choose(g, condition(g, n), n, k)
        case 11:
            result = compute(g, "Add", n, condition(g, n))
        case _:
            result = any_size(g)
    return formula(g, result) if g.chance(0.2) else result


def count(g, n):
    """A formula that is never negative."""
    result = formula(g, n)
    return result if least(known(result)) >= 0 else compute(g, "Max", result, 0)


def condition(g, n):
    """A test that someone might make of the size `n`."""
    require(isinstance(n, Traced))
    tested = formula(g, n) if g.chance(0.35) else n
    require(isinstance(tested, Traced))
    if g.chance(0.1):
        result = Traced(scalar(g, tested, BOOL), derive(lambda n: int(n != 0), tested.known))
    else:
        other = any_size(g) if g.chance(0.25) else g.pick((0, 1, 1, 1, 2, 3, 4))
        result = compute(g, g.pick(("Equal", *COMPARISONS)), tested, other)
    if g.chance(0.2):
        result = compute(g, g.pick(("And", "Or", "Xor")), result, condition(g, any_size(g)))
    return compute(g, "Not", result) if g.chance(0.2) else result


def either(truth, a, b):
    """The size that is `a` in the runs where the size `truth` is not 0, and `b` in the others."""
    return a if a == b else derive(lambda t, a, b: a if t else b, truth, a, b)


def choose(g, truth, a, b):
    chosen = g.emit("Where", [truth.scalar, scalar(g, a), scalar(g, b)], dtype=I64)
    return Traced(chosen, either(truth.known, known(a), known(b)))
