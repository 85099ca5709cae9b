"""Defaults, extremes and old forms of operators, which ONNX's node tests do not reach."""

import math

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx_text import graph, ints
from support import random


@pytest.mark.parametrize(
    ("opset", "kind", "dtype"),
    [
        (9, "float", "f"),
        (9, "float16", "e"),
        (13, "float", "f"),
        (13, "float16", "e"),
        (13, "double", "d"),
    ],
)
def test_clip_defaults_to_finite_bounds(opset, kind, dtype, compile_model):
    model = compile_model(graph(f"{kind}[n] x", "y = Clip(x)", opset=opset))
    model.check(x=np.array([-np.inf, 1, np.nan, np.inf], dtype))


def test_cast_to_less_than_a_byte_rounds_to_even(compile_model):
    nodes = """i4 = Cast<to = 22>(x) y0 = Cast<to = 1>(i4)
               u4 = Cast<to = 21>(x) y1 = Cast<to = 1>(u4)
               i2 = Cast<to = 26>(x) y2 = Cast<to = 1>(i2)
               folded = CastLike(c, i4) y3 = Cast<to = 1>(folded)"""
    x = np.float32([-0.4, 0.5, 0.6, 1.4])
    model = graph("float[n] x", nodes, {"c": np.float32([-2.7, -1.5, 2.5, 6.9])}, opset=25)
    compile_model(model).check(x=x, expected=[*[np.rint(x)] * 3, np.float32([-3, -2, 2, 7])])


def test_six_bit_floats_are_read_from_both_fields(compile_model):
    values = np.float32([0.125, -7.5, 1, 3.25, -0.5])
    model = graph(
        "float6e2m3[n] x",
        "y0 = Cast<to = 1>(x) y1 = Cast<to = 1>(raw) y2 = Cast<to = 1>(typed)",
        {"raw": values.astype(ml_dtypes.float6_e2m3fn)},
        opset=28,
    )
    model.graph.initializer.append(
        onnx.helper.make_tensor("typed", onnx.TensorProto.FLOAT6E2M3, [5], values)
    )
    compile_model(model).check(x=values.astype(ml_dtypes.float6_e2m3fn), expected=[values] * 3)


def test_exponent_that_the_base_cannot_hold_keeps_its_parity(compile_model):
    exponents = ints(2**24 + 1, 2**24 + 2, -(2**31) - 1, 2**53 + 1, 3)
    model = graph(
        "float[n] x, int64[n] whole, double[n] real",
        "y0 = Pow(x, whole) y1 = Pow(x, real) y2 = Pow(x, odd)",
        {"odd": np.int32(2**24 + 1)},
    )
    compile_model(model).check(
        x=-np.ones(5, "f"),
        whole=exponents,
        real=np.float64([2**24 + 1, 2**24 + 2, 2**40 + 1, 2 + 1e-10, 3]),
        expected=np.float32([[-1, 1, -1, -1, -1], [-1, 1, -1, np.nan, -1], [-1] * 5]),
    )


@pytest.mark.parametrize("outputs", ["y, m, v, saved_m, saved_v", "y0, y1, y2, y3, y4"])
def test_old_batch_norm_trains_if_it_names_its_statistics(outputs, compile_model):
    weights = {name: abs(random(3, seed=seed)) for seed, name in enumerate("abcd")}
    nodes = f"{outputs} = BatchNormalization<momentum = 0.7>(x, a, b, c, d)"
    compile_model(graph("float[n, 3, w] x", nodes, weights, opset=13)).check(x=random((5, 3, 7)))


def test_dilated_window_that_misses_the_input(compile_model):
    window = "<kernel_shape = [2], dilations = [3], pads = [1, 1]>(x)"
    model = compile_model(
        graph("float[1, 2, w] x", f"y0 = MaxPool{window} y1 = AveragePool{window}")
    )
    for w in (2, 3, 7):
        model.check(x=random((1, 2, w)))


def test_embedding_counts_only_the_ones_of_its_mask(compile_model):
    nodes = "y, ylengths = com.microsoft.EmbedLayerNormalization(ids, , table, table, , g, g, mask)"
    weights = {"table": random((4, 8)), "g": random(8)}
    model = compile_model(graph("int32[n, s] ids, int32[n, s] mask", nodes, weights))
    model.check(ids=np.int32([[0, 3, 1]]), mask=np.int32([[1, 2, 1]]))


def test_gelu_keeps_the_digits_of_its_tail(compile_model):
    model = compile_model(graph("float[n] x", 'y0 = Gelu(x) y1 = Gelu<approximate = "tanh">(x)'))
    x = np.float32([*np.linspace(-4, 9, 999), 1e-20, -1e30, 1e30, np.inf, np.nan]).astype("d")
    exact = x * np.vectorize(math.erfc)(-x / math.sqrt(2)) / 2
    approximate = x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2
    model.check(x=x.astype("f"), expected=np.float32([exact, approximate]), rtol=1e-4, atol=0)
