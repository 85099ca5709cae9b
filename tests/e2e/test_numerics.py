"""Sums keep their accuracy, outliers stay where they are, and products are rounded."""

import numpy as np
import pytest
from onnx.helper import make_node
from support import make_model, random

F32 = np.float32
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def level(shape, seed=0):
    """Nearly equal values, whose rounding errors in a running sum all have one sign."""
    values = np.full(shape, 0.1, F32)
    values.flat[seed::7] = 0.3
    return values


def named(shape, is_dynamic):
    return [f"d{axis}" for axis in range(len(shape))] if is_dynamic else list(shape)


static_and_dynamic = pytest.mark.parametrize("is_dynamic", [False, True], ids=["static", "dynamic"])


@static_and_dynamic
@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((1, 1100, 1301, 3), (0, 1, 2, 3)),
        ((1, 1100, 1301, 3), (1, 2)),
        ((2, 2_000_003), (1,)),
        ((100_003, 19), (0,)),
        ((300_001, 2, 3), (0, 2)),
    ],
)
def test_long_reductions(compile_model, shape, axes, is_dynamic):
    nodes = [
        make_node("ReduceMean", ["x", "axes"], ["mean"]),
        make_node("ReduceL2", ["x", "axes"], ["length"]),
    ]
    inputs = {"x": (F32, named(shape, is_dynamic))}
    model = compile_model(make_model(nodes, inputs, ["mean", "length"], {"axes": np.int64(axes)}))
    x = level(shape)
    wide = x.astype(np.float64)
    expected = [wide.mean(axes, keepdims=True), np.sqrt((wide**2).sum(axes, keepdims=True))]
    model.check(x=x, expected=[value.astype(F32) for value in expected], rtol=5e-6, atol=0)


def test_long_pools_and_norms(compile_model):
    nodes = [
        make_node("GlobalAveragePool", "x", ["all"]),
        make_node("AveragePool", "x", ["window"], kernel_shape=[600, 700], strides=[600, 700]),
        make_node("InstanceNormalization", ["x", "one", "zero"], ["normal"], epsilon=0.0),
        make_node("Flatten", "x", ["flat"]),
        make_node("Softmax", ["flat"], ["soft"]),
    ]
    given = {"one": np.ones(5, F32), "zero": np.zeros(5, F32)}
    outputs = ["all", "window", "normal", "soft"]
    model = compile_model(make_model(nodes, {"x": (F32, [1, 5, "h", "w"])}, outputs, given))
    x = level((1, 5, 600, 700))
    wide = x.astype(np.float64)
    mean = wide.mean((2, 3), keepdims=True)
    normal = (wide - mean) / wide.std((2, 3), keepdims=True)
    soft = np.exp(wide).reshape(1, -1) / np.exp(wide).sum()
    expected = [value.astype(F32) for value in (mean, mean, normal, soft)]
    model.check(x=x, expected=expected, rtol=2e-5, atol=0)


@pytest.mark.parametrize("rows", [1, 7])
@pytest.mark.parametrize("kind", ["dynamic", "static", "weights"])
def test_long_products(compile_model, kind, rows):
    depth = 200_003
    a, b = level((rows, depth)), level((depth, 19), seed=3)
    inputs = (
        {"a": (F32, ["m", "k"]), "b": (F32, ["k", 19])} if kind == "dynamic" else {"a": a, "b": b}
    )
    given = {"b": inputs.pop("b")} if kind == "weights" else {}
    nodes = [make_node("MatMul", "ab", "p"), make_node("Relu", "p", "y")]
    model = compile_model(make_model(nodes, inputs, None, given))
    feeds = {name: {"a": a, "b": b}[name] for name in inputs}
    expected = (a.astype(np.float64) @ b).astype(F32)
    model.check(feeds, expected=[expected], rtol=3e-5, atol=0)


def test_long_filter_with_a_bias(compile_model):
    x, w, bias = level((2, 40, 60, 53)), level((17, 40, 50, 50), seed=3), random(17)
    source = make_model(
        [make_node("Conv", "xwb", "y")], {"x": (F32, ["n", 40, "h", 53])}, None, {"w": w, "b": bias}
    )
    expected = convolve(x, w) + bias[:, None, None]
    compile_model(source).check(x=x, expected=[expected.astype(F32)], rtol=3e-5, atol=0)


def convolve(x, w, pad=0):
    """The direct sum, in f64."""
    padded = np.pad(x.astype(np.float64), [(0, 0), (0, 0), (pad, pad), (pad, pad)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, w.shape[2:], (2, 3))
    return np.einsum("nchwij,fcij->nfhw", windows, w.astype(np.float64))


def winograd_model(compile_model, w, sides, pad):
    nodes = [make_node("Conv", "xw", "y", pads=[pad] * 4)]
    source = make_model(nodes, {"x": (F32, ["n", w.shape[1], *sides])}, None, {"w": w})
    model = compile_model(source, "--remarks")
    assert "Winograd" in model.messages
    return model


@pytest.mark.parametrize(
    ("sides", "pad"), [(("h", "w"), 1), (("h", "w"), 0), ((7, 9), 1), ((13, 14), 2)]
)
def test_winograd_keeps_an_outlier_to_its_windows(compile_model, sides, pad):
    w = random((19, 16, 3, 3), seed=1) / 12
    w[3, :, 0, 0] = 0
    model = winograd_model(compile_model, w, sides, pad)
    height, width = (13, 15) if sides[0] == "h" else sides
    pixels = np.arange(height * width)
    for outlier in (np.nan, np.inf, -np.inf, -9999, 1e6, -3.4e38):
        # Each image has the outlier in another pixel.
        x = random((len(pixels), 16, height, width))
        x[pixels, pixels % 16, pixels // width, pixels % width] = outlier
        model.check(x=x, expected=[convolve(x, w, pad).astype(F32)], atol=2e-5)


def test_winograd_keeps_a_region_of_no_data_to_its_windows(compile_model):
    w = abs(random((16, 16, 3, 3), seed=1)) / 200
    model = winograd_model(compile_model, w, ("h", "w"), 1)
    for filling in (-1e9, -3.4e38):
        x = np.zeros((18, 16, 17, 18), F32)
        for image, values in enumerate(x):
            values[:, image // 2 :, image:] = filling
        model.check(x=x, expected=[convolve(x, w, 1).astype(F32)], atol=0)


@pytest.mark.parametrize("sides", [(7, 7), (14, 14)])
@pytest.mark.parametrize("channels", [16, 64, 512, 2048])
def test_winograd_keeps_its_error_bound(compile_model, channels, sides):
    """Of the filters, four are level and four positive, so that rounding errors do not cancel."""
    w = random((16, channels, 3, 3), seed=1)
    w[:4], w[4:8] = F32([0.1, 1 / 9, 0.7, 1 / 3])[:, None, None, None], abs(w[4:8])
    model = winograd_model(compile_model, w, sides, 1)
    generator = np.random.default_rng(0)
    x = generator.choice(F32([0.1] * 9 + [3.1]), (8, 1, *sides)).repeat(channels, 1)
    x[4:] *= generator.choice(F32([-1, 1]), x[4:].shape)
    largest = np.pad(abs(x).max(1), [(0, 0), (1, 1), (1, 1)])
    in_window = np.lib.stride_tricks.sliding_window_view(largest, (3, 3), (1, 2)).max((3, 4))
    scale = in_window[:, None] * abs(w).sum((1, 2, 3))[:, None, None]
    error = abs(model.run(x=x)[0] - convolve(x, w, 1)) / scale
    assert error.max() < 1e-6 * max(channels, 32)


def convolve_signal(x, w, dilation, pads):
    padded = np.pad(x.astype(np.float64), [(0, 0), (0, 0), pads])
    reach = (w.shape[2] - 1) * dilation + 1
    windows = np.lib.stride_tricks.sliding_window_view(padded, reach, 2)[..., ::dilation]
    return np.einsum("nclt,fct->nfl", windows, w.astype(np.float64))


@pytest.mark.parametrize(
    ("taps", "dilation", "pads"),
    [
        (2, 1, (1, 1)),
        (3, 1, (0, 0)),
        (3, 9, (18, 0)),
        (5, 2, (4, 4)),
        (7, 3, (9, 9)),
        (11, 5, (25, 25)),
        (12, 1, (0, 11)),
    ],
)
def test_winograd_along_one_axis_keeps_its_error_bound(compile_model, taps, dilation, pads):
    w = random((40, 32, taps), seed=1)
    w[:4], w[4:8] = F32([0.1, 1 / 9, 0.7, 1 / 3])[:, None, None], abs(w[4:8])
    nodes = [make_node("Conv", "xw", "y", pads=pads, dilations=[dilation])]
    source = make_model(nodes, {"x": (F32, ["n", 32, "t"])}, None, {"w": w})
    model = compile_model(source, "--remarks")
    assert "Winograd along one axis" in model.messages
    generator = np.random.default_rng(0)
    for length in (3, 37, 333, 1000):
        x = generator.choice(F32([0.1] * 9 + [1.59]), (8, 1, length)).repeat(32, 1)
        x[4:] *= generator.choice(F32([-1, 1]), x[4:].shape)
        x[:3, 5, length // 2] = -1e9, 9999, 200
        # This is at most the taps times the largest magnitude in each window.
        window = convolve_signal(
            abs(x).max(1, keepdims=True), np.ones((1, 1, taps)), dilation, pads
        )
        scale = window / taps * abs(w).sum((1, 2))[:, None]
        error = abs(model.run(x=x)[0] - convolve_signal(x, w, dilation, pads)) / scale
        assert error.max() < 1e-6 * 32
    x[:3, 5, 500] = np.nan, np.inf, -np.inf
    model.check(x=x, expected=[convolve_signal(x, w, dilation, pads).astype(F32)], atol=1e-3)


@pytest.mark.parametrize(
    ("kernel", "stride", "filters"), [(5, 2, 16), (5, 2, 5), (5, 2, 3), (7, 3, 2)]
)
def test_a_transposed_convolution_keeps_no_data_to_its_taps(compile_model, kernel, stride, filters):
    nodes = [make_node("ConvTranspose", "xw", "y", strides=[stride] * 2, pads=[2] * 4)]
    w = abs(random((16, filters, kernel, kernel), seed=1)) / 10
    model = compile_model(make_model(nodes, {"x": (F32, [8, 16, 16, 16])}, None, {"w": w}))
    x = random((8, 16, 16, 16))
    for image, edge in enumerate(range(4, 8)):
        x[image, ..., edge:] = x[image + 4, ..., :edge] = -1e9
    model.check(x=x)


@pytest.mark.parametrize("flags", [(), ("--strict-math",)])
def test_equal_products_cancel(compile_model, flags):
    model = compile_model(
        """g (float[m, n] a, float[m, n] b, float[m, n] square) => (d, e, f, g)
            <int64[1] last = {1}> {
            aa = Mul(a, a)
            bb = Mul(b, b)
            d = Sub(aa, bb)
            cube = Mul(square, a)
            minus = Neg(b)
            other = Mul(square, minus)
            e = Add(cube, other)
            ab = Mul(a, b)
            rest = Sub(ab, square)
            f = ReduceL1(rest, last)
            g = ReduceSum(d, last)
        }""",
        *flags,
    )
    a = random((5, 67))
    for result in model.run(a=a, b=a, square=a * a):
        assert not result.any()


def test_equal_products_cancel_in_a_sum_of_another_node(compile_model):
    model = compile_model(
        """g (float[m, 1, 2] u, float[1, n, 2] v, float[m, 1, 2] w) => (all, own)
            <int64[1] last = {2}> {
            pairs = Mul(u, v)
            all = ReduceSum<keepdims = 0>(pairs, last)
            products = Mul(u, w)
            own = ReduceSum(products, last)
        }"""
    )
    u = random((37, 1, 2))
    turned = u[..., ::-1] * F32([1, -1])
    crosses, own = model.run(u=u, v=turned.reshape(1, 37, 2), w=turned)
    assert not crosses.diagonal().any()
    assert not own.any()
