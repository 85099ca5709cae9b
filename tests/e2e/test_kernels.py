"""Each kind of kernel, at sizes that are empty, one, odd, and just past a tile."""

import platform
import re

import ml_dtypes
import numpy as np
import pytest
from guarded import run_guarded
from onnx.helper import make_node
from support import SIZES, assert_close, make_model, parse_model, random, tensorc

F32 = np.float32
CPUS = ["x86-64", "x86-64-v3"]
SUMS = {"rtol": 1e-4, "atol": 1e-4}


def kernels(model):
    """The kinds of the kernels that the model calls, in order, if axes that share a name agree."""
    text = tensorc("compile", model.path, "--stop-after", "fuse", "-o", "-").stdout
    return re.findall(r"call @([a-z_]+)_\d+", text.partition("\n    } else {")[0])


def weights(*shape, seed=1):
    return random(shape, seed=seed) / F32(np.sqrt(np.prod(shape[1:]) or 1))


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize(("depth", "columns"), [(1, 3), (37, 50), (256, 160), (3200, 24)])
def test_dense_layer(compile_model, cpu, depth, columns):
    text = f"""g (float[n, {depth}] x, float[n, {columns}] r) => (y) {{
        p = MatMul(x, w)  q = Add(p, b)  s = Add(q, r)  y = Relu(s) }}"""
    given = {"w": weights(columns, depth).T, "b": random(columns)}
    model = compile_model(parse_model(text, given), "--cpu", cpu)
    assert kernels(model) == ["matmul"]
    for n in (*range(14), 67, 200):
        model.check(x=random((n, depth)), r=random((n, columns)), **SUMS)


@pytest.mark.parametrize("dtype", [F32, np.float64, np.int32, np.int64])
def test_product_of_two_inputs(compile_model, dtype):
    inputs = {"x": (dtype, ["b", "m", "k"]), "y": (dtype, ["b", "k", "n"])}
    model = compile_model(make_model([make_node("MatMul", ["x", "y"], ["z"])], inputs))
    for b, m, k, n in [(1, 1, 1, 1), (2, 2, 9, 40), (3, 7, 0, 5), (0, 3, 3, 3), (2, 200, 33, 131)]:
        x, y = random((b, m, k), dtype), random((b, k, n), dtype, seed=1)
        model.check(x=x, y=y, expected=[x @ y], **SUMS)


@pytest.mark.parametrize(
    ("channels", "filters", "side", "attributes"),
    [
        (3, 20, 7, {"strides": [2, 2], "pads": [3, 3, 3, 3]}),
        (8, 16, 3, {"dilations": [2, 3], "pads": [2, 0, 1, 3]}),
        (24, 40, 1, {"strides": [2, 2]}),
        (16, 24, 3, {"group": 2, "pads": [1, 1, 1, 1]}),
        (48, 48, 3, {"group": 12, "pads": [1, 1, 1, 1]}),
        (54, 63, 3, {"group": 9, "strides": [2, 2], "pads": [1, 0, 2, 1]}),
        (20, 40, 5, {"group": 20, "pads": [2, 2, 2, 2]}),
        (40, 40, 3, {"group": 40, "pads": [1, 1, 1, 1]}),
        (96, 96, 5, {"group": 96, "strides": [2, 2], "pads": [2, 2, 2, 2]}),
        (20, 35, 3, {"pads": [1, 1, 1, 1]}),
        (16, 16, 3, {}),
        (3, 3, 5, {"group": 3, "pads": [2, 0, 1, 3], "dilations": [1, 1]}),
        (7, 7, 3, {"group": 7, "pads": [1, 1, 2, 2], "strides": [2, 3], "dilations": [2, 1]}),
        (1, 16, 3, {"pads": [1, 1, 1, 1]}),
        (56, 56, 3, {"group": 7, "strides": [2, 2], "pads": [1, 1, 1, 1]}),
        (48, 48, 3, {"group": 3, "pads": [1, 1, 1, 1]}),
        (5, 3, 3, {"pads": [0, 1, 2, 1]}),
    ],
)
def test_convolution(compile_model, channels, filters, side, attributes):
    nodes = [make_node("Conv", ["x", "w", "b"], ["c"], **attributes), make_node("Relu", "c", "y")]
    given = {
        "w": weights(filters, channels // attributes.get("group", 1), side, side),
        "b": random(filters),
    }
    model = compile_model(make_model(nodes, {"x": (F32, ["n", channels, "h", "v"])}, None, given))
    for n, h, w in [(1, 5, 5), (2, 9, 14), (0, 8, 8), (1, 41, 70)]:
        model.check(x=random((n, channels, h, w)), **SUMS)


@pytest.mark.parametrize(("side", "algorithm"), [(7, "F(2,3)"), (14, "F(4,3)")])
def test_winograd_is_chosen_by_size_and_not_under_strict_math(compile_model, side, algorithm):
    nodes = [make_node("Conv", ["x", "w"], ["y"], pads=[1, 1, 1, 1])]
    source = make_model(
        nodes, {"x": (F32, ["n", 64, side, side])}, None, {"w": weights(48, 64, 3, 3)}
    )
    fast, strict = (compile_model(source, "--remarks", *flags) for flags in ([], ["--strict-math"]))
    assert f"Winograd {algorithm}" in fast.messages
    assert "Winograd" not in strict.messages
    for model in (fast, strict):
        model.check(x=random((3, 64, side, side)), **SUMS)


@pytest.mark.parametrize(("side", "pad", "channels"), [(1, 0, 512), (3, 1, 200)])
def test_narrow_image_runs_as_one_matrix(compile_model, side, pad, channels):
    nodes = [
        make_node("Conv", ["x", "w"], ["c"], strides=[2, 2], pads=[pad] * 4),
        make_node("Tanh", "c", "y"),
    ]
    given = {"w": weights(130, channels, side, side)}
    model = compile_model(make_model(nodes, {"x": (F32, ["n", channels, "h", 13])}, None, given))
    for n, h in [(1, 13), (2, 1), (2, 37)]:
        model.check(x=random((n, channels, h, 13)), **SUMS)


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize(
    ("expansion", "window"),
    [
        ("Conv(x, point)", "Conv <group = 72, pads = [1, 1, 1, 1]> (r, depthwise)"),
        (
            "Conv <pads = [1, 1, 1, 1]> (x, full)",
            "Conv <group = 72, strides = [2, 2], pads = [0, 4, 4, 1]> (r, depthwise)",
        ),
        ("Conv(x, point)", "MaxPool <kernel_shape = [2, 3], strides = [3, 2]> (r)"),
    ],
)
def test_large_image_is_computed_inside_its_window(compile_model, cpu, expansion, window):
    text = f"""g (float[n, 3, h, w] x) => (y) {{
        c = {expansion}  r = Sigmoid(c)  s = {window}  y = GlobalAveragePool(s) }}"""
    given = {"point": (72, 3, 1, 1), "full": (72, 3, 3, 3), "depthwise": (72, 1, 3, 3)}
    source = parse_model(text, {name: weights(*given[name]) for name in given if name in text})
    source.graph.output.add(name="s")
    model = compile_model(source, "--cpu", cpu)
    assert "conv_window" in kernels(model)
    for n, h, w in [(1, 3, 3), (2, 45, 71), (0, 8, 8)]:
        model.check(x=random((n, 3, h, w)), **SUMS)


@pytest.mark.parametrize("dtype", [np.uint8, F32, np.float64])
def test_transpose_takes_vectors_of_every_size(compile_model, dtype):
    model = compile_model(
        make_model([make_node("Transpose", "x", "y")], {"x": (dtype, ["m", "n"])})
    )
    for shape in [(3, 3), (4, 9), (9, 4), (17, 67), (130, 5)]:
        x = random(shape, dtype)
        model.check(x=x, expected=[x.T])


@pytest.mark.parametrize(
    "cpu", ["native", "x86-64-v3"] if "x86" in platform.machine() else ["native"]
)
def test_product_is_stored_transposed(compile_model, cpu):
    source = make_model(
        [make_node("Conv", "xw", "y")], {"x": (F32, [1, 2, "n"])}, None, {"w": weights(70, 2, 3)}
    )
    model = compile_model(source, "--cpu", cpu)
    for length in (3, 7, 11, 18, 37, 203):
        model.check(x=random((1, 2, length)), **SUMS)


@pytest.mark.parametrize("dtype", [F32, np.float64, np.uint8])
@pytest.mark.parametrize("step", [-4, -1, 2, 3, 4])
def test_short_strides_read_nothing_beyond_their_ends(compile_model, step, dtype):
    bounds = {"b": [0 if step > 0 else -1], "e": [step * 10**9], "a": [0], "s": [step]}
    given = {name: np.int64(value) for name, value in bounds.items()}
    source = make_model([make_node("Slice", "xbeas", "y")], {"x": (dtype, ["n"])}, None, given)
    runs = [[random(count * abs(step) + 1, dtype)] for count in (2, 15, 31, 100)]
    for (x,), outputs in zip(
        runs, run_guarded(compile_model(source).library, 1, runs), strict=True
    ):
        assert_close(outputs, [x[::step]], rtol=0, atol=0)


def test_gathers_of_neighbours_read_nothing_beyond_their_ends(compile_model):
    inputs = {"x": (F32, ["n"]), "i": (np.int32, ["m"])}
    model = compile_model(make_model([make_node("Gather", "xi", "y")], inputs))
    generator = np.random.default_rng(0)
    runs = []
    for length in (1, 16, 17, 32, 33, 34, 90):
        picks = generator.integers(0, length, 48, np.int32)
        ends = np.linspace(0, length - 1, 16).astype(np.int32)
        runs += [[random(length), i] for i in (picks, np.sort(picks), ends, ends[::-1].copy())]
    for (x, i), outputs in zip(runs, run_guarded(model.library, 1, runs), strict=True):
        assert_close(outputs, [x[i]], rtol=0, atol=0)


@pytest.mark.parametrize("length", [33, 36, 64, 62, 400, 509, 4096])
def test_fourier_transform_of_any_factors(compile_model, length):
    model = compile_model(make_model([make_node("DFT", "x", "y")], {"x": (F32, ["n", length, 2])}))
    x = random((3, length, 2))
    spectrum = np.fft.fft(x.astype("d").view(complex), axis=1).copy().view("d").astype(F32)
    model.check(x=x, expected=[spectrum], atol=1e-4)


def test_channels_stay_last_through_a_residual_block(compile_model):
    text = """g (float[n, 16, 9, 9] x) => (y) {
        a = Conv(x, u)  r = Relu(a)
        b = Conv <pads = [1, 1, 1, 1]> (r, v)  s = Add(b, r)
        p = MaxPool <kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]> (s)
        y = GlobalAveragePool(p) }"""
    model = compile_model(
        parse_model(text, {"u": weights(32, 16, 1, 1), "v": weights(32, 32, 3, 3)})
    )
    assert kernels(model) == ["matmul", "conv", "window", "rows"]
    model.check(x=random((2, 16, 9, 9)), **SUMS)


def test_spelled_out_layer_norm_is_one_kernel(compile_model):
    text = """g (float[n, d] x) => (y) <int64[1] last = {-1}, float e = {1e-5}> {
        m = ReduceMean(x, last)  c = Sub(x, m)  q = Mul(c, c)  v = ReduceMean(q, last)
        w = Add(v, e)  s = Sqrt(w)  y = Div(c, s) }"""
    model = compile_model(text)
    assert kernels(model) == ["rows"]
    for d in (*SIZES[1:], 1000):
        model.check(x=random((19, d)))


def test_attention_is_one_kernel(compile_model):
    text = """g (float[b, m, 3, 32] q, float[b, n, 3, 32] k, float[b, n, 3, 32] v,
                 float[b, 1, 1, n] mask) => (y) {
        qt = Transpose <perm = [0, 2, 1, 3]> (q)
        kt = Transpose <perm = [0, 2, 3, 1]> (k)
        vt = Transpose <perm = [0, 2, 1, 3]> (v)
        s = MatMul(qt, kt)  t = Add(s, mask)  p = Softmax(t)  o = MatMul(p, vt)
        y = Transpose <perm = [0, 2, 1, 3]> (o) }"""
    model = compile_model(text)
    assert kernels(model) == ["attention"]
    for b, m, n in [(1, 1, 1), (2, 1, 70), (1, 7, 17), (2, 210, 133)]:
        model.check(
            q=random((b, m, 3, 32)) / 4,
            k=random((b, n, 3, 32), seed=1),
            v=random((b, n, 3, 32), seed=2),
            mask=random((b, 1, 1, n), seed=3),
            **SUMS,
        )


@pytest.mark.parametrize("op", ["ReduceSum", "ReduceMax"])
@pytest.mark.parametrize("axes", [[0], [2], [0, 2], [0, 1, 2]])
def test_reduction(compile_model, op, axes):
    given = {"axes": np.array(axes)}
    model = compile_model(
        parse_model(f"g (float[a, b, c] x) => (y) {{ y = {op}(x, axes) }}", given)
    )
    for shape in [(1, 1, 1), (5, 3, 17), (67, 2, 300)]:
        model.check(x=random(shape), rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize(("depth", "zero_x", "zero_w"), [(70, 3, 0), (70, 0, -5), (33, 0, 0)])
def test_integer_product_is_exact_at_the_extremes(compile_model, depth, zero_x, zero_w):
    generator = np.random.default_rng(0)
    w = generator.choice(np.int8([-128, 127, 3]), (depth, 50))
    given = {"w": w, "zx": np.uint8(zero_x), "zw": np.int8(zero_w)}
    text = f"g (uint8[n, {depth}] x) => (y) {{ y = MatMulInteger(x, w, zx, zw) }}"
    model = compile_model(parse_model(text, given), "--remarks")
    assert "GEMM on 8-bit or 16-bit integers" in model.messages
    for n in SIZES:
        x = generator.choice(np.uint8([0, 255, 254]), (n, depth))
        model.check(x=x, expected=[(x.astype(np.int32) - zero_x) @ (w.astype(np.int32) - zero_w)])


@pytest.mark.parametrize("channels", [3, 16])
def test_integer_convolution(compile_model, channels):
    given = {"w": random((20, channels, 3, 3), np.int8), "zx": np.uint8(4)}
    text = f"""g (uint8[n, {channels}, h, v] x) => (y) {{
        y = ConvInteger <pads = [1, 1, 1, 1]> (x, w, zx) }}"""
    compile_model(parse_model(text, given)).check(x=random((2, channels, 9, 14), np.uint8))


@pytest.mark.parametrize("limit", [16, 256])
def test_quantised_weights_stay_compressed(compile_model, limit):
    depth, columns, block = 512, 520, 32
    generator = np.random.default_rng(0)
    dtype = ml_dtypes.uint4 if limit == 16 else np.uint8
    given = {
        "q": generator.integers(0, limit, (depth, columns)).astype(dtype),
        "scale": random((depth // block, columns)) / F32(16 * limit),
        "zero": generator.integers(0, limit, (depth // block, columns)).astype(dtype),
    }
    text = f"""g (float[n, {depth}] x) => (y) {{
        w = DequantizeLinear <axis = 0, block_size = {block}> (q, scale, zero)
        y = MatMul(x, w) }}"""
    model = compile_model(parse_model(text, given))
    assert model.library.stat().st_size < depth * columns * (0.5 if limit == 16 else 1) + 130_000
    for n in (0, 1, 2, 3, 67):
        model.check(x=random((n, depth)), **SUMS)


def test_results_do_not_depend_on_the_thread_count(compile_model):
    from tensorc import InferenceSession

    text = "g (float[n, 300] x) => (y) { p = MatMul(x, w)  y = Softmax(p) }"
    model = compile_model(parse_model(text, {"w": weights(700, 300).T}))
    for n in (1, 50, 211):
        feeds = {"x": random((n, 300))}
        results = [
            InferenceSession(str(model.library), threads=t).run(None, feeds) for t in (1, 2, 7)
        ]
        assert all(np.array_equal(results[0][0], other[0]) for other in results)


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize(("dtype", "zero"), [(np.uint8, 0), (np.uint8, 255), (np.int8, -128)])
def test_integer_winograd_is_exact_at_the_extremes(compile_model, cpu, dtype, zero):
    generator, limits = np.random.default_rng(0), np.iinfo(dtype)
    w = generator.choice(np.int8([-128, 127]), (20, 256, 3, 3))
    w[0], w[1] = -128, 127
    nodes = [make_node("ConvInteger", "xwz", "y", pads=[1, 0, 1, 2])]
    source = make_model(nodes, {"x": (dtype, ["n", 256, "h", 9])}, None, {"w": w, "z": dtype(zero)})
    model = compile_model(source, "--remarks", "--cpu", cpu)
    assert "Winograd F(2,3)" in model.messages
    for height in (1, 12):
        x = generator.choice(np.array([limits.min, limits.max], dtype), (3, 256, height, 9))
        x[0], x[1] = limits.min, limits.max
        padded = np.pad(x.astype(np.int32) - zero, [(0, 0), (0, 0), (1, 1), (0, 2)])
        windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (2, 3))
        model.check(x=x, expected=[np.einsum("nchwij,fcij->nfhw", windows, w.astype(np.int32))])


def test_layers_of_a_dense_block_share_their_convolution(compile_model):
    nodes, given, parts = [], {}, ["x"]
    for layer in range(1, 5):
        given |= {f"u{layer}": weights(16, 16 * layer, 1, 1), f"w{layer}": weights(16, 16, 3, 3)}
        nodes += [
            make_node("Concat", parts, [f"c{layer}"], axis=1),
            make_node("Conv", [f"c{layer}", f"u{layer}"], [f"n{layer}"]),
            make_node("Conv", [f"n{layer}", f"w{layer}"], [f"f{layer}"], pads=[1] * 4),
        ]
        parts = [*parts, f"f{layer}"]
    nodes.append(make_node("Concat", parts, "y", axis=1))
    model = compile_model(make_model(nodes, {"x": (F32, ["n", 16, "h", 11])}, None, given))
    text = tensorc("compile", model.path, "--stop-after", "tile", "-o", "-").stdout
    launched = re.findall(r"tensorc.launch @(conv_\d+)", text)
    assert len(launched) == 4
    assert len(set(launched)) <= 2
    for n, h in [(1, 1), (2, 13)]:
        model.check(x=random((n, 16, h, 11)), **SUMS)


@pytest.mark.parametrize(
    ("channels", "attributes"),
    [
        (20, {"dilations": [12, 12], "pads": [12, 12, 12, 12]}),
        (200, {"dilations": [4, 7], "pads": [0, 20, 9, 3], "strides": [2, 3]}),
    ],
)
def test_dilated_convolution_skips_its_padding(compile_model, channels, attributes):
    nodes = [make_node("Conv", ["x", "w", "b"], ["c"], **attributes), make_node("Relu", "c", "y")]
    given = {"w": weights(21, channels, 3, 3), "b": random(21)}
    model = compile_model(make_model(nodes, {"x": (F32, ["n", channels, "h", "v"])}, None, given))
    for n, h, w in [(1, 1, 1), (2, 9, 14), (1, 33, 33), (1, 5, 230)]:
        model.check(x=random((n, channels, h, w)), **SUMS)


@pytest.mark.parametrize(
    ("dilation", "pads"), [(2, [2, 2, 2, 2]), (3, [1, 5, 0, 4]), (4, [0, 0, 0, 0])]
)
@pytest.mark.parametrize("tail", ["y = Identity(c)", "r = Add(c, b)  y = Conv(r, v)"])
def test_dilated_winograd(compile_model, dilation, pads, tail):
    text = f"""g (float[n, 24, h, v] x) => (y) {{
        c = Conv<dilations = {[dilation] * 2}, pads = {pads}>(x, w)  {tail} }}"""
    given = {"w": weights(40, 24, 3, 3), "b": random((40, 1, 1)), "v": weights(5, 40, 1, 1)}
    model = compile_model(parse_model(text, given), "--remarks")
    assert "Winograd F(4,3)" in model.messages
    for n, h, w in [(1, 9, 9), (2, 10, 17), (0, 9, 9), (1, 33, 50)]:
        x = random((n, 24, h, w))
        model.check(x=x, **SUMS)
        x[:, 3, h // 2, w // 2] = np.nan
        model.check(x=x, **SUMS)


@pytest.mark.parametrize(
    ("shape", "attributes"),
    [
        ((120, 32, 3, 3), "group = 3, pads = [1, 1, 1, 1]"),
        ((20, 1601, 3, 3), "pads = [1, 0, 1, 2]"),
        ((20, 24, 1, 3, 3), "pads = [0, 1, 1, 0, 1, 1]"),
        ((20, 17, 3, 3, 3), "pads = [1, 1, 1, 1, 1, 1]"),
        ((72, 32, 2, 3, 3), "group = 2, strides = [2, 1, 1], dilations = [1, 2, 2]"),
    ],
)
def test_winograd_takes_groups_volumes_and_many_channels(compile_model, shape, attributes):
    channels = shape[1] * int((re.findall(r"group = (\d)", attributes) or [1])[0])
    axes = ", ".join("dhv"[5 - len(shape) :])
    text = f"""g (float[n, {channels}, {axes}] x) => (y) {{
        c = Conv<{attributes}>(x, w, b)  y = Relu(c) }}"""
    given = {"w": weights(*shape), "b": random(shape[0])}
    model = compile_model(parse_model(text, given), "--remarks")
    assert "Winograd F(" in model.messages
    for n, *sides in [(1, 2, 5, 5), (2, 5, 9, 22)]:
        x = random((n, channels, *sides[5 - len(shape) :]))
        model.check(x=x, **SUMS)
        x.flat[x.size // 2 + 7] = np.nan
        model.check(x=x, **SUMS)


@pytest.mark.parametrize(
    "tail", ["y = InstanceNormalization(c, b, b)", "y = ReduceMax(c)", "y = GlobalAveragePool(c)"]
)
def test_large_reduction_with_few_results_is_split(compile_model, tail):
    text = f"g (float[n, 3, h, v] x) => (y) {{ c = Conv(x, w)  {tail} }}"
    model = compile_model(parse_model(text, {"w": weights(40, 3, 1, 1), "b": random(40)}))
    assert len([kind for kind in kernels(model) if kind in ("rows", "reduce")]) >= 2
    for n, h, v in [(1, 1, 2), (3, 7, 5), (1, 300, 301)]:
        model.check(x=random((n, 3, h, v)), **SUMS)


@pytest.mark.parametrize("cpu", [*CPUS, "native"])
@pytest.mark.parametrize(("depth", "columns"), [(3, 3), (16, 4), (128, 6), (64, 10), (33, 16)])
def test_product_of_few_columns(compile_model, cpu, depth, columns):
    text = f"g (float[n, {depth}] x) => (y) {{ p = Gemm<transB = 1>(x, w, b)  y = Relu(p) }}"
    given = {"w": weights(columns, depth), "b": random(columns)}
    model = compile_model(parse_model(text, given), "--cpu", cpu)
    runs = [[random((n, depth))] for n in (0, 1, 7, 8, 9, 3001)]
    for (x,), outputs in zip(runs, run_guarded(model.library, 1, runs), strict=True):
        assert_close(outputs, [np.maximum(x @ given["w"].T + given["b"], 0)], **SUMS)


def test_depthwise_filters_that_are_an_input(compile_model):
    text = "g (float[1, 40, h, v] x, float[40, 1, 4, 5] w) => (y) { y = Conv<group = 40>(x, w) }"
    model = compile_model(parse_model(text))
    for h, v in [(4, 5), (31, 22)]:
        model.check(x=random((1, 40, h, v)), w=weights(40, 1, 4, 5), **SUMS)


@pytest.mark.parametrize(
    "attributes",
    [
        "kernel_shape = [9, 5], pads = [4, 0, 2, 3]",
        "kernel_shape = [7, 7], pads = [3, 3, 3, 3], strides = [2, 2], ceil_mode = 1",
        "kernel_shape = [5, 5], pads = [4, 4, 4, 4], dilations = [2, 1]",
    ],
)
def test_large_maximum_takes_a_pass_for_each_axis(compile_model, attributes):
    text = f"g (float[n, 20, h, v] x) => (y) {{ y = MaxPool<{attributes}>(x) }}"
    model = compile_model(parse_model(text))
    assert kernels(model).count("window") == 2
    for shape in [(1, 20, 3, 2), (2, 20, 20, 37)]:
        model.check(x=random(shape) - 5)


@pytest.mark.parametrize(
    "attributes", ["strides = [1, 1]", "strides = [7, 2], pads = [1, 0, 2, 1]"]
)
def test_transposed_convolution_of_one_pixel(compile_model, attributes):
    text = f"g (float[n, 10, 1, 1] x) => (y) {{ y = ConvTranspose<{attributes}>(x, w) }}"
    model = compile_model(parse_model(text, {"w": weights(10, 6, 4, 5)}))
    assert "conv" not in kernels(model)
    model.check(x=random((3, 10, 1, 1)), **SUMS)


@pytest.mark.parametrize(
    ("channels", "block", "strides", "pads"),
    [
        (9, [3, 3], [1, 1], [1, 0, 2, 1]),
        (1, [1, 20], [1, 8], [0] * 4),
        (2, [5, 4], [3, 2], [2] * 4),
    ],
)
def test_overlapping_blocks_are_added(compile_model, channels, block, strides, pads):
    depth = channels * int(np.prod(block))
    text = f"""g (float[n, {depth}, l] x, int64[2] size) => (y) {{
        y = Col2Im<strides = {strides}, pads = {pads}>(x, size, block) }}"""
    model = compile_model(parse_model(text, {"block": np.int64(block)}))
    for size in np.int64([block, [11, 71], [6, 44]]):
        counts = (size + pads[:2] + pads[2:] - block) // strides + 1
        model.check(x=random((2, depth, counts.prod())), size=size, **SUMS)


@pytest.mark.parametrize("mode", ["linear", "cubic"])
@pytest.mark.parametrize("antialias", [0, 1])
def test_rows_share_the_positions_of_a_resize(compile_model, mode, antialias):
    text = f"""g (float[1, 3, h, v] x) => (y) {{
        y = Resize<mode = "{mode}", antialias = {antialias}>(x, , scales) }}"""
    model = compile_model(parse_model(text, {"scales": F32([1, 1, 0.75, 0.375])}))
    for h, v in [(4, 8), (28, 48), (100, 3000)]:
        model.check(x=random((1, 3, h, v)), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(
    ("channels", "filters", "kernel", "groups"),
    [(64, 3, [3, 3], 1), (19, 1, [5, 5], 1), (32, 2, [7], 1), (48, 8, [3, 3], 2), (70, 4, [1], 1)],
)
def test_convolution_of_few_filters(compile_model, channels, filters, kernel, groups):
    pads = [size // 2 for size in kernel] * 2
    nodes = [make_node("Conv", "xwb", "c", pads=pads, group=groups), make_node("Tanh", "c", "y")]
    given = {"w": weights(filters, channels // groups, *kernel), "b": random(filters)}
    shape = ["n", channels, *"hv"[: len(kernel)]]
    model = compile_model(make_model(nodes, {"x": (F32, shape)}, None, given))
    for n, *sides in [(1, 1, 1), (2, 3, 3), (1, 41, 70), (1, 700, 5)]:
        model.check(x=random((n, channels, *sides[: len(kernel)])), **SUMS)


@pytest.mark.parametrize("heads", [1, 3, 7])
def test_few_rows_read_their_factor_in_place(compile_model, heads):
    text = f"""g (float[2, {heads}, t, 40] q, float[2, 1, 40, s] k, float[2, 1, s, 136] v) => (y) {{
        a = MatMul(q, k)  p = Softmax(a)  y = MatMul(p, v) }}"""
    model = compile_model(parse_model(text))
    for t, s in [(1, 1), (1, 3), (1, 333), (2, 129), (8, 70), (9, 70)]:
        q, k, v = random((2, heads, t, 40)), random((2, 1, 40, s)), random((2, 1, s, 136))
        model.check(q=q, k=k, v=v, **SUMS)


def test_op_on_channels_does_not_narrow_the_tiles_of_its_broadcast(compile_model):
    text = "g (float[n, 24] x, float[24] s) => (y, e) { e = Exp(s)  y = Mul(x, e) }"
    model = compile_model(parse_model(text))
    assert kernels(model) == ["map", "map"]
    model.check(x=random((70, 24)), s=random(24))


def test_products_that_differ_in_size_share_their_code(compile_model):
    text = """g (float[n, 64] x) => (y) {
        p = MatMul(x, u)  q = Relu(p)  r = MatMul(q, v)  s = Relu(r)
        t = MatMul(s, w)  y = Relu(t) }"""
    given = {"u": weights(96, 64).T, "v": weights(320, 96).T, "w": weights(80, 320).T}
    model = compile_model(parse_model(text, given), "--cpu", "x86-64-v3")
    arguments = ["--cpu", "x86-64-v3", "--stop-after", "llvm", "-o", "-"]
    text = tensorc("compile", model.path, *arguments).stdout
    assert len(re.findall(r"llvm.func .*@gemm_\w+_mx16", text)) == 1
    for n in (1, 8, 67):
        model.check(x=random((n, 64)), **SUMS)


@pytest.mark.parametrize("stage", ["tile", "llvm"])
def test_text_with_weights_yet_to_be_packed_compiles(compile_model, tmp_path, stage):
    w, x = weights(200, 150).T, random((7, 150))
    model = compile_model(parse_model("g (float[n, 150] x) => (y) { y = MatMul(x, w) }", {"w": w}))
    tensorc("compile", model.path, "--stop-after", stage, "-o", tmp_path / "m.mlir")
    assert "#tensorc.packed<" in (tmp_path / "m.mlir").read_text()
    np.save(tmp_path / "x.npy", x)
    tensorc("run", tmp_path / "m.mlir", "-i", tmp_path / "x.npy", "--output-dir", tmp_path)
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), x @ w, **SUMS)


@pytest.mark.parametrize(
    "nodes",
    [
        "y = Softmax(x)",
        "s = Softmax(x) y = Concat<axis = 2>(x, s)",
        "s = Softmax(x) y = Transpose<perm = [1, 0, 2]>(s)",
        "s = Softmax(x) t = Mul(s, x) y = Softmax(t)",
        "e = Exp(x) m = ReduceMax(e, last) t = Div(e, m) y = Add(t, e)",
    ],
)
def test_a_long_row_waits_in_the_result(compile_model, nodes):
    text = f"g (float[n, 2, 40003] x) => (y) {{ {nodes} }}"
    model = compile_model(parse_model(text, {"last": np.int64([2])}))
    for n in (0, 1, 3):
        model.check(x=random((n, 2, 40003)), atol=0)
