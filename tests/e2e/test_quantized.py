"""Quantised ops with dynamic dimensions, and the types of 8 bits and fewer."""

import re

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from onnx.reference.ops.op_dequantize_packed import GGUF_BLOCK_SIZES, GGUF_FORMATS
from op_cases import between, bind, case, make_graph
from support import random

ROWS = bind("n", 1, 7, 67)
BYTES = between(0, 256)
RANDOM = np.random.default_rng(0)
# Weights have 7 bits, since without VNNI the reference saturates pairs of products at 16 bits.
PARAMETERS = {
    "s": np.float32(0.02),
    "z": np.uint8(121),
    "coarse": np.float32(0.0437),
    "fine": np.float32(1 / 256),
    "zero": np.uint8(0),
    "w": RANDOM.integers(-64, 64, (70, 19), np.int8),
    "k": RANDOM.integers(-64, 64, (19, 4, 3, 3), np.int8),
    "ws": RANDOM.uniform(0.001, 0.002, 19).astype("f"),
    "wz": np.zeros(19, np.int8),
    "bias": RANDOM.integers(-999, 999, 19, np.int32),
    "real_bias": random(19),
}


def quantized(name, inputs, body, **options):
    words = set(body.replace("(", " ").replace(")", " ").replace(",", " ").split())
    weights = {key: value for key, value in PARAMETERS.items() if key in words}
    makers = {"x": BYTES, "u": BYTES}
    return case(name, inputs, body, ROWS, weights=weights, **makers | options)


def packed(bits, depth, zero_points):
    blocks = -(-depth // 16)
    weights = {
        "w": RANDOM.integers(0, 256, (19, blocks, 2 * bits), np.uint8),
        "s": random((19, blocks)) / 2**bits,
    }
    if zero_points:
        weights["z"] = RANDOM.integers(0, 256, (19, -(-blocks * bits // 8)), np.uint8)
    attributes = f"K={depth}, N=19, bits={bits}, block_size=16"
    body = f"y = com.microsoft.MatMulNBits<{attributes}>(x, {', '.join(weights)})"
    return case(
        f"matmul_{bits}_bits_{depth}", f"float[2, n, {depth}] x", body, ROWS, weights=weights
    )


CASES = [
    quantized(
        "per_axis",
        "float[n, 19] r",
        "q = QuantizeLinear(r, ws, wz) y = DequantizeLinear(q, ws, wz)",
    ),
    case(
        "ragged_blocks",
        "int8[3, n] x, float[3, blocks] s",
        "y = DequantizeLinear<block_size=4>(x, s)",
        bind("n blocks", (8, 2), (67, 17)),
    ),
    quantized(
        "dequantized_matmul",
        "uint8[n, 70] x",
        "a = DequantizeLinear(x, s, z) b = DequantizeLinear(w, ws, wz) y = Gemm(a, b, real_bias)",
    ),
    quantized(
        "dequantized_conv",
        "uint8[1, 4, n, 5] x",
        "a = DequantizeLinear(x, s, z) b = DequantizeLinear<axis=0>(k, ws, wz)"
        "y = Conv<pads=[1, 1, 1, 1]>(a, b, real_bias)",
    ),
    quantized("dynamic", "float[n, 70] r", "q, step, origin = DynamicQuantizeLinear(r)"),
    quantized("matmul_integer", "uint8[2, n, 70] x", "y = MatMulInteger(x, w, z, wz)"),
    quantized("conv_integer", "uint8[1, 4, n, 5] x", "y = ConvInteger<pads=[1, 1, 1, 1]>(x, k, z)"),
    quantized("matmul", "uint8[n, 70] x", "y = QLinearMatMul(x, s, z, w, ws, wz, s, z)"),
    quantized(
        "conv",
        "uint8[1, 4, n, 5] x",
        "y = QLinearConv<pads=[1, 1, 1, 1]>(x, s, z, k, ws, wz, s, z, bias)",
    ),
    quantized(
        "gemm",
        "uint8[n, 70] x",
        "y = com.microsoft.QGemm<alpha=0.5>(x, s, z, w, ws, wz, bias, s, z)",
    ),
    quantized(
        "gemm_to_float", "uint8[70, n] x", "y = com.microsoft.QGemm<transA=1>(x, s, z, w, ws, wz)"
    ),
    quantized(
        "gemm_to_scaled_float",
        "uint8[n, 70] x",
        "y = com.microsoft.QGemm(x, s, z, w, ws, wz, bias, s)",
    ),
    quantized(
        "matmul_to_float_with_column_scales_first",
        "uint8[n, 70] x",
        "y = com.microsoft.MatMulIntegerToFloat(x, w, ws, s, z, wz)",
    ),
    quantized(
        "matmul_to_float_with_row_scales_second",
        "uint8[n, 70] x, float[n, 1] rows",
        "y = com.microsoft.MatMulIntegerToFloat(x, w, ws, rows, z, wz)",
    ),
    quantized(
        "average_pool_counts_its_overhang",
        "uint8[n, 2, 8] x",
        "y = com.microsoft.QLinearAveragePool<kernel_shape=[3], strides=[3], ceil_mode=1,"
        " count_include_pad=1>(x, s, z, s, z)",
    ),
    quantized(
        "dynamic_matmul",
        "float[n, 70] r",
        "y = com.microsoft.DynamicQuantizeMatMul(r, w, ws, wz, real_bias)",
    ),
    quantized(
        "matmul_to_float",
        "uint8[n, 70] x",
        "y = com.microsoft.MatMulIntegerToFloat(x, w, s, ws, z, wz)",
    ),
    quantized(
        "add_and_concat",
        "uint8[n, 9] x, uint8[9] u",
        "sum = com.microsoft.QLinearAdd(x, s, z, u, s, z, s, z)"
        "y = com.microsoft.QLinearConcat<axis=0>(s, z, sum, s, z, x, s, z)",
    ),
    quantized(
        "activations",
        "uint8[n, 9] x",
        "leaky = com.microsoft.QLinearLeakyRelu<alpha=0.13>(x, s, z, s, z)"
        "y = com.microsoft.QLinearSigmoid(leaky, s, z, s, z)",
    ),
    quantized(
        "global_pool",
        "uint8[2, n, 3, 5] x",
        "y = com.microsoft.QLinearGlobalAveragePool<channels_last=1>(x, s, z, s, z)",
    ),
    quantized(
        "multiply_and_choose",
        "uint8[n, 9] x, uint8[9] u, bool[n, 1] c",
        "product = com.microsoft.QLinearMul(x, s, z, u, s, z, coarse, z)"
        "y = com.microsoft.QLinearWhere(c, product, coarse, z, x, s, z, coarse, z)",
    ),
    *(
        quantized(
            f"softmax_{opset}",
            "uint8[n, 3, 5] x",
            f"y = com.microsoft.QLinearSoftmax<axis=1, opset={opset}>(x, s, z, fine, zero)",
        )
        for opset in (12, 13)
    ),
    *(
        quantized(
            f"windowed_pool_{last}",
            "uint8[2, 4, n, 5] x",
            "y = com.microsoft.QLinearAveragePool<kernel_shape=[3, 3], pads=[1, 1, 1, 1], "
            f"strides=[1, 2], channels_last={last}, count_include_pad={last}>(x, s, z, coarse, z)",
        )
        for last in (0, 1)
    ),
    packed(4, 64, zero_points=False),
    packed(4, 40, zero_points=True),
    packed(8, 32, zero_points=True),
    case(
        "gather_blocks",
        "int64[2, n] i",
        "y = com.microsoft.GatherBlockQuantized<block_size=16>(w, i, s, z)",
        ROWS,
        weights={
            "w": RANDOM.integers(0, 256, (10, 32), np.uint8),
            "s": random((10, 4)),
            "z": RANDOM.integers(0, 256, (10, 2), np.uint8),
        },
    ),
]


@pytest.mark.parametrize("check", CASES)
def test_matches_reference(check, compile_model):
    check(compile_model)


@pytest.mark.parametrize(
    "name", ["float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float4_e2m1fn"]
)
def test_narrow_float_rounds_every_half_as_ml_dtypes_does(name, compile_model):
    dtype = np.dtype(getattr(ml_dtypes, name))
    code = onnx.helper.np_dtype_to_tensor_dtype(dtype)
    body = f"narrow = Cast<to={code}, saturate=0>(x) y = Cast<to=1>(narrow)"
    model = compile_model(make_graph("float16[n] x", body))
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    with np.errstate(all="ignore"):
        expected = halves.astype("f").astype(dtype).astype("f")
    model.check(x=halves, expected=[expected], rtol=0, atol=0)


def dequantize_packed(name, shape):
    return f'y = DequantizePacked<format="{name}", shape={shape}>(x)'


@pytest.mark.parametrize("name", [name for name in GGUF_FORMATS if not re.search("iq[123]", name)])
def test_gguf_blocks_decode_as_in_the_reference(name, compile_model):
    elements, size = GGUF_BLOCK_SIZES[GGUF_FORMATS[name]]
    x = np.random.default_rng(0).integers(0, 256, (256, size), np.uint8)
    x[:, 0] = np.arange(256)  # Some formats have a scale of one byte here.
    model = make_graph("uint8[n] x", dequantize_packed(name, [128, 2 * elements]), opset=29)
    with np.errstate(all="ignore"):
        expected = ReferenceEvaluator(model).run(None, {"x": x.ravel()})
    compile_model(model).check(x=x.ravel(), expected=expected, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("name", "shape", "cause"),
    [
        ("gguf:iq2_xs", [256], "'iq2_xs' is not supported"),
        ("gguf:q4_0", [2, 16], "do not divide into blocks of 32"),
        ("gguf:q4_0", [2, 32], "numbers of bytes differ: 18 and 36"),
    ],
)
def test_bad_packed_weights_are_refused(name, shape, cause, compile_error):
    assert cause in compile_error(
        make_graph("uint8[18] x", dequantize_packed(name, shape), opset=29)
    )


def test_integer_sums_do_not_saturate(compile_model):
    w = np.tile(np.int8([127, -128]), (301, 9))
    model = compile_model(make_graph("uint8[n, 301] x", "y = MatMulInteger(x, w)", {"w": w}))
    x = np.full((7, 301), 255, np.uint8)
    model.check(x=x, expected=[x.astype(np.int32) @ w])
