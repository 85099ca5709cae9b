"""Each kind of loop gives NumPy's result, and is raised or stays as the manual says."""

import numpy as np
import pytest
from support import random, tensorc
from tracing import evaluate, trace

from tensorc import InputError

F32 = np.float32
CASES = {}


def case(*, stays=None, n=(0, 1, 7), **inputs):
    """An input is a shape, which may hold "n"; an array; or a function of n that gives one."""

    def register(function):
        CASES[function.__name__] = (function, stays, n, inputs)
        return function

    return register


def make_inputs(specs, n):
    def make(seed, spec):
        if isinstance(spec, list):
            return random([n if size == "n" else size for size in spec], seed=seed)
        return np.asarray(spec(n) if callable(spec) else spec)

    return {name: make(seed, spec) for seed, (name, spec) in enumerate(specs.items())}


def declare(specs):
    arrays = make_inputs(specs, 1)
    return {name: (F32, x) if isinstance(x, list) else arrays[name] for name, x in specs.items()}


def count(n):
    return np.int64(n)


@case(x=["n", 5], w=[5, 3], n=(1, 7, 67))
def scan_output(m, x, w):
    return m.collect(m.size(x), lambda i: m.apply("Tanh", x[i] @ w))


@case(x=["n", 5], c=[5], n=(1, 7))
def sequence(m, x, c):
    return m.collect_in_sequence(m.size(x), lambda i: x[i] * c)


@case(x=[20, 3], y=[30, 3], k=count)
def strided(m, x, y, k):
    return m.loop(k, lambda i, y: m.put(y, 4 * i + 1, x[2 * i + 3]), y)


@case(x=["n", 3])
def reversed_rows(m, x):
    return m.loop(m.size(x), lambda i, y: m.put(y, i, x[m.size(x) - 1 - i]), x)


@case(x=["n", 3])
def counted_from_the_end(m, x):
    return m.loop(m.size(x), lambda i, y: m.put(y, -1 - i, x[i]), x)


@case(x=[5, 20, 6], y=[5, 20, 6], n=[1])
def backward_windows(m, x, y):
    def body(trip, y):
        i = 1 + 2 * trip
        return m.put(y, np.s_[2:4, 19 - 2 * i, 1:6], m.apply("Cos", x[0:2, 19 - 3 * i, 0:5]))

    return m.loop(3, body, y)


@case(x=[20], y=[20], k=count, p=lambda n: np.int64(n - 4), q=np.int64(-3))
def copy_with_offsets_of_either_sign(m, x, y, k, p, q):
    return m.loop(k, lambda i, y: m.put(y, i + p, x[i + q]), y)


@case(x=[20], y=[20], k=count, a=lambda n: np.int64(n % 3 - 1))
def step_from_an_input(m, x, y, k, a):
    return m.loop(k, lambda i, y: m.put(y, a * i + 9, x[a * i + 8]), y)


@case(y=[4, 9], k=count)
def fill_columns(m, y, k):
    return m.loop(k, lambda i, y: m.put(y, np.s_[:, i], 2.5), y)


@case(x=[7, 14], y=[7, 7], k=count)
def diagonals(m, x, y, k):
    return m.loop(k, lambda i, y: m.put(y, (i, i), m.apply("Cos", x[i, 2 * i])), y)


@case(x=[50, 2], y=[7, 2], k=count)
def constant_table(m, x, y, k):
    table = m.constant(np.arange(20, 0, -3))
    return m.loop(k, lambda i, y: m.put(y, i, x[2 * table[i] + 1]), y)


@case(x=[10, 3], y=[7, 3], p=np.array([3, -1, 0, 3, 9, -10, 4]), k=count)
def gather_by_data(m, x, y, p, k):
    return m.loop(k, lambda i, y: m.put(y, i, x[p[i]]), y)


@case(x=["n", 3])
def trip_as_data(m, x):
    return m.loop(m.size(x), lambda i, y: m.put(y, i, x[i] * m.real(i)), x)


@case(x=[30], y=[7], c=[], k=count)
def invariant_and_second_counter(m, x, y, c, k):
    return m.loop(k, lambda i, y, c, j: (m.put(y, i, x[j] * c), c, j + 4), y, c, 2)


@case(x=[30], y=[30], k=count)
def trips_from_carried_test(m, x, y, k):
    return m.repeat_while(lambda j, y: j < k, lambda j, y: (j + 3, m.put(y, j, x[j + 1])), 0, y)


@case(x=[30], y=[30], k=count)
def counting_down_without_limit(m, x, y, k):
    def body(j, y):
        return j - 2, m.put(y, j, x[j])

    return m.repeat_while(lambda j, y: j > 0, body, k, y, limit=np.iinfo(np.int64).max)


@case(
    x=[30],
    k=lambda n: np.int64([np.iinfo(np.int64).min, np.iinfo(np.int64).max, 2][n % 3]),
    n=(0, 1, 2),
)
def limit_before_extreme_bound(m, x, k):
    return m.repeat_while(
        lambda j, s: j < k, lambda j, s: (j + 1, s + x[j]), -5, 0.5 * x[0], limit=9
    )


@case(x=["n", 5], s=[5])
def reductions(m, x, s):
    def body(i, total, rest, product, least, most, every, some):
        row = x[i]
        return (
            *(total + m.apply("Cos", row), rest - row, row * product),
            *(m.apply("Min", least, row), m.apply("Max", row, most)),
            *(m.apply("And", every, row > -1.0), m.apply("Or", some, row > 1.0)),
        )

    return m.loop(m.size(x), body, s, s, s, s, s, s < 9.0, s > 9.0)


@case(s=[3], c=[3], k=count)
def sum_of_an_invariant(m, s, c, k):
    return m.loop(k, lambda i, s, squares: (s + c, squares + i * i), s, 0)


@case(x=["n", 3], s=[3])
def running_sums(m, x, s):
    def body(i, s, before, after):
        return (total := s + x[i]), m.put(before, i, s), m.put(after, i, total)

    return m.loop(m.size(x), body, s, x, x)


@case(y=["n", 3])
def update_in_place(m, y):
    return m.loop(m.size(y), lambda i, y: m.put(y, i, m.apply("Cos", y[i])), y)


@case(a=["n", 3, 5], b=["n", 5, 17], n=(1, 7))
def products(m, a, b):
    return m.collect(m.size(a), lambda i: a[i] @ b[i])


@case(a=["n", 3, 5], b=["n", 5, 17], c=[3, 17])
def sum_of_products(m, a, b, c):
    return m.loop(m.size(a), lambda i, c: c + a[i] @ b[i], c)


@case(x=["n", 4, 5], w=[5, 2], y=[4, "n", 2])
def transposing_nest(m, x, w, y):
    def rows(p, y):
        return m.loop(4, lambda q, y: m.put(y, (q, p), x[p, q] @ w), y)

    return m.loop(m.size(x), rows, y)


@case(a=[7], b=[7], y=[7, 7], k=count, j=lambda n: np.int64(n // 2))
def outer_product_of_given_sizes(m, a, b, y, k, j):
    return m.loop(k, lambda p, y: m.loop(j, lambda q, y: m.put(y, (p, q), a[p] * b[q]), y), y)


@case(a=[3, "n"], b=["n", 4], c=[3, 4])
def scalar_matrix_product(m, a, b, c):
    def dot(i, j, c):
        return m.loop(m.size(b), lambda k, c: m.put(c, (i, j), c[i, j] + a[i, k] * b[k, j]), c)

    return m.loop(3, lambda i, c: m.loop(4, lambda j, c: dot(i, j, c), c), c)


@case(x=["n"])
def shifted_reads(m, x):
    return m.loop(m.size(x) - 2, lambda i, y: m.put(y, i, x[i] + x[i + 2]), x)


@case(x=[14, 3], n=[1])
def disjoint_windows(m, x):
    return m.collect(7, lambda i: m.apply("Cos", x[2 * i : 2 * i + 2]))


@case(x=["n"])
def sliding_windows(m, x):
    return m.loop(m.size(x) - 2, lambda i, y: m.put(y, i, m.sum(x[i : i + 3])), x)


@case(x=[4, 5], w=[5, 3], n=[1])
def unrolled(m, x, w):
    return m.stack([m.apply("Tanh", x[i] @ w) * float(i * i + 2) for i in range(4)])


@case(x=[3, "n", 5], w=[5, 2], n=(0, 7))
def unrolled_over_dynamic_rows(m, x, w):
    return m.stack([x[i] @ w for i in reversed(range(3))])


@case(x=[4, 3], y=[7, 3], k=count, j=lambda n: np.int64(2 if n else 10**12))
def index_that_only_a_trip_would_use(m, x, y, k, j):
    return m.loop(k, lambda i, y: m.put(y, i, m.apply("Cos", x[j]) + y[i]), y)


@case(x=["n", 3], h=[4], w=[4, 4], u=[3, 4], stays="its independent part was lifted out")
def recurrence(m, x, h, w, u):
    return m.loop(m.size(x), lambda i, h: m.apply("Tanh", h @ w + x[i] @ u), h)


@case(y=[9], k=count, stays="may read what another one writes")
def read_of_earlier_write(m, y, k):
    return m.loop(k, lambda i, y: m.put(y, i + 1, y[i] + y[i + 1]), y)


@case(x=[7, 3], y=[20], k=count)
def scatter_in_the_order_of_the_trips(m, x, y, k):
    return m.loop(k, lambda i, y: m.put(y, np.s_[2 * i : 2 * i + 3], x[i]), y)


@case(x=[7, 3], y=[20], n=[1], stays="writes may overlap")
def window_wider_than_stride(m, x, y):
    return m.loop(7, lambda i, y: m.put(y, np.s_[2 * i : 2 * i + 3], x[i]), y)


@case(x=[7], y=[3], k=count, stays="writes may overlap")
def same_place_each_trip(m, x, y, k):
    return m.loop(k, lambda i, y: m.put(y, 1, x[i]), y)


@case(x=[7], y=[5], p=np.array([3, -1, 0, 3, 4, -5, 3]), k=count, stays="writes may overlap")
def write_by_data(m, x, y, p, k):
    return m.loop(k, lambda i, y: m.put(y, p[i], x[i]), y)


@case(s=lambda n: F32(0.5 + 20 * n), stays="exit depends on data")
def exit_on_data(m, s):
    return m.repeat_while(lambda s: s < 100.0, lambda s: s * 1.5, s)


@case(x=["n"], stays="shapes change")
def growing_window(m, x):
    return m.loop(m.size(x), lambda i, y: m.put(y, i, m.sum(x[0:i])), x)


@case(x=["n"], stays="shapes change")
def window_cut_short_at_the_end(m, x):
    return m.loop(m.size(x), lambda i, y: m.put(y, i, m.sum(x[i : i + 3])), x)


@pytest.mark.parametrize("name", CASES)
def test_loop(name, compile_model):
    function, stays, sizes, specs = CASES[name]
    model = compile_model(trace(function, **declare(specs)), "--remarks")
    remarks = [line for line in model.messages.splitlines() if line.endswith("[raise]")]
    assert remarks
    if stays:
        assert all("the loop stays" in line and stays in line for line in remarks), remarks
    else:
        assert not any("the loop stays" in line for line in remarks), remarks
    for n in sizes:
        inputs = make_inputs(specs, n)
        model.check(inputs, expected=evaluate(function, **inputs))


def raised_text(model, *flags):
    return tensorc("compile", model.path, "--stop-after", "raise", "-o", "-", *flags).stdout


def test_sum_of_products_is_one_op_unless_raising_is_off(compile_model):
    model = compile_model(trace(sum_of_products, **declare(CASES["sum_of_products"][3])))
    text = raised_text(model)
    assert text.count("linalg.batch_reduce_matmul") == 1
    assert "scf." not in text
    assert "scf.for" in raised_text(model, "--no-raise")


def test_backward_windows_are_slices(compile_model):
    model = compile_model(trace(backward_windows, **declare(CASES["backward_windows"][3])))
    text = raised_text(model)
    assert [text.count(op) for op in ("scf.", "math.cos", "tensor.insert_slice")] == [0, 1, 1]


def test_nest_around_convolution_is_one_convolution(compile_model):
    def nest(m, x, w, y):
        def convolve(p, q, y):
            return m.put(y, (q, p), m.apply("Conv", x[p, q], w))

        return m.loop(2, lambda p, y: m.loop(3, lambda q, y: convolve(p, q, y), y), y)

    x, w, y = random((2, 3, 1, 2, 6, 6)), random((4, 2, 3, 3)), random((3, 2, 1, 4, 4, 4))
    model = compile_model(trace(nest, x=x, w=w, y=y))
    windows = np.lib.stride_tricks.sliding_window_view(x, (3, 3), axis=(-2, -1))
    model.check(x=x, w=w, y=y, expected=[np.einsum("pqnchwij,fcij->qpnfhw", windows, w)])
    text = raised_text(model)
    assert (text.count("linalg.conv_2d"), text.count("scf.")) == (1, 0)


def test_scan_op_is_raised(compile_model):
    model = compile_model(
        """g (float[3] s, float[3, n] x) => (float[3] total, float[n, 3] y) {
            total, y = Scan <num_scan_inputs = 1, scan_input_axes = [1],
                             scan_input_directions = [1], body = b (sum, row) => (next, out) {
                next = Add(sum, row)
                out = Cos(next)
            }> (s, x)
        }"""
    )
    assert "scf." not in raised_text(model)
    s, x = random(3), random((3, 9))
    sums = s + np.cumsum(x.T[::-1], axis=0)
    model.check(s=s, x=x, expected=[sums[-1], np.cos(sums)])


@pytest.mark.parametrize("name", ["strided", "gather_by_data", "step_from_an_input"])
def test_index_out_of_range_is_still_an_error(name, compile_model):
    function, _, _, specs = CASES[name]
    model = compile_model(trace(function, **declare(specs)))
    changes = {
        "strided": [{"k": count(9)}, {"k": count(2**63 - 1)}],
        "gather_by_data": [{"p": np.array([3, -1, 0, 10, 9, -10, 4])}],
        "step_from_an_input": [{"k": count(5), "a": count(2**62)}],
    }
    for change in changes[name]:
        with pytest.raises(InputError, match="out of range"):
            model.run(make_inputs(specs, 7) | change)


def test_large_temporaries_are_made_in_blocks(compile_model):
    def spread(m, x, wide, narrow):
        return m.collect(m.size(x), lambda i: m.apply("Tanh", x[i] @ wide) @ narrow)

    wide, narrow = random((2, 1 << 16)), random((1 << 16, 2), seed=1) / 256
    model = compile_model(trace(spread, x=(F32, ["n", 2]), wide=wide, narrow=narrow), "--remarks")
    assert "in blocks that keep to the memory budget" in model.messages
    for n in (1, 256, 300):
        inputs = {"x": random((n, 2)), "wide": wide, "narrow": narrow}
        model.check(inputs, expected=evaluate(spread, **inputs), atol=1e-4)


def test_each_trip_draws_its_own_random_numbers(compile_model):
    def draw(m, x):
        return m.collect(m.size(x), lambda i: x[i] + m.apply("RandomUniform", shape=[4]))

    x = np.zeros((9, 4), F32)
    model = compile_model(trace(draw, x=x), "--remarks")
    assert "draws its own random numbers" in model.messages
    assert len(np.unique(model.run(x=x)[0], axis=0)) == 9
