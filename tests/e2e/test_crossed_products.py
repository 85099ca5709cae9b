"""Products that cross pairs on Zen are as accurate as the usual ones, whatever their operands."""

import numpy as np
import pytest
from onnx.helper import make_node
from support import make_model, on_x86, random, save_model, tensorc

pytestmark = on_x86

F32 = np.float32
ROWS, DEPTH, COLUMNS = 53, 385, 270
BOUND = 1e-5
"""Of an output's error, over the sum of the magnitudes of its terms. The usual sum reaches 3e-6."""


@pytest.fixture
def compile_crossed(compile_model, tmp_path):
    """Any x86 CPU runs the tiles that were made for Zen 4."""

    def compile_one(model):
        path, text = save_model(model, tmp_path / "crossed"), tmp_path / "crossed.mlir"
        tensorc("compile", path, "--cpu", "znver4", "--stop-after", "tile", "-o", text)
        assert "avx512-f32-cross" in text.read_text()
        compiled = compile_model(text, "--cpu", "native")
        compiled.path = path
        return compiled

    return compile_one


def matmul(w):
    return make_model([make_node("MatMul", "xw", "y")], {"x": (F32, ["m", len(w)])}, None, {"w": w})


def powers(shape, reach, seed):
    return (2.0 ** np.random.default_rng(seed).uniform(-reach, reach, shape)).astype(F32)


def kept(shape, share, seed):
    return np.random.default_rng(seed).random(shape) < share


def weights():
    w = random((DEPTH, COLUMNS), seed=1)
    k, n = np.indices(w.shape)
    return {
        "normal": w,
        "positive": abs(w),
        "level": 1 + w / 100,
        "heavy tails": w * powers(w.shape, 3, 2),
        "scaled rows": w * powers((DEPTH, 1), 20, 3),
        "scaled columns": w * powers(COLUMNS, 30, 4),
        "dead rows and columns": w * kept((DEPTH, 1), 0.7, 5) * kept(COLUMNS, 0.7, 6),
        "few zeros": w * kept(w.shape, 0.999, 7),
        "pruned": w * kept(w.shape, 0.5, 8),
        "triangular": np.tril(w),
        "faint blocks": np.where((k < 128) == (n < 64), w, w / 1000),
        "alternating": np.where(k % 6 == 0, -abs(w), abs(w)),
    }


def activations():
    x = random((ROWS, DEPTH), seed=9)
    k = np.arange(DEPTH)
    yield from (x, abs(x), np.maximum(x, 0), 1000 + x, x * powers((ROWS, 1), 30, 10))
    yield from (x * powers(DEPTH, 20, 11), x / powers((DEPTH,), 20, 3), x * powers(x.shape, 4, 12))
    yield from (x * kept(x.shape, share, 13) for share in (0.3, 0.1, 0.05, 0.01))
    yield from (x * np.where(k == 30, peak, 1) for peak in (30, 300, 1e4, 1e9))
    yield from (x + np.where(k // 2 == 15, peak, 0) for peak in (10, 100, 1e4))
    yield from (x * (k < 24), x * (k % 3 == 0), x * (k % 3 == 2), x * kept((ROWS, 1), 0.5, 14))
    yield np.where(k % 6 == 0, -abs(x), abs(x))


@pytest.mark.parametrize("kind", weights())
def test_the_error_follows_the_terms_of_each_output(compile_crossed, kind):
    w = weights()[kind]
    model = compile_crossed(matmul(w))
    for number, x in enumerate(activations()):
        x = x.astype(F32)
        error = abs(model.run(x=x)[0] - x.astype("d") @ w)
        assert np.all(error <= BOUND * (abs(x.astype("d")) @ abs(w))), number


@pytest.mark.parametrize("depth", [128, 1536, 5000])
def test_the_typical_error_is_that_of_the_usual_sum(compile_crossed, compile_model, depth):
    w = random((depth, COLUMNS), seed=1) / 50
    models = compile_crossed(matmul(w)), compile_model(matmul(w), "--cpu", "x86-64")
    for x in (random((ROWS, depth)), np.maximum(random((ROWS, depth)), 0)):
        crossed, usual = (np.linalg.norm(m.run(x=x)[0] - x.astype("d") @ w) for m in models)
        assert crossed < 1.5 * usual


def test_exact_results_stay_exact(compile_crossed):
    w = random((DEPTH, COLUMNS), seed=1)
    model = compile_crossed(matmul(w))
    np.testing.assert_array_equal(model.run(x=np.eye(DEPTH, dtype=F32))[0], w)
    x = random((ROWS, DEPTH)) * kept((ROWS, 1), 0.5, 2)
    assert not model.run(x=x)[0][x[:, 0] == 0].view(np.int32).any()


def test_whole_numbers_stay_exact(compile_crossed):
    generator = np.random.default_rng(0)
    # Weights that fit 16 bits would be stored so.
    w = generator.choice([-4099, -2053, 2053, 4099], (128, COLUMNS)).astype(F32)
    x = generator.integers(-30, 31, (ROWS, 128)).astype(F32)
    np.testing.assert_array_equal(compile_crossed(matmul(w)).run(x=x)[0], x.astype("d") @ w)


@pytest.mark.parametrize("scale", [1e-42, 1e-30, 1e-13, 1e13, 1e30])
def test_the_whole_range_of_each_factor(compile_crossed, scale):
    x, w = random((ROWS, DEPTH)), random((DEPTH, COLUMNS), seed=1)
    for left, right in ((x * F32(scale), w), (x, w * F32(scale))):
        expected = (left.astype("d") @ right).astype(F32)
        compile_crossed(matmul(right)).check(x=left, expected=[expected], atol=1e-4 * scale + 1e-44)


@pytest.mark.parametrize("value", [np.inf, -np.inf, np.nan, 1e37])
def test_no_data_stays_in_its_row_or_column(compile_crossed, value):
    x, w = random((ROWS, DEPTH)), random((DEPTH, COLUMNS), seed=1)
    w[7], w[:, 9] = 0, 0
    spoilt = x.copy()
    spoilt[[3, 4, 5, 6], [0, 1, 2, 7]] = value
    compile_crossed(matmul(w)).check(x=spoilt, atol=1e-4)
    w[[0, 1, 2], [3, 40, 140]] = value
    x[5] = 0
    compile_crossed(matmul(w)).check(x=x, atol=1e-4)


@pytest.mark.parametrize("depth", [96, 97, 98, 1537, 3100])
def test_any_rows_with_a_start_and_an_epilogue(compile_crossed, depth):
    nodes = [
        make_node("Gemm", "xwc", "p", transB=1),
        make_node("Tanh", "p", "t"),
        make_node("Transpose", "t", "y"),
    ]
    given = {"w": random((349, depth), seed=1) / 30, "c": random(349)}
    model = compile_crossed(make_model(nodes, {"x": (F32, ["m", depth])}, None, given))
    for rows in (0, 1, 2, 7, 12, 200):
        model.check(x=random((rows, depth)), atol=1e-4)


@pytest.mark.parametrize(
    ("sides", "window", "options"),
    [
        (["h", "w"], [1, 1], {"strides": [2, 2]}),
        (["h", "w"], [3, 3], {"strides": [2, 2], "pads": [1] * 4}),
        ([14, 14], [3, 3], {"strides": [2, 2], "pads": [1] * 4}),
        (["h", "w"], [2, 5], {"dilations": [2, 1]}),
        (["w"], [3], {"strides": [2]}),
    ],
)
def test_convolutions(compile_crossed, sides, window, options):
    given = {"w": random((330, 100, *window), seed=1) / 30, "b": random(330)}
    nodes = [make_node("Conv", "xwb", "c", **options), make_node("Relu", "c", "y")]
    model = compile_crossed(make_model(nodes, {"x": (F32, ["n", 100, *sides])}, None, given))
    for free in (5, 31):
        shape = [free if isinstance(side, str) else side for side in sides]
        model.check(x=random((2, 100, *shape)), atol=1e-4)


def test_strict_math_does_not_cross(tmp_path):
    path = save_model(matmul(random((DEPTH, COLUMNS))), tmp_path / "strict")
    flags = ["--cpu", "znver4", "--strict-math", "--stop-after", "tile", "-o", "-"]
    assert "cross" not in tensorc("compile", path, *flags).stdout.replace(str(tmp_path), "")
