"""The error bounds and conversions that docs/accuracy.md states."""

import platform

import ml_dtypes
import numpy as np
import pytest
import scipy.special
from onnx import TensorProto, helper
from support import make_model, parse_model

ULP_BOUNDS = {
    "Exp": (np.exp, 1.5),
    "Tanh": (np.tanh, 7),
    "Erf": (scipy.special.erf, 8),
    "Log": (np.log, 0.51),
    "Sin": (np.sin, 0.6),
    "Cos": (np.cos, 0.6),
    "Tan": (np.tan, 1.5),
    "Sinh": (np.sinh, 0.51),
    "Cosh": (np.cosh, 0.51),
    "Asin": (np.arcsin, 0.51),
    "Acos": (np.arccos, 0.51),
    "Atan": (np.arctan, 0.51),
    "Asinh": (np.arcsinh, 0.51),
    "Acosh": (np.arccosh, 0.51),
    "Atanh": (np.arctanh, 0.51),
}
SPECIAL = np.float32([0, 1, 0.5, 2, 3, np.inf, np.nan, 1e-45, 1e-38, 3.4e38, 88.72, 103.9])
SPECIAL = np.concatenate([SPECIAL, -SPECIAL])
# The oldest x86 CPUs have no FMA, no rounding instruction and no conversion of f16.
CPUS = [(), ("--cpu", "x86-64")] if platform.machine() == "x86_64" else [()]
on_each_cpu = pytest.mark.parametrize(
    "flags", CPUS, ids=lambda flags: flags[-1] if flags else "host"
)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def sweep():
    """Floats from every binade of both signs, with the special ones."""
    bits = np.arange(0, 2**32, 4099, dtype=np.int64).astype(np.uint32)
    return np.concatenate([bits.view(np.float32), SPECIAL])


def assert_within(actual, exact, bound, name):
    rounded = exact.astype(np.float32)
    special = ~np.isfinite(rounded) | (exact == 0)
    np.testing.assert_array_equal(actual[special], rounded[special], err_msg=name)
    np.testing.assert_array_equal(np.signbit(actual[exact == 0]), np.signbit(exact[exact == 0]))
    ulp = np.ldexp(1.0, np.maximum(np.frexp(exact[~special])[1] - 24, -149))
    assert (abs(actual[~special] - exact[~special]) / ulp).max() <= bound, name


@on_each_cpu
def test_functions_keep_their_bounds(compile_model, flags):
    nodes = [helper.make_node(op, ["x"], [op]) for op in ULP_BOUNDS]
    model = compile_model(make_model(nodes, {"x": ("f", ["n"])}, list(ULP_BOUNDS)), *flags)
    x = sweep()
    for actual, (op, (function, bound)) in zip(model.run(x=x), ULP_BOUNDS.items(), strict=True):
        assert_within(actual, function(x.astype(np.float64)), bound, op)


def test_saturating_functions_reach_one_and_stay_there(compile_model):
    model = compile_model("g (float[n] x) => (float[n] t, float[n] e) { t = Tanh(x) e = Erf(x) }")
    x = sweep()
    for y in model.run(x=x):
        assert not (abs(y) > 1).any()
        np.testing.assert_array_equal(y[abs(x) > 9], np.sign(x[abs(x) > 9]))


def test_logarithms_of_powers_of_two_are_correctly_rounded(compile_model):
    x = np.ldexp(np.float32(1), np.arange(-149, 128))
    model = compile_model("g (float[n] x) => (float[n] y) { y = Log(x) }")
    model.check(x=x, expected=[np.log(x.astype(np.float64)).astype("f")], rtol=0, atol=0)


@on_each_cpu
def test_power(compile_model, flags):
    model = compile_model("g (float[n] x, float[n] y) => (float[n] z) { z = Pow(x, y) }", *flags)
    generator = np.random.default_rng(0)
    grid = np.meshgrid(SPECIAL, SPECIAL)
    x = np.concatenate([grid[0].ravel(), np.exp(generator.normal(0, 3, 100_000)).astype("f")])
    y = np.concatenate([grid[1].ravel(), generator.normal(0, 10, 100_000).astype("f")])
    assert_within(model.run(x=x, y=y)[0], np.power(x.astype(np.float64), y), 0.51, "Pow")


def test_small_constant_powers(compile_model):
    exponents = {f"e{i}": np.float32(e) for i, e in enumerate([0, 1, 2, 3, 4, -1, -2, 0.5, -0.5])}
    nodes = [helper.make_node("Pow", ["x", name], [f"x_{name}"]) for name in exponents]
    outputs = [node.output[0] for node in nodes]
    x = sweep()[::7]
    x = np.concatenate([x, SPECIAL])
    model = compile_model(make_model(nodes, {"x": ("f", ["n"])}, outputs, exponents))
    for actual, exponent in zip(model.run(x=x), exponents.values(), strict=True):
        exact = np.power(x.astype(np.float64), np.full(x.shape, exponent))
        assert_within(actual, exact, 3, f"exponent {exponent}")


@on_each_cpu
@pytest.mark.parametrize("half", [np.float16, ml_dtypes.bfloat16])
def test_halves_round_once_to_nearest_even(compile_model, half, flags):
    element = helper.np_dtype_to_tensor_dtype(np.dtype(half))
    nodes = [
        helper.make_node("Cast", ["single"], ["a"], to=element),
        helper.make_node("Cast", ["double"], ["b"], to=element),
        helper.make_node("Cast", ["half"], ["c"], to=TensorProto.FLOAT),
    ]
    inputs = {"single": ("f", ["n"]), "double": ("d", ["m"]), "half": (half, ["k"])}
    model = compile_model(make_model(nodes, inputs, ["a", "b", "c"]), *flags)
    every = np.arange(2**16, dtype=np.uint16).view(half)
    ladder = every[: np.isinf(every).argmax()]
    ties = (ladder[:-1].astype("d") + ladder[1:].astype("d")) / 2
    single = np.concatenate([sweep(), ties.astype("f")])
    double = np.concatenate([np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
    expected = [single.astype(half), np.concatenate([ladder[:-1], ladder[1:]]), every.astype("f")]
    actual = model.run(single=single, double=double, half=every)
    for got, want in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(got.astype("d"), want.astype("d"))


FOLDED = """g () => () {
    h = Cast<to = 10>(x)
    scaled = Mul(x, x)
    rounded = Round(scaled)
    q = Cast<to = 6>(rounded)
    m = MatMul(x, y)
    s = Softmax(y)
    yt = Transpose(y)
    less = Less(x, yt)
    c = Where(less, x, yt)
}"""


def test_folding_gives_what_running_gives(compile_model):
    generator = np.random.default_rng(0)
    values = {
        "x": generator.normal(0, 30, (37, 45)).astype("f"),
        "y": generator.normal(0, 1, (45, 37)).astype("f"),
    }
    nodes = parse_model(FOLDED).graph.node
    outputs = ["h", "q", "m", "s", "c"]
    ran = compile_model(make_model(nodes, values, outputs)).run(values)
    folded = compile_model(make_model(nodes, {}, outputs, values))
    folded.check(expected=ran, rtol=1e-5, atol=1e-4)
