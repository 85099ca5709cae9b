"""Which keys a query sees, and that the spare room of a cache never reaches a result."""

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator
from op_cases import bind, case, make_graph
from support import assert_close, parse_model, random, reference_session

MS = "com.microsoft"
TOKENS = bind("n s p", (1, 1, 1), (2, 7, 5), (3, 1, 19), (3, 18, 37))
HEADS = "float[n, 4, s, 8] q, float[n, 2, p, 8] k, float[n, 2, p, 5] v"
FLAT = "float[n, s, 16] q, float[n, p, 16] k"


def ragged(shape, sizes):
    return np.maximum(sizes["p"] - 4 * np.arange(shape[0]), 0)


def spoil(cache, lengths):
    """Fills what lies past each entry's length with what no sum survives."""
    is_spare = np.arange(cache.shape[2])[:, None] >= np.reshape(lengths, (-1, 1, 1, 1))
    return np.where(is_spare, np.resize(np.float32([np.nan, np.inf, -3e38]), cache.shape), cache)


BANDS = {
    "causal": "is_causal=1",
    "sliding": "is_causal=1, left_window_size=2",
    "both_sides": "left_window_size=0, right_window_size=3",
    "ahead": "right_window_size=1",
}
CASES = [
    *(
        case(
            f"{name}_{cache}",
            f"{HEADS}, {inputs}",
            f"{outputs} = Attention<{attributes}>(q, k, v, {operands})",
            TOKENS,
            opset=25,
            lengths=ragged,
        )
        for name, attributes in BANDS.items()
        for cache, inputs, operands, outputs in [
            ("masked", "float[s, p] m", "m", "y"),
            ("past", "float[n, 2, 3, 8] pk, float[n, 2, 3, 5] pv", ", pk, pv", "y, ks, vs"),
            ("external", "int64[n] lengths", ", , , lengths", "y"),
        ]
    ),
    case(
        "negative_values_hide_keys",
        f"{FLAT}, int32[n, p] mask",
        f"y = {MS}.MultiHeadAttention<num_heads=2>(q, k, k, , mask)",
        TOKENS[1:],
        mask=lambda shape, _: np.resize([1, -1, 0, 2, -7], shape),
    ),
    case(
        "ends_and_starts",
        "float[n, s, 16] x, int32[p] mask",
        f"y = {MS}.Attention<num_heads=2>(x, w, b, mask)",
        bind("n s p", (2, 7, 2), (2, 9, 4)),
        weights={"w": random((16, 48)) / 4, "b": random(48)},
        mask=lambda shape, _: [7, 4, 2, 0][: shape[0]],
    ),
]


@pytest.mark.parametrize("check", CASES)
def test_matches_reference(check, compile_model):
    check(compile_model)


@pytest.mark.parametrize("width", [1, 3])
def test_keys_past_a_short_mask_are_hidden(width, compile_model):
    inputs = f"float[1, 1, 2, 4] q, float[1, 1, 5, 4] k, float[2, {width}] m"
    graph = make_graph(inputs, "y = Attention(q, k, k, m)", opset=24)
    feeds = {"q": random((1, 1, 2, 4)), "k": random((1, 1, 5, 4)), "m": random((2, width))}
    compile_model(graph).check(feeds, expected=ReferenceEvaluator(graph).run(None, feeds))


@pytest.mark.parametrize("heads", [2, 4])
def test_external_cache_ignores_its_spare_room(heads, compile_model):
    inputs = f"float[3, {heads}, s, 16] q, float[3, 2, t, 16] k, float[3, 2, t, 16] v, int64[3] n"
    body = "y = Attention<is_causal=1, softcap=9.0>(q, k, v, , , , n)"
    model = compile_model(make_graph(inputs, body, opset=24))
    k, v, n = *random((2, 3, 2, 37, 16)), np.int64([20, 0, 35])
    for steps in (1, 2, 19):
        feeds = {"q": random((3, heads, steps, 16), seed=1), "k": k, "v": v, "n": n}
        expected = reference_session(model.path).run(None, feeds)
        model.check(feeds, k=spoil(k, n), v=spoil(v, n), expected=expected)


@pytest.mark.parametrize(
    "attributes",
    ["causal=1", "causal=0", "local_window_size=0", "local_window_size=1", "local_window_size=5"],
)
def test_grouped_attention_over_a_ragged_batch(attributes, compile_model):
    inputs = (
        "float[3, s, 128] q, float[3, 2, t, 16] k, float[3, 2, t, 16] v, int32[3] last, int32 total"
    )
    body = (
        f"y, keys, values = {MS}.GroupQueryAttention<num_heads=4, kv_num_heads=2, {attributes}>"
        "(q, , , k, v, last, total)"
    )
    model = compile_model(make_graph(inputs, body))
    k, v = random((2, 3, 2, 37, 16))
    # A step of decoding, and a prompt whose shorter entries are padded.
    for steps, last, cached in [(1, [20, 0, 33], [20, 0, 33]), (9, [8, 2, 5], [0, 0, 0])]:
        feeds = {"q": random((3, steps, 128)), "k": k, "v": v, "last": np.int32(last)}
        feeds["total"] = np.array(max(last) + 1, "i")
        expected = reference_session(model.path).run(None, feeds)[0]
        actual = model.run(feeds, k=spoil(k, cached), v=spoil(v, cached))[0]
        np.testing.assert_allclose(actual, expected, 1e-4, 1e-5)


SPELLINGS = {
    "causal": "{ y = Attention<is_causal = 1>(q, k, v) }",
    "batched": """<int64[1] any = {-1}, int64[1] two = {2}, int64[1] d = {32}> {
        s = Shape<start = 2, end = 3>(q)
        flat = Concat<axis = 0>(any, s, d)
        square = Concat<axis = 0>(any, s, s)
        heads = Concat<axis = 0>(any, two, s, s)
        q3 = Reshape(q, flat)
        k3 = Reshape(k, flat)
        v3 = Reshape(v, flat)
        keys = Transpose<perm = [0, 2, 1]>(k3)
        scores = MatMul(q3, keys)
        split = Reshape(scores, heads)
        masked = Add(split, m)
        merged = Reshape(masked, square)
        weights = Softmax(merged)
        y = MatMul(weights, v3)
    }""",
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_scratch_grows_with_the_length_alone(name, compile_model):
    ports = ", ".join(f"float[b, 2, s, 32] {port}" for port in "qkv")
    text = f"g ({ports}, float[b, 1, 1, s] m) => (y) {SPELLINGS[name]}"
    model = compile_model(parse_model(text, opset=23))
    held = []
    for length in (100, 1000):
        feeds = {port: random((2, 2, length, 32), seed=ord(port)) for port in "qkv"}
        feeds["m"] = random((2, 1, 1, length))
        assert_close(model.session.run(None, feeds), reference_session(model.path).run(None, feeds))
        held.append(model.session.get_info()["total_bytes"])
    assert held[1] < 12 * held[0]
