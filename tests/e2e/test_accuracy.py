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
    rounded = exact.astype(actual.dtype)
    info = np.finfo(actual.dtype)
    special = ~np.isfinite(rounded) | (exact == 0)
    np.testing.assert_array_equal(actual[special], rounded[special], err_msg=name)
    np.testing.assert_array_equal(np.signbit(actual[exact == 0]), np.signbit(exact[exact == 0]))
    exponents = np.maximum(np.frexp(exact[~special])[1] - 1, info.minexp)
    ulp = np.ldexp(exact.dtype.type(1), exponents - info.nmant)
    error = (abs(actual[~special] - exact[~special]) / ulp).max()
    assert error <= bound, name


@on_each_cpu
def test_functions_keep_their_bounds(compile_model, flags):
    nodes = [helper.make_node(op, ["x"], [op]) for op in ULP_BOUNDS]
    model = compile_model(make_model(nodes, {"x": ("f", ["n"])}, list(ULP_BOUNDS)), *flags)
    x = sweep()
    for actual, (op, (function, bound)) in zip(model.run(x=x), ULP_BOUNDS.items(), strict=True):
        assert_within(actual, function(x.astype(np.float64)), bound, op)


# NumPy's long double has 64 bits or more.
DOUBLE_BOUNDS = {
    **dict.fromkeys(["Exp", "Log", "Sin", "Cos"], 1),
    **dict.fromkeys(["Cosh", "Acos"], 1.5),
    **dict.fromkeys(["Sinh", "Asinh", "Acosh", "Atanh", "Asin", "Atan", "Tan", "Tanh"], 2.5),
    "Erf": 2,
}
SPECIAL_DOUBLES = np.concatenate(
    [sign * np.array([5e-324, 1e-308, 1.7e308, 709.7, 710.4, 745.1, 2**53]) for sign in (1, -1)]
    + [SPECIAL]
)


def sweep_doubles():
    """Every binade, more of the usual magnitudes, and the neighbours of 1 and of right angles."""
    generator = np.random.default_rng(0)
    count = 50_000
    anywhere = generator.integers(0, 2**64, count, np.uint64).view(np.float64)
    usual = [generator.uniform(-limit, limit, count) for limit in (1, 4, 40, 750, 2**20)]
    near_one = 1 + generator.normal(size=count) * 2.0 ** generator.integers(-52, 0, count)
    angles = generator.integers(1, 2**19, count) * (np.arctan(np.longdouble(1)) * 2)
    return np.concatenate([anywhere, *usual, near_one, angles.astype("d"), SPECIAL_DOUBLES])


def exact_erf(x):
    """By the series whose terms are all positive."""
    a = np.clip(x, -6.5, 6.5)
    term, total = a.copy(), a.copy()
    for n in range(1, 140):
        term *= 2 * a * a / (2 * n + 1)
        total += term
    return total * np.exp(-a * a) / np.sqrt(np.arctan(np.longdouble(1)))


@on_each_cpu
def test_functions_of_doubles_keep_their_bounds(compile_model, flags):
    nodes = [helper.make_node(op, ["x"], [op]) for op in DOUBLE_BOUNDS]
    model = compile_model(make_model(nodes, {"x": ("d", ["n"])}, list(DOUBLE_BOUNDS)), *flags)
    x = sweep_doubles()
    for actual, (op, bound) in zip(model.run(x=x), DOUBLE_BOUNDS.items(), strict=True):
        function = exact_erf if op == "Erf" else ULP_BOUNDS[op][0]
        assert_within(actual, function(x.astype(np.longdouble)), bound, op)


@on_each_cpu
def test_functions_of_doubles_that_onnx_lacks(compile_model, flags, tmp_path):
    bounds = {"exp2": 1, "log2": 0.51, "log10": 0.51, "log1p": 1, "expm1": 2}
    results, types = ", ".join(f"%{name}" for name in bounds), ", ".join(["T"] * len(bounds))
    maps = "\n".join(f"%{n} = linalg.map {{ math.{n} }} ins(%x : T) outs(%x : T)" for n in bounds)
    text = f"func.func @main(%x: T) -> ({types}) {{ {maps} return {results} : {types} }}"
    (path := tmp_path / "functions.mlir").write_text(text.replace("T", "tensor<?xf64>"))
    x = sweep_doubles()
    model = compile_model(path, *flags)
    for actual, (name, bound) in zip(model.run(input0=x), bounds.items(), strict=True):
        assert_within(actual, getattr(np, name)(x.astype(np.longdouble)), bound, name)


@on_each_cpu
def test_power_of_doubles(compile_model, flags):
    model = compile_model("g (double[n] x, double[n] y) => (double[n] z) { z = Pow(x, y) }", *flags)
    generator = np.random.default_rng(0)
    grid = np.meshgrid(SPECIAL_DOUBLES, SPECIAL_DOUBLES)
    bases = np.concatenate([generator.uniform(0.5, 2, 100_000), abs(sweep_doubles()[::4])])
    exponents = generator.uniform(-750, 710, bases.shape) / np.log(bases)
    x, y = np.concatenate([grid[0].ravel(), bases]), np.concatenate([grid[1].ravel(), exponents])
    assert_within(model.run(x=x, y=y)[0], np.power(x.astype(np.longdouble), y), 1.5, "Pow")

    whole = [(b, e) for b in range(-300, 300) for e in range(54) if abs(b**e) < 2**53]
    x, y = np.array(whole, "d").T.copy()
    np.testing.assert_array_equal(model.run(x=x, y=y)[0], [b**e for b, e in whole])


@on_each_cpu
@pytest.mark.parametrize("dtype", ["f", "d"])
def test_remainders_of_floats_are_exact(compile_model, flags, dtype):
    generator = np.random.default_rng(0)
    y = (generator.normal(size=20_000) * 2.0 ** generator.integers(-140, 40, 20_000)).astype(dtype)
    multiples = y * np.floor(2 ** generator.uniform(0, 26, y.shape)).astype(dtype)
    grid = np.meshgrid(SPECIAL.astype(dtype), SPECIAL.astype(dtype))
    x = np.concatenate([multiples, np.nextafter(multiples, 0), y[::-1], grid[0].ravel()])
    inputs = {"x": x, "y": np.concatenate([y, y, y, grid[1].ravel()])}
    nodes = [helper.make_node("Mod", ["x", "y"], ["z"], fmod=1)]
    actual = compile_model(make_model(nodes, inputs, ["z"]), *flags).run(inputs)[0]
    assert_within(actual, np.fmod(*inputs.values()).astype(np.longdouble), 0, "Mod")


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.uint16, np.int32, np.uint32, np.int64])
def test_quotients_of_integers_are_exact(compile_model, dtype):
    generator, limits = np.random.default_rng(0), np.iinfo(dtype)
    x, y = generator.integers(limits.min, limits.max, (2, 5000), dtype, endpoint=True)
    y >>= generator.integers(0, limits.bits, 5000, dtype)
    x[:2000], y[y == 0] = np.resize(np.array([limits.min, limits.max], dtype), 2000), 1
    x[4000:] &= min(limits.max, 2**31 - 1)
    y[4000:] = np.maximum(x[4000:][::-1] >> generator.integers(0, 7, 1000, dtype), 1)
    nodes = [helper.make_node(op, ["x", "y"], [op]) for op in ("Div", "Mod")]
    model = compile_model(make_model(nodes, {"x": x, "y": y}, ["Div", "Mod"]))
    model.check(x=x, y=y, expected=[(x - np.fmod(x, y)) // y, x % y])


def test_softplus_and_mish_keep_their_digits(compile_model):
    model = compile_model("g (float[n] x) => (float[n] s, float[n] m) { s=Softplus(x) m=Mish(x) }")
    x = sweep()
    softplus = np.logaddexp(0, x.astype("d"))
    actual = model.run(x=x)
    assert_within(actual[0], softplus, 4, "Softplus")
    normal = ~(x < -87)  # Below, exp(x) is subnormal.
    assert_within(actual[1][normal], (x * np.tanh(softplus))[normal], 6, "Mish")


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
