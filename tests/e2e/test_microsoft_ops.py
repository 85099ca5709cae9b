"""The fused ops of ONNX Runtime's own domain, with dynamic dimensions."""

import numpy as np
import pytest
from op_cases import between, bind, case, make_graph
from support import random

TOKENS = bind("n s", (1, 1), (2, 7), (3, 17))
PAST = bind("n s p", (2, 7, 0), (2, 1, 17), (1, 5, 9))
X = "float[n, s, 32] x"
VECTORS = {"g": random(32, seed=5), "b": random(32, seed=6)}
TABLES = {"cos": random((40, 8), seed=7), "sin": random((40, 8), seed=8)}
PROJECTION = {"w": random((32, 96)) / 6, "b": random(96)}
CACHE = "float[n, 2, p, 16] pk, float[n, 2, p, 16] pv, int32[n] last, int32 total"
MS = "com.microsoft"


def lengths(shape, sizes):
    return sizes["s"] - np.arange(shape[0])


def padding(shape, _):
    return np.arange(shape[1]) < shape[1] - np.arange(shape[0])[:, None]


def grouped(name, inputs, operands, attributes, extra="", **options):
    body = (
        f"y, keys, values = {MS}.GroupQueryAttention<num_heads=4, kv_num_heads=2, {attributes}>"
        f"({operands}, pk, pv, last, total{extra})"
    )
    makers = {
        "last": lambda shape, sizes: np.full(shape, sizes["p"] + sizes["s"] - 1),
        "total": lambda _, sizes: sizes["p"] + sizes["s"],
    }
    return case(name, f"{inputs}, {CACHE}", body, PAST, atol=1e-4, **makers | options)


CASES = [
    case(
        "gelus",
        X,
        f"one = {MS}.Gelu(x) two = {MS}.BiasGelu(one, b) three = {MS}.FastGelu(two, g)"
        f"y = {MS}.QuickGelu(three)",
        TOKENS,
        weights=VECTORS,
    ),
    case(
        "simplified_norm",
        X,
        "y = SimplifiedLayerNormalization(x, g)",
        TOKENS,
        weights={"g": VECTORS["g"]},
    ),
    case(
        "skip_norm",
        f"{X}, float[n, s, 32] r",
        f'y, "", "", sum = {MS}.SkipLayerNormalization(x, r, g, b, g)',
        TOKENS,
        weights=VECTORS,
    ),
    case(
        "skip_simplified_norm",
        f"{X}, float[1, s, 32] r",
        f"y = {MS}.SkipSimplifiedLayerNormalization<epsilon=0.1>(x, r, g, b)",
        TOKENS,
        weights=VECTORS,
    ),
    case(
        "embedding",
        "int32[n, s] ids, int32[n, s] kinds, int32[n, s] mask",
        f"y, lengths = {MS}.EmbedLayerNormalization(ids, kinds, table, table, table, g, b, mask)",
        TOKENS,
        weights=VECTORS | {"table": random((20, 32))},
        ids=between(0, 20),
        kinds=between(0, 2),
        mask=padding,
    ),
    case(
        "fused_matmul",
        "float[s, n, 5] a, float[n, 3, 5] b",
        f"y = {MS}.FusedMatMul<alpha=0.5, transB=1, transBatchA=1>(a, b)",
        TOKENS,
    ),
    case(
        "rotary_from_offset",
        f"{X}, int64[1] at",
        f"y = {MS}.RotaryEmbedding(x, at, cos, sin)",
        TOKENS,
        weights=TABLES,
        at=between(3, 4),
    ),
    case(
        "attention",
        f"{X}, int32[n] lengths",
        f"y = {MS}.Attention<num_heads=4>(x, w, b, lengths)",
        TOKENS,
        weights=PROJECTION,
        lengths=lengths,
    ),
    case(
        "attention_with_ends_and_starts",
        "float[2, s, 32] x, int32[4] bounds",
        f"y = {MS}.Attention<num_heads=4>(x, w, b, bounds)",
        TOKENS[1:],
        weights=PROJECTION,
        bounds=lambda _, sizes: [sizes["s"], 5, 1, 0],
    ),
    case(
        "rotary_of_a_part_with_wide_tables",
        f"{X}, int64[1] at",
        f"y = {MS}.RotaryEmbedding<num_heads=2, rotary_embedding_dim=8>(x, at, cos, sin)",
        TOKENS,
        weights=TABLES,
        at=between(2, 3),
    ),
    *(
        case(
            f"fused_conv_{name}",
            "float[n, 2, s, 5] x, float[n, 3, s, 5] z",
            f'y = {MS}.FusedConv<activation="{name}", pads=[1, 1, 1, 1]{rest}>(x, w, b, z)',
            TOKENS,
            weights={"w": random((3, 2, 3, 3)), "b": random(3)},
        )
        for name, rest in [
            ("Clip", ", activation_params=[0.0, 6.0]"),
            ("HardSigmoid", ", activation_params=[0.3, 0.4]"),
            ("LeakyRelu", ", activation_params=[0.2]"),
        ]
    ),
    *(
        case(
            f"fused_gemm_{name}",
            "float[n, 32] x",
            f'y = {MS}.FusedGemm<activation="{name}", alpha=0.5{rest}>(x, w, b)',
            TOKENS,
            weights=PROJECTION,
        )
        for name, rest in [
            ("Tanh", ""),
            ("Selu", ", activation_alpha=2.0, activation_gamma=0.5"),
            ("HardSigmoid", ", activation_alpha=0.3, activation_beta=0.4"),
        ]
    ),
    case(
        "general_ops",
        "float[n, s] x",
        f"padded = {MS}.Pad(x, pads) upper = {MS}.Trilu(padded) rows = {MS}.GatherND(upper, at)"
        f'far = {MS}.CDist<metric="euclidean">(padded, rows) deep = {MS}.ExpandDims(far, axis)'
        f"y = {MS}.UnfoldTensor<dim=0, size=2, step=2>(deep)",
        TOKENS,
        weights={"pads": np.int64([1, 0, 0, 2]), "at": np.int32([[1], [0]]), "axis": np.int32(-1)},
        atol=2e-3,  # ONNX Runtime takes the root of a difference that cancels.
    ),
    case(
        "unique",
        "float[s] x",
        f"whole = Round(x) y, at, counts = {MS}.Unique(whole)",
        TOKENS,
    ),
    case("range", "int32 end", f"y = {MS}.Range(one, end)", TOKENS, weights={"one": np.int32(1)}),
    *(
        case(
            f"crop_and_resize_{mode}",
            "float[2, 3, s, 9] x, float[n, 4] boxes, int32[n] images",
            f'y = {MS}.CropAndResize<mode="{mode}", extrapolation_value=7.0>'
            "(x, boxes, images, size)",
            TOKENS,
            weights={"size": np.int32(size)},
            boxes=lambda shape, _: 0.5 + random(shape) / 3,
            images=between(0, 2),
        )
        for mode, size in [("bilinear", [4, 5]), ("nearest", [1, 3])]
    ),
    case(
        "channels_last_bytes",
        "uint8[n, s, 5, 4] x",
        f"image = {MS}.QLinearConv<channels_last=1>(x, scale, zero, w, scale, zero, scale, zero)"
        f"y = {MS}.NhwcMaxPool<kernel_shape=[1, 2]>(image)",
        TOKENS,
        weights={"w": random((3, 4, 1, 2), "B"), "scale": np.float32(0.37), "zero": np.uint8(3)},
    ),
    case(
        "product_of_int16",
        "int16[n, s] x, int16[s, 3] w",
        f"y = {MS}.MatMulInteger16(x, w)",
        TOKENS,
    ),
    case(
        "attention_with_past",
        f"{X}, float[2, n, 4, p, 8] past",
        f"y, present = {MS}.Attention<num_heads=4, unidirectional=1>(x, w, b, , past)",
        PAST,
        weights=PROJECTION,
    ),
    case(
        "quantized_attention",
        "uint8[n, s, 32] x, int32[n, s] mask",
        f"y = {MS}.QAttention<num_heads=4>(x, w, b, scale, scale, mask)",
        TOKENS,
        mask=padding,
        weights=PROJECTION | {"w": random((32, 96), np.int8), "scale": np.float32(0.07)},
    ),
    case(
        "multi_head",
        f"{X}, float[n, p, 32] k, float[n, p, 32] v, int32[n, p] mask, float[1, 4, s, p] bias",
        f"y = {MS}.MultiHeadAttention<num_heads=4>(x, k, v, b, mask, bias)",
        PAST[1:],
        weights={"b": PROJECTION["b"]},
        mask=padding,
    ),
    case(
        "multi_head_with_more_keys_than_queries",
        f"{X}, float[n, p, 32] k",
        f"y = {MS}.MultiHeadAttention<num_heads=4, unidirectional=1>(x, k, k)",
        PAST[1:],
    ),
    grouped(
        "grouped_given_positions",
        "float[n, s, 128] q, int64[n, s] at",
        "q, , ",
        "do_rotary=1",
        ", cos, sin, at",
        weights=TABLES,
        at=between(0, 30),
    ),
    grouped(
        "grouped_rotary",
        "float[n, s, 64] q, float[n, s, 32] k, float[n, s, 32] v",
        "q, k, v",
        "do_rotary=1",
        ", cos, sin",
        weights=TABLES,
    ),
    grouped("grouped_trailing_omitted", "float[n, s, 128] q", "q, , ", "causal=1", ', ""' * 9),
    grouped(
        "grouped_packed_window",
        "float[n, s, 128] q",
        "q, , ",
        "local_window_size=4, softcap=5.0, smooth_softmax=1",
    ),
]


@pytest.mark.parametrize("check", CASES)
def test_matches_reference(check, compile_model):
    check(compile_model)


def test_grouped_attention_writes_into_a_cache_with_spare_room(compile_model):
    attributes = "num_heads=4, kv_num_heads=2"
    body = f"y, keys, values = {MS}.GroupQueryAttention<{attributes}>(q, , , pk, pv, last, total)"
    model = compile_model(make_graph(f"float[n, s, 128] q, {CACHE}", body))
    last = np.int32([3, 6])
    cache = random((2, 2, 10, 16)) * (np.arange(10) < last[:, None])[:, None, :, None]
    model.check(q=random((2, 1, 128)), pk=cache, pv=2 * cache, last=last, total=np.array(7, "i"))


def test_unsupported_scheme_is_named(compile_error):
    body = f"y = {MS}.MatMulNBits<K=16, N=1, bits=3, block_size=16>(x, w, s)"
    weights = {"w": np.zeros((1, 1, 6), np.uint8), "s": np.ones((1, 1), "f")}
    assert "3 bits are not supported" in compile_error(make_graph("float[n, 16] x", body, weights))


def test_attention_on_vectors_is_refused(compile_error):
    body = f"y = {MS}.Attention<num_heads=1>(x, x)"
    assert "needs an input of rank 3" in compile_error(make_graph("float[3] x", body))
