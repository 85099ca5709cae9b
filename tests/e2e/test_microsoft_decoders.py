"""The layers that ONNX Runtime's model builder writes for language models."""

import numpy as np
import onnx
import pytest
from op_cases import between, bind, case, make_graph
from support import assert_close, random, reference_session

MS = "com.microsoft"
TOKENS = bind("n s", (1, 1), (2, 7), (1, 17))
TABLES = {"cos": random((64, 8), seed=7), "sin": random((64, 8), seed=8)}
ROUTED = "float[t, 32] x, float[t, 5] scores"
COUNTS = bind("t", 1, 7, 67)
SWIGLU = (
    'activation_type="swiglu", swiglu_fusion=1, activation_alpha=1.702, activation_beta=1.0,'
    "swiglu_limit=1.5"
)


def random_bytes(*shape):
    return np.random.default_rng(len(shape)).integers(0, 256, shape, np.uint8)


def experts(name, attributes, width):
    weights = {
        "w1": random((5, width, 32)) / 6,
        "b1": random((5, width)),
        "w2": random((5, 32, 64), seed=1) / 8,
        "b2": random((5, 32)),
    }
    body = f"y = {MS}.MoE<{attributes}>(x, scores, w1, b1, w2, b2)"
    return case(name, ROUTED, body, COUNTS, weights=weights)


def quantized_experts(name, bits, block, extra=""):
    weights = {"b1": random((5, 128))}
    for layer, rows, depth in [(1, 128, 32), (2, 32, 64)]:
        scales = (5, rows, depth // block) if block else (5, rows)
        weights[f"w{layer}"] = random_bytes(5, rows, depth * bits // 8)
        weights[f"s{layer}"] = random(scales) / 2 ** (bits + 1)
        weights[f"z{layer}"] = random_bytes(*scales[:-1], scales[-1] * bits // 8)
    blocks = f", block_size={block}" if block else ""
    body = (
        f"y = {MS}.QMoE<k=2, expert_weight_bits={bits}, {SWIGLU}{blocks}>"
        f"(x, scores, w1, s1, b1, w2, s2{extra})"
    )
    positive = {"scores": lambda shape, _: abs(random(shape))}
    return case(name, ROUTED, body, COUNTS, weights=weights, atol=1e-4, **positive)


def linear_attention(rule, query_heads, key_heads, decays):
    inputs = (
        f"float[n, s, {8 * query_heads}] q, float[n, s, {8 * key_heads}] k, float[n, s, 24] v,"
        f"float[n, 4, 8, 6] state, float[n, s, {decays}] decay, float[n, s, 4] beta"
    )
    body = (
        f"y, next = {MS}.LinearAttention<q_num_heads={query_heads}, kv_num_heads=4,"
        f'update_rule="{rule}">(q, k, v, state, decay, beta)'
    )
    makers = {
        "k": lambda shape, _: random(shape, seed=9) / 3,
        "decay": lambda shape, _: -abs(random(shape)),
        "beta": lambda shape, _: abs(np.tanh(random(shape))),
    }
    return case(f"linear_attention_{rule}", inputs, body, TOKENS, **makers)


SHUFFLED = np.random.default_rng(0).permutation(96) // 32

CASES = [
    experts("experts", "k=1", 64),
    experts("experts_gelu", 'k=3, activation_type="gelu", normalize_routing_weights=1', 64),
    experts("experts_swiglu", f"k=2, {SWIGLU}", 128),
    quantized_experts("experts_of_8_bits", 8, 0),
    quantized_experts("experts_in_blocks", 4, 16),
    quantized_experts("experts_with_zero_points", 4, 16, ", , , , , z1, z2"),
    quantized_experts("experts_with_zero_points_of_rows", 4, 0, ", , , , , z1, z2"),
    quantized_experts("experts_with_own_weights", 4, 0, ", , , , , , , , scores"),
    linear_attention("gated_delta", 2, 2, 4),
    linear_attention("gated", 8, 4, 32),
    linear_attention("delta", 4, 4, 4),
    linear_attention("linear", 4, 1, 4),
    case(
        "causal_conv",
        "float[n, 6, s] x, float[n, 6, 4] state",
        f'y, next = {MS}.CausalConvWithState<activation="silu", dilation=2>(x, w, b, state)',
        TOKENS,
        weights={"w": random((6, 1, 3)), "b": random(6)},
    ),
    case(
        "causal_conv_channels_last",
        "float[n, s, 6] x",
        f"y, next = {MS}.CausalConvWithState<channels_last=1>(x, w)",
        TOKENS,
        weights={"w": random((6, 1, 3))},
    ),
    case(
        "gates",
        "float[n, s, 8] x, float[n, s, 8] z, float[n, s, 1] row",
        f"decay, beta = {MS}.LinearAttentionGate(x, w, w, z)"
        f"normal = {MS}.GatedRMSNorm(decay, scale, z) soft = {MS}.ScaledSiLU<alpha=0.5>(beta)"
        f"y = {MS}.GatedAdd(normal, soft, row)",
        TOKENS,
        weights={"w": random(8), "scale": random(4)},
    ),
    *(
        case(
            f"rotary_of_three_positions_{layout}",
            "float[n, s, 32] x, int64[3, n, s] at",
            f"y = {MS}.MRotaryEmbedding<num_heads=2, mrope_section=[4, 2, 2],"
            f"mrope_layout={layout}, scale=2.0>(x, at, cos, sin)",
            TOKENS,
            weights=TABLES,
            at=between(0, 64),
        )
        for layout in (0, 1)
    ),
    case(
        "multi_head_in_a_buffer_with_beams",
        "float[4, 1, 32] x, float[4, 2, 9, 16] pk, float[4, 2, 9, 16] pv, int32[1] past,"
        "int32[2, 2, 9] beams",
        f"y, keys, values = {MS}.MultiHeadAttention<num_heads=2>"
        "(x, x, x, , , , pk, pv, past, beams)",
        bind("p", 1, 8),
        past=lambda _, sizes: [sizes["p"]],
        beams=between(0, 2),
    ),
    case(
        "decoder_masked_cross_attention",
        "float[n, 1, 32] x, float[n, 2, s, 16] k, float[n, 2, s, 16] v",
        f"y = {MS}.DecoderMaskedMultiHeadAttention<num_heads=2>(x, k, v)",
        TOKENS,
    ),
]


@pytest.mark.parametrize("check", CASES)
def test_matches_reference(check, compile_model):
    check(compile_model)


@pytest.mark.parametrize(
    ("groups", "is_input"), [(SHUFFLED, False), (np.arange(96) % 5 % 3, False), (SHUFFLED, True)]
)
def test_weights_reordered_by_group_indices(groups, is_input, compile_model):
    """With `g_idx`, ONNX Runtime ignores packed zero points, so it is given them as floats."""
    body = f"y = {MS}.MatMulNBits<K=96, N=5, bits=4, block_size=32>(x, w, s, z, g)"
    inputs = "float[t, 96] x" + (", int32[96] g" if is_input else "")
    feeds = {"x": random((7, 96))}
    weights = {"w": random_bytes(5, 3, 16), "s": random((5, 3)) / 9}
    (feeds if is_input else weights)["g"] = np.int32(groups)
    packed = random_bytes(5, 2)
    floats = np.stack([packed & 15, packed >> 4], -1).reshape(5, 4)[:, :3].astype("f")
    expected = compile_model(make_graph(inputs, body, weights | {"z": floats})).check(feeds)
    compile_model(make_graph(inputs, body, weights | {"z": packed})).check(feeds, expected=expected)


def test_multi_head_attention_gives_its_scores(compile_model):
    body = f"y, keys, values, scores = {MS}.MultiHeadAttention<num_heads=2>(x, k, k)"
    model = make_graph("float[n, s, 32] x, float[n, 2, 9, 16] k", body)
    del model.graph.output[1:3]
    model.graph.output[1].type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    compile_model(model).check(x=random((2, 7, 32)), k=random((2, 2, 9, 16)))


def decode(model, steps, cache, rows_in_use, **more):
    """Feeds each runtime its own cache, and compares the outputs and the rows that are in use."""
    reference = reference_session(model.path)
    ours = theirs = (cache, cache)
    total = 0
    for count in steps:
        total += count
        feeds = {"q": random((1, count, 128), seed=total), "total": np.array(total, "i")}
        feeds |= {"last": np.int32([total - 1])} | {
            k: make(count, total) for k, make in more.items()
        }
        y, *ours = model.run(feeds, pk=ours[0], pv=ours[1])
        expected, *theirs = reference.run(None, feeds | {"pk": theirs[0], "pv": theirs[1]})
        used = np.s_[:, :, : rows_in_use(total)]
        assert_close(
            [y, *(x[used] for x in ours)], [expected, *(x[used] for x in theirs)], atol=1e-4
        )


def grouped_layer(attributes, extra, cache="float[1, 2, c, 16]", inputs="", weights=None):
    return make_graph(
        f"float[1, s, 128] q, {cache} pk, {cache} pv, int32[1] last, int32 total{inputs}",
        f"y, keys, values = {MS}.GroupQueryAttention<num_heads=4, kv_num_heads=2, {attributes}>"
        f"(q, , , pk, pv, last, total, {extra})",
        weights,
    )


def test_sliding_cache_drops_old_tokens(compile_model):
    attributes = "local_window_size=4, sliding_window_cache=1, do_rotary=1"
    bias = ", float[1, 1, s, t] bias"
    model = compile_model(
        grouped_layer(attributes, "cos, sin, , bias", inputs=bias, weights=TABLES)
    )
    for capacity, steps in [(4, [3, 1, 1, 1, 6, 1]), (7, [9, 1, 1, 1, 1, 2, 11, 1])]:
        decode(
            model,
            steps,
            np.zeros((1, 2, capacity, 16), "f"),
            lambda total, c=capacity: total if total <= c else c - (c - total) % (c - 3),
            bias=lambda count, total: random((1, 1, count, total)),
        )


@pytest.mark.parametrize(
    ("bits", "kind", "scales"), [(8, "PER_TENSOR", (1,)), (4, "PER_CHANNEL", (1, 2, 1, 16))]
)
def test_cache_may_hold_integers(bits, kind, scales, compile_model):
    attributes = f'k_quant_type="{kind}", v_quant_type="{kind}", kv_cache_bit_width={bits}'
    dtype = "int8" if bits == 8 else "uint8"
    weights = {"scale": (3 + abs(random(scales))) / 2**bits}
    layer = grouped_layer(
        attributes, '"", , , , , scale, scale', f"{dtype}[1, 2, c, {2 * bits}]", weights=weights
    )
    decode(
        compile_model(layer), [5, 1, 1], np.zeros((1, 2, 0, 2 * bits), dtype), lambda total: total
    )


def test_sparse_attention_sees_only_its_blocks(compile_model):
    """ONNX Runtime runs this layer only on buffers that it shares, so a dense mask is the judge."""
    layouts = np.tril(np.ones((2, 3, 3), bool))
    layouts[0, 2, 0] = layouts[1, 2, 1] = layouts[1, 1, 0] = False
    weights = {
        "starts": np.int32([[0, 1, 3, 5], [0, 1, 2, 4]]),
        "columns": np.int32([[0, 0, 1, 1, 2], [0, 1, 0, 2, -1]]),
    }
    sparse = make_graph(
        "float[1, s, 128] q, float[1, 2, 48, 16] pk, int32[1] lengths, int32 total",
        f"y = {MS}.SparseAttention<num_heads=4, kv_num_heads=2, sparse_block_size=16>"
        "(q, , , pk, pk, starts, columns, total, lengths)",
        weights,
    )
    dense = grouped_layer("causal=1", '"", , , bias', inputs=", float[1, 4, s, t] bias")
    seen = np.kron(np.tile(layouts, (2, 1, 1)), np.ones((16, 16)))
    model, cache = compile_model(sparse), random((1, 2, 48, 16))
    for count, total in [(37, 37), (1, 20), (1, 48)]:
        feeds = {"q": random((1, count, 128), seed=1), "pk": cache, "total": np.array(total, "i")}
        bias = np.where(seen[None, :, total - count : total, :total], 0, -1e9).astype("f")
        rest = {"pv": cache, "last": np.int32([total - 1]), "bias": bias}
        expected = reference_session(dense.SerializeToString()).run(["y"], feeds | rest)
        model.check(feeds, lengths=np.int32([total]), expected=expected)
