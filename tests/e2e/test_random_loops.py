"""Seeded random loops give NumPy's results, with raising and without.

TENSORC_LOOP_SEEDS=FIRST:END tries others than the usual ones.
"""

import os
from random import Random

import numpy as np
import pytest
from support import random
from tracing import evaluate, trace

SEEDS = range(*map(int, os.environ.get("TENSORC_LOOP_SEEDS", "0:24").split(":")))
ROWS, COLUMNS = 24, 9
MOST_TRIPS = 4


class Program:
    """Loops that update a matrix `y` and a vector `s` from `x`. Any index is in range.

    Calling it draws the same choices each time, whatever `m` is and whichever trips run.
    """

    def __init__(self, seed):
        self.seed = seed

    def __call__(self, m, x, y, s, trips, shift):
        self.m, self.x, self.trips, self.shift = m, x, trips, shift
        return self.loop(Random(self.seed), [], y, s)

    def loop(self, choose, outer, y, s):
        count = choose.choice([0, 1, 3, 4, 4, self.trips, self.trips, self.trips, *outer])
        seeds = [choose.random() for _ in range(choose.randint(1, 2))]

        def body(i, y, s):
            for seed in seeds:
                y, s = self.statement(Random(seed), [*outer, i], y, s)
            return y, s

        if choose.random() < 0.7:
            return self.m.loop(count, body, y, s)
        first, step = choose.randint(-3, 3), choose.choice([1, 2, 3])
        slack = choose.randrange(step)
        _, _, y, s = self.m.repeat_while(
            lambda k, *_: k < first + step * count - slack,
            lambda k, i, y, s: (k + step, i + 1, *body(i, y, s)),
            *(first, 0, y, s),
        )
        return y, s

    def index(self, choose, variables, size, room=1):
        """Affine in the loops' variables. Some count from the end, on all trips or on a few."""
        while True:
            scales = [choose.choice([-3, -2, -1, 0, 1, 1, 1, 2, 3]) for _ in variables]
            if len(variables) > 1 and choose.random() < 0.6:
                scales[choose.randrange(len(scales))] = 0
            shifted = choose.random() < 0.2
            low = sum(min(0, scale) for scale in scales) * (MOST_TRIPS - 1) - shifted
            high = sum(max(0, scale) for scale in scales) * (MOST_TRIPS - 1) + shifted
            floor = -size if room == 1 and choose.random() < 0.25 else 0
            if floor - low <= size - room - high:
                break
        index = choose.randint(floor - low, size - room - high)
        for scale, variable in zip(scales, variables, strict=True):
            index = index + scale * variable
        return index + self.shift if shifted else index

    def statement(self, choose, variables, y, s):
        m, x = self.m, self.x

        def row(room=1):
            return self.index(choose, variables, ROWS, room)

        def column():
            return self.index(choose, variables, COLUMNS)

        match choose.randrange(12 if len(variables) < 2 else 9):
            case 0 | 1:
                return m.put(y, row(), m.apply("Cos", x[row()]) + x[row()]), s
            case 2:
                return m.put(y, (row(), column()), x[row(), column()] * m.real(variables[-1])), s
            case 3:
                return m.put(y, index := row(), y[index] * 0.5 + x[row()]), s
            case 4:
                return m.put(y, row(), y[row()] - x[row()]), s
            case 5:
                width = choose.randint(2, 3)
                to, start = row(width), row(width)
                return m.put(y, slice(to, to + width), x[start : start + width]), s
            case 6:
                return y, choose.choice([lambda a: s + a, lambda a: s - a, lambda a: a * s])(
                    x[row()]
                )
            case 7:
                s = m.apply("Max", s, x[row()]) if choose.random() < 0.5 else s + x[row()]
                return m.put(y, row(), s), s
            case 8:
                return y, m.apply("Tanh", s + x[row()] @ x[0:COLUMNS])
            case _:
                return self.loop(choose, variables, y, s)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_loop(seed, compile_model):
    program = Program(seed)
    arrays = {
        "x": random((ROWS, COLUMNS), seed=1),
        "y": random((ROWS, COLUMNS), seed=2),
        "s": random(COLUMNS, seed=3),
    }
    shape = (np.float32, ["rows" if seed % 2 else ROWS, COLUMNS])
    scalar = (np.int64, [])
    model = trace(program, x=shape, y=shape, s=arrays["s"], trips=scalar, shift=scalar)
    for compiled in (compile_model(model), compile_model(model, "--no-raise")):
        for trips, shift in [(-1, 0), (0, 1), (1, -1), (3, 0), (MOST_TRIPS, 1), (MOST_TRIPS, -1)]:
            inputs = arrays | {"trips": np.array(trips), "shift": np.array(shift)}
            compiled.check(inputs, expected=evaluate(program, **inputs))
