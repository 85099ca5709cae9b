"""Quantised products multiply bytes, exactly, whatever their weights and spelling."""

import re
import subprocess

import numpy as np
import pytest
from op_cases import make_graph
from openvino_support import Pair, constant, op, parameter, save
from support import BIN, on_x86, random, reference_session, save_model, tensorc

from models.layout import DataSet, write_data_sets

RANDOM = np.random.default_rng(0)
CPUS = [(), *(pytest.param(("--cpu", f"x86-64-{v}"), marks=on_x86, id=v) for v in ("v2", "v3"))]


def full_range(shape, dtype):
    limits = np.iinfo(dtype)
    return RANDOM.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def bell(shape, deviation):
    """Trained weights: mostly small, with a few at the ends of their range."""
    weights = RANDOM.normal(0, deviation, shape)
    weights[RANDOM.random(shape) < 0.004] *= 20
    return weights.round().clip(-128, 127).astype(np.int8)


def dump(path, stage, *flags):
    return tensorc("compile", path, "--stop-after", stage, "-o", "-", *flags).stdout


def micro_kernels(model, *flags):
    return set(re.findall(r'micro_kernel = "([^"]+)"', dump(model.path, "tile", *flags)))


@on_x86
@pytest.mark.parametrize(("deviation", "row"), [(6, "x2"), (22, "u8-i8"), (60, "i16-i8")])
def test_weights_that_would_overflow_16_bits_are_split(compile_model, deviation, row):
    w = RANDOM.normal(0, deviation, (203, 40)).round().clip(-128, 127).astype(np.int8)
    w[:8, :2] = [127, -128]
    graph = make_graph("uint8[n, 203] x", "y = MatMulInteger(x, w)", {"w": w})
    model = compile_model(graph, "--cpu", "x86-64-v3")
    (chosen,) = micro_kernels(model, "--cpu", "x86-64-v3")
    assert chosen.endswith(row)
    for n in (0, 1, 2, 3, 5, 67):
        for x in (full_range((n, 203), np.uint8), np.full((n, 203), 255, np.uint8)):
            model.check(x=x, expected=[x.astype(np.int32) @ w])


@pytest.mark.parametrize("activations", ["uint8", "int8"])
@pytest.mark.parametrize("weights", ["uint8", "int8"])
@pytest.mark.parametrize("zero_points", ["constant", "input", "by row"])
def test_zero_points_are_taken_out_exactly(compile_model, activations, weights, zero_points):
    w, wz = full_range((2, 70, 19), weights), full_range(19, weights)
    z = full_range(7 if zero_points == "by row" else (), activations)
    inputs, given = f"{activations}[2, 7, 70] x", {}
    if zero_points != "constant":
        inputs, given = f"{inputs}, {activations}{list(z.shape) or ''} z", {"z": z}
    fixed = {"w": w, "wz": wz} | ({} if given else {"z": z})
    model = compile_model(make_graph(inputs, "y = MatMulInteger(x, w, z, wz)", fixed), "--remarks")
    assert "8-bit or 16-bit integers" in model.messages
    x = full_range((2, 7, 70), activations)
    exact = (x.astype(np.int32) - z.reshape(-1, 1)) @ (w.astype(np.int32) - wz)
    model.check(x=x, expected=[exact], **given)


CONVOLUTIONS = {
    "stem": ((24, 3, 7, 7), "pads=[3, 3, 3, 3], strides=[2, 2]"),
    "pointwise": ((40, 24, 1, 1), "strides=[2, 2]"),
    "winograd": ((32, 32, 3, 3), "pads=[1, 1, 1, 1]"),
    "narrow": ((128, 20, 3, 3), "pads=[1, 0, 2, 1], strides=[2, 2]"),
    "dilated": ((17, 8, 3, 3), "pads=[2, 2, 2, 2], dilations=[2, 2]"),
    "grouped": ((32, 6, 3, 3), "pads=[1, 1, 1, 1], group=4"),
    "depthwise": ((24, 1, 5, 5), "pads=[2, 2, 2, 2], group=24"),
    "multiplier": ((24, 1, 3, 3), "pads=[1, 1, 1, 1], group=12"),
}


@pytest.mark.parametrize("flags", CPUS)
@pytest.mark.parametrize("deviation", [8, 70])
@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_convolution_pads_with_its_zero_point(compile_model, name, deviation, flags):
    shape, attributes = CONVOLUTIONS[name]
    channels = shape[1] * int((re.findall(r"group=(\d+)", attributes) or [1])[0])
    weights = {"w": (bell(shape, deviation).astype(int) + 128).astype(np.uint8)}
    weights |= {"z": np.uint8(201), "wz": np.uint8(128 if deviation == 8 else 90)}
    body = f"y = ConvInteger<{attributes}>(x, w, z, wz)"
    model = compile_model(make_graph(f"uint8[n, {channels}, h, 13] x", body, weights), *flags)
    for n, height in ((1, 3), (2, 14)):
        model.check(x=full_range((n, channels, height, 13), np.uint8))


@on_x86
@pytest.mark.parametrize("name", ["pointwise", "winograd", "narrow", "dilated"])
def test_arm_multiplies_two_rows_at_once(tmp_path, name):
    shape, attributes = CONVOLUTIONS[name]
    weights = {"w": full_range(shape, np.uint8), "z": np.uint8(201), "wz": np.uint8(128)}
    body = f"y = ConvInteger<{attributes}>(x, w, z, wz)"
    path = save_model(
        make_graph(f"uint8[1, {shape[1]}, 5, n] x", body, weights), tmp_path / "model"
    )
    feeds = [{"x": full_range((1, shape[1], 5, n), np.uint8)} for n in range(2, 16)]
    run = reference_session(path).run
    write_data_sets(tmp_path, [DataSet(x, {"y": run(None, x)[0]}) for x in feeds])
    flags = ["--target", "aarch64-linux-gnu", "--cpu", "neoverse-v1"]
    assert "smmla" in tensorc("compile", path, *flags, "--emit", "asm", "-o", "-").stdout
    assert "1 pass" in tensorc("check", tmp_path, *flags).stdout


@on_x86
@pytest.mark.parametrize("name", ["stem", "pointwise", "narrow", "dilated", "grouped", "deep"])
def test_large_activations_are_mended(compile_model, name):
    shape, attributes = CONVOLUTIONS.get(name, ((72, 384, 1, 1), "group=1"))
    groups = int(re.search(r"group=(\d+)|$", attributes)[1] or 1)
    w = full_range((max(shape[0], 64 * groups), max(shape[1], 16), *shape[2:]), np.int8)
    w[:2] = np.int8([127, -128])[:, None, None, None]
    w[:, :, 3:] = 0  # The sums must be exact in floats.
    body = f"""a = DequantizeLinear(x, one, zero)  b = DequantizeLinear(w, one)
        y = Conv<{attributes}>(a, b)"""
    given = {"w": w, "one": np.float32(1), "zero": np.uint8(3)}
    channels, flags = w.shape[1] * groups, ("--cpu", "x86-64-v3")
    model = compile_model(make_graph(f"uint8[n, {channels}, h, 13] x", body, given), *flags)
    fused = model.path.with_suffix(".mlir")
    tensorc("compile", model.path, "--stop-after", "fuse", "-o", fused, *flags)
    command = [BIN / "tensorc-opt", fused, "--tensorc-choose-schedules"]
    assert "finds_outliers" in subprocess.check_output(command, text=True)
    for n, h, share in [(1, 1, 1), (2, 9, 0.01), (1, 40, 0.5), (1, 7, 0)]:
        size = (n, channels, h, 13)
        x = np.where(RANDOM.random(size) < share, 255, RANDOM.integers(0, 66, size))
        model.check(x=x.astype(np.uint8), rtol=0, atol=0)


def quantized_block(tmp_path, activations, form):
    """A residual, a pool, a concatenation and a gate, quantised by ONNX Runtime's tool."""
    from onnxruntime import quantization

    body = """
        a = Conv<pads=[1, 1, 1, 1]>(x, w1, b) ar = Relu(a)
        p = MaxPool<kernel_shape=[3, 3], pads=[1, 1, 1, 1], strides=[2, 2]>(ar)
        d = Conv<pads=[1, 1, 1, 1], group=16>(p, w2, b) ds = Sigmoid(d) dm = Mul(d, ds)
        c = Conv(dm, w3, b) r = Add(c, p) both = Concat<axis=1>(r, dm)
        e = Conv(both, w4) g = GlobalAveragePool(e) f = Flatten(g) y = Gemm(f, w5)"""
    shapes = {"w1": (16, 3, 3, 3), "w2": (16, 1, 3, 3), "w3": (16, 16, 1, 1), "b": (16,)}
    shapes |= {"w4": (24, 32, 1, 1), "w5": (24, 10)}
    weights = {name: random(shape, seed=len(shape)) / 4 for name, shape in shapes.items()}
    graph = make_graph("float[n, 3, 20, 20] x", body, weights, opset=17)
    graph.graph.output[0].type.tensor_type.elem_type = 1
    samples = iter([{"x": random((4, 3, 20, 20))}])
    reader = type("Reader", (), {"get_next": lambda _: next(samples, None)})()
    quantization.quantize_static(
        original := save_model(graph, tmp_path / "float"),
        path := tmp_path / "quantized.onnx",
        reader,
        quant_format=quantization.QuantFormat[form],
        per_channel=True,
        activation_type=quantization.QuantType[activations],
    )
    return original, path


@pytest.mark.parametrize(
    ("activations", "form"), [("QInt8", "QDQ"), ("QUInt8", "QDQ"), ("QUInt8", "QOperator")]
)
def test_network_stays_in_bytes(compile_model, tmp_path, activations, form):
    original, path = quantized_block(tmp_path, activations, form)
    model = compile_model(path, "--remarks")
    assert "stays in floats" not in model.messages
    images = re.findall(r"call @.*-> .*tensor<\?x\d\dx\d\dx\d+x(\w+)>", dump(path, "fuse"))
    assert set(images[:-1]) == {"i8"}  # The mean reads the last one's sums.
    x = random((3, 3, 20, 20), seed=1)
    (exact,), (theirs,) = (reference_session(p).run(None, {"x": x}) for p in (original, path))
    assert np.linalg.norm(model.run(x=x)[0] - exact) <= 1.1 * np.linalg.norm(theirs - exact)


@pytest.mark.parametrize("flags", CPUS)
@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_function_of_a_byte_is_a_table(compile_model, dtype, flags):
    body = "r = DequantizeLinear(x, s, z) t = Tanh(r) y = QuantizeLinear(t, fine, z)"
    weights = {"s": np.float32(0.013), "fine": np.float32(0.011), "z": np.array(101, dtype)}
    model = compile_model(make_graph(f"{dtype}[n] x", body, weights), *flags)
    assert "math.tanh" not in dump(model.path, "fuse")
    for n in (1, 15, 256, 300):
        model.check(x=np.arange(n).astype(dtype))


def test_fake_quantize_reaches_integer_kernels(compile_model, tmp_path):
    x = parameter("x", [-1, 8, 6, 6])
    low, high = constant(-128 / 50, "f"), constant(127 / 50, "f")
    rounded = op.fake_quantize(x, low, high, low, high, 256)
    pooled = op.max_pool(rounded, [1, 1], [1, 1], [0, 0], [0, 0], [2, 2]).output(0)
    steps = op.convert(constant(bell((20, 8, 3, 3), 12).clip(-64, 63)), "f32")
    weights = op.multiply(steps, constant(RANDOM.uniform(0.01, 0.02, (20, 1, 1, 1)), "f"))
    y = op.convolution(pooled, weights, [1, 1], [1, 1], [1, 1], [1, 1])
    model = compile_model(save(tmp_path / "model.xml", [y], [x]), "--remarks")
    assert "8-bit or 16-bit integers" in model.messages
    Pair(model).check({"x": random((2, 8, 6, 6))}, atol=1e-4)


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ("a = Cast<to=1>(x) b = Abs(a) y = MatMul(b, real)", "its activations are not quantised"),
        ("a = DequantizeLinear(x, s) y = MatMul(a, real)", "zero points vary along the sum"),
        ("a = DequantizeLinear(x, t) y = Gemm<transB=1>(a, a)", "is not a constant"),
    ],
)
def test_remark_says_why_a_product_stays_in_floats(compile_model, body, why):
    weights = {"w": bell((8, 5), 30), "s": np.linspace(1, 2, 8, dtype="f"), "t": np.float32(0.1)}
    graph = make_graph("uint8[n, 8] x", f"real = DequantizeLinear(w, t) {body}", weights)
    model = compile_model(graph, "--remarks")
    assert re.search(f"stays in floats: .*{why}", model.messages)
    model.check(x=full_range((3, 8), np.uint8), atol=1e-2)


def block_product(bits, block, zero_points, depth=256, columns=35):
    """MatMulNBits at accuracy level 4, and a function that gives its exact result."""
    steps = RANDOM.integers(0, 2**bits, (columns, depth // block, block))
    scales = random((columns, depth // block)) / 2**bits
    zeros = RANDOM.integers(0, 2**bits, scales.shape) if zero_points else 2 ** (bits - 1)

    def pack(x):
        return (x if bits == 8 else x[..., ::2] | x[..., 1::2] << 4).astype(np.uint8)

    weights = {"w": pack(steps), "s": scales} | ({"z": pack(zeros)} if zero_points else {})
    attributes = f"K={depth}, N={columns}, bits={bits}, block_size={block}, accuracy_level=4"
    body = f"y = com.microsoft.MatMulNBits<{attributes}>(x, {', '.join(weights)})"
    real = (steps - np.asarray(zeros)[..., None]) * scales[..., None].astype(np.float64)

    def multiply(x):
        blocks = x.reshape(*x.shape[:-1], depth // block, block)
        scale = np.abs(blocks).max(-1, keepdims=True) / np.float32(127)
        inverse = np.divide(1, scale, out=np.zeros_like(scale), where=scale != 0)
        rounded = (blocks * inverse).round() * scale.astype(np.float64)
        return np.einsum("...bk,nbk->...n", rounded, real).astype("f")

    return make_graph(f"float[2, n, {depth}] x", body, weights), multiply


@pytest.mark.parametrize("flags", CPUS)
@pytest.mark.parametrize(
    ("bits", "block", "zero_points"),
    [(4, 32, False), (4, 128, True), (4, 16, False), (8, 32, False), (8, 64, True)],
)
def test_blocks_multiply_rounded_activations(compile_model, bits, block, zero_points, flags):
    graph, multiply = block_product(bits, block, zero_points)
    model = compile_model(graph, *flags)
    x = random((2, 23, 256))
    x[0, 0, :128] = 0
    for n in (0, 1, 2, 5, 23):
        model.check(x=x[:, :n].copy(), expected=[multiply(x[:, :n])], atol=1e-4)


def dense_layers():
    shapes = {"table": (2000, 64), "w1": (64, 96), "w2": (32, 96, 3)}
    weights = {name: random(shape) for name, shape in shapes.items()}
    body = """e = Gather(table, ids) h = MatMul(e, w1) r = Relu(h) t = Transpose<perm=[0, 2, 1]>(r)
              y = Conv<pads=[1, 1]>(t, w2)"""
    return make_graph("int64[b, n] ids", body, weights)


@pytest.mark.parametrize(("kind", "least"), [("int8", 0.9995), ("int4", 0.99)])
def test_quantize_flag_shrinks_weights_and_reports_the_change(compile_model, tmp_path, kind, least):
    ids = RANDOM.integers(0, 2000, (2, 19))
    np.save(tmp_path / "ids.npy", ids)
    exact = compile_model(dense_layers())
    small = compile_model(dense_layers(), "--quantize", kind, "-i", tmp_path / "ids.npy")
    assert small.session.get_info()["weight_bytes"] < 0.3 * exact.session.get_info()["weight_bytes"]
    ours, theirs = (model.run(ids=ids)[0].ravel().astype(float) for model in (small, exact))
    cosine = ours @ theirs / np.linalg.norm(ours) / np.linalg.norm(theirs)
    assert least < cosine < 1
    assert f"on given inputs, against the unquantised model: cosine {cosine:.5f}" in small.messages
