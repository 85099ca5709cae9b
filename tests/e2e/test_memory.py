"""Buffers that alias, outlive an iteration, or are too large to exist."""

from itertools import pairwise

import numpy as np
import pytest
from support import SIZES, parse_model, random


def test_results_that_are_inputs_constants_or_repeats(compile_model):
    model = compile_model("""g (float[n, 2] x) => (float[n, 2] a, float[n, 2] b, float[k] c,
                                                  float[n, 2] d, float[2] e) {
        a = Relu(x)
        b = Identity(a)
        flat = Constant<value_ints = [-1]>()
        c = Reshape(a, flat)
        d = Identity(x)
        e = Constant<value_floats = [1.0, 2.0]>()
    }""")
    for n in SIZES:
        x = random((n, 2))
        y = np.maximum(x, 0)
        model.check(x=x, expected=[y, y, y.ravel(), x, np.float32([1, 2])])


def test_carries_that_swap_repeat_and_grow(compile_model):
    model = compile_model("""g (float[n] x, int64 trips) => (float[n] a, float[n] b, float[n] c,
                                                            float[m] d) {
        minus = Neg(x)
        go = Constant<value = bool {1}>()
        a, b, c, d = Loop(trips, go, x, minus, x, x) <body = step (
                int64 i, bool on, float[n] p, float[n] q, float[n] r, float[?] log)
                => (bool again, float[n] p2, float[n] q2, float[n] r2, float[?] log2) {
            again = Identity(on)
            first = Constant<value_ints = [0]>()
            head = Gather(r, first)
            patched = ScatterElements(q, first, head)
            sum = Add(patched, p)
            p2 = Identity(r)
            q2 = Identity(sum)
            r2 = Identity(sum)
            log2 = Concat<axis = 0>(log, r)
        }>
    }""")
    for trips in (0, 1, 2, 9):
        x = random(19)
        before = x.copy()
        model.check(x=x, trips=np.array(trips))
        np.testing.assert_array_equal(x, before)


def test_temporaries_that_data_sizes_share_their_room(compile_model):
    widths = [16 << layer for layer in range(6)]
    weights = {f"w{i}": random(pair, seed=i) / 16 for i, pair in enumerate(pairwise(widths))}
    layers = "".join(f"p{i} = MatMul(h{i}, w{i}) h{i + 1} = Tanh(p{i}) " for i in range(5))
    text = f"""g (float[n, 16] x, bool[n] keep) => (y) {{
        h0 = Compress<axis = 0>(x, keep)
        {layers}
        y = MatMul(h5, last)
    }}"""
    model = compile_model(parse_model(text, weights | {"last": random((512, 16)) / 16}))
    for n in (*SIZES, 1000):
        model.check(x=random((n, 16)), keep=np.arange(n) % 3 > 0)


def test_a_size_that_overflows_is_an_error(compile_model):
    model = compile_model("""g (int64[3] shape) => (float[a, b, c] y) {
        y = ConstantOfShape<value = float[1] {1}>(shape)
    }""")
    with pytest.raises(Exception, match=r"memory|large|overflow"):
        model.run(shape=np.int64([2**31, 2**31, 4]))
    model.check(shape=np.int64([2, 0, 3]))
