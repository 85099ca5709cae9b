"""KV caches that grow where they lie: in the caller's buffer, or as state."""

import numpy as np
import pytest
from openvino_support import constant, op, parameter, save, variable
from support import EXPORTS, assert_close, random, reference_session

import tensorc
from models.decoding import Decoder, decoder_inputs, random_cache

ATTEND = """g (float[n, 3, t, 32] past, float[n, 3, s, 32] x) => (y, present) {
    present = Concat<axis = 2>(past, x)
    keys = Transpose<perm = [0, 1, 3, 2]>(present)
    scores = MatMul(x, keys)
    weights = Softmax(scores)
    y = MatMul(weights, present)
}"""


def count_bytes(model):
    """This includes scratch. Heads of 32 fill a panel on every CPU, so none holds packed values."""
    return model.session.get_info()["total_bytes"]


@pytest.mark.parametrize("batch", [1, 2])
def test_a_shared_buffer_is_never_staged(batch, compile_model):
    model = compile_model(ATTEND, "--remarks")
    assert "can update 'past' in place" in model.messages
    reference = reference_session(model.path)
    room = np.full((batch, 3, 6000, 32), np.nan, "f")
    room[:, :, :5000] = random((batch, 3, 5000, 32))
    length = 5000
    for steps in (1, 2, 1):
        feeds = {"past": room[:, :, :length], "x": random((batch, 3, steps, 32), seed=length)}
        expected = reference.run(None, feeds)
        length += steps
        present = room[:, :, :length]
        actual = model.session.run(None, feeds, out={"present": present})
        assert actual[1] is present
        assert_close(actual, expected)
    assert np.isnan(room[:, :, length:]).all()
    assert count_bytes(model) < room.nbytes / 4


@pytest.mark.parametrize(
    "select_past",
    [np.s_[:, :, :5], np.s_[:, :, :0], np.s_[::-1, :, 9:4:-1], np.s_[:, :, :1500:3], np.s_[:0]],
)
@pytest.mark.parametrize("order", ["C", "F"])
def test_other_buffers_get_a_copy(select_past, order, compile_model):
    model = compile_model(ATTEND)
    past = random((2, 3, 1500, 32))[select_past]
    feeds = {"past": past, "x": random((len(past), 3, 2, 32), seed=1)}
    expected = np.concatenate([past, feeds["x"]], 2)
    room = np.full((len(past), 3, 1600, 32), np.nan, "f", order)
    length = expected.shape[2]
    actual = model.session.run(None, feeds, out={"present": room[:, :, :length]})
    assert_close(actual, [model.run(feeds)[0], expected], rtol=0, atol=0)
    assert np.isnan(room[:, :, length:]).all()


@pytest.mark.parametrize("select_past", [np.s_[:], np.s_[:, :, ::-1]])
def test_a_long_past_is_copied_in_pieces(select_past, compile_model):
    past, x = random((1, 3, 7001, 32))[select_past], random((1, 3, 2, 32), seed=1)
    present = compile_model(ATTEND).session.run(None, {"past": past, "x": x})[1]
    np.testing.assert_array_equal(present, np.concatenate([past, x], 2))


def test_an_empty_past_may_have_another_batch_size(compile_model):
    model = compile_model(ATTEND.replace("[n, 3, t", "[m, 3, t"), "--remarks")
    assert "can update 'past' in place" in model.messages
    for past in [(1, 3, 0, 32), (5, 3, 0, 32), (2, 3, 4, 32)]:
        model.check(past=random(past), x=random((2, 3, 2, 32), seed=1))


def test_a_cache_that_is_cut_short_keeps_its_first_entries(compile_model):
    model = compile_model("""g (float[n, t, 8] past, float[2, s, 8] x) => (present) {
        zeros = Constant<value_ints = [0, 0]>()
        ends = Constant<value_ints = [2, 3]>()
        kept = Slice(past, zeros, ends)
        present = Concat<axis = 1>(kept, x)
    }""")
    room = random((4, 9, 8))
    feeds = {"past": room[:, :5], "x": random((2, 4, 8), seed=1)}
    expected = model.check(feeds)
    assert_close(model.session.run(None, feeds, out={"present": room[:2, :7]}), expected)


def test_an_input_that_shares_the_buffer_keeps_its_value(compile_model):
    model = compile_model("""g (float[t, 4] past, float[s, 4] x) => (present, y) {
        twice = Add(x, x)
        present = Concat<axis = 0>(past, twice)
        total = ReduceSum(present)
        y = Add(x, total)
    }""")
    room = random((8, 4))
    feeds = {"past": room[:2], "x": room[:4]}
    expected = reference_session(model.path).run(None, feeds)
    assert_close(model.session.run(None, feeds, out={"present": room[:6]}), expected)


def test_bad_buffers_are_refused(compile_model):
    session = compile_model(ATTEND).session
    feeds = {"past": random((1, 3, 2, 32)), "x": random((1, 3, 1, 32))}
    with pytest.raises(tensorc.InputError, match=r"'present'.*\[1, 3, 4, 32\].*\[1, 3, 3, 32\]"):
        session.run(None, feeds, out={"present": random((1, 3, 4, 32))})
    with pytest.raises(TypeError, match=r"'present'.*float32"):
        session.run(None, feeds, out={"present": np.zeros((1, 3, 3, 32))})
    with pytest.raises(tensorc.InputError, match="presents"):
        session.run(None, feeds, out={"presents": random((1, 3, 3, 32))})


@pytest.mark.parametrize("name", ["gpt2_script", "llama_script", "llama_dynamo23"])
def test_exported_decoders_grow_in_place(name, compile_model):
    case = EXPORTS / name
    model = compile_model(case / "model.onnx", "--remarks")
    cache = random_cache(case, 0)
    assert model.messages.count("in place") == len(cache)
    reference, decoder = reference_session(model.path), Decoder(model.session, cache, capacity=9)
    for ids in ([5, 6, 7], [8], [9], [1, 2]):
        logits, *present = reference.run(None, decoder_inputs(ids, cache))
        cache = dict(zip(cache, present, strict=True))
        assert_close(decoder.step(ids), [logits, *present], rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("grows", [False, True])
def test_grouped_query_attention_updates_in_place(grows, compile_model):
    model = compile_model(
        """g (float[n, s, 256] q, float[n, 2, t, 32] k, float[n, 2, t, 32] v, int32[n] last,
              int32 total) => (y, keys, values) {
            y, keys, values = com.microsoft.GroupQueryAttention<num_heads = 4, kv_num_heads = 2>(
                q, , , k, v, last, total)
        }"""
    )
    rooms = np.zeros((2, 2, 2, 3000, 32), "f")
    rooms[..., :2000, :] = random((2, 2, 2, 2000, 32))
    k, v = rooms[..., : 2000 if grows else 2500, :]
    feeds = {"q": random((2, 1, 256)), "k": k, "v": v}
    feeds |= {"last": np.int32([2000, 2000]), "total": np.array(2001, "i")}
    expected = reference_session(model.path).run(None, feeds)
    keys, values = rooms[..., : 2001 if grows else 2500, :]
    assert_close(model.session.run(None, feeds, out={"keys": keys, "values": values}), expected)
    assert count_bytes(model) < keys.nbytes / 2


def test_state_grows_in_place_and_follows_beams(compile_model, tmp_path):
    """As language models are converted: an empty first value, and rows picked before each step."""
    x, beams = parameter("x", [-1, 2, -1, 16]), parameter("beams", [-1], np.int32)
    cache = variable("cache", [-1, 2, -1, 16])
    batch = op.gather(op.shape_of(x), constant([0]), constant(0))
    first = op.broadcast(constant(0, "f"), op.concat([batch, constant([2, 0, 16])], 0))
    present = op.concat([op.gather(op.read_value(first, cache), beams, constant(0)), x], 2)
    y = op.reduce_sum(op.tanh(op.matmul(x, present, False, True)), [3])
    xml = save(tmp_path / "cache.xml", [y], [x, beams], [op.assign(present, cache)])
    model = compile_model(xml, "--remarks")
    assert "can update 'cache' in place" in model.messages
    session, expected = model.session, np.zeros((2, 2, 0, 16), "f")

    def step(rows, steps=1):
        nonlocal expected
        x = random((len(rows), 2, steps, 16), seed=expected.size) / 4
        picked = [expected[row] if row < len(expected) else 0 * expected[0] for row in rows]
        expected = np.concatenate([picked, x], 2)
        y = np.tanh(x @ expected.swapaxes(2, 3)).sum(3)
        model.check(x=x, beams=np.int32(rows), expected=[y], atol=1e-4)

    def find_state():
        return session.get_state()["cache"]

    step([0, 1], 40)
    allocations = session.get_info()["allocations"]
    for _ in range(20):
        step([0, 1])
    assert session.get_info()["allocations"] <= allocations + 1
    for rows in [[0, 1]] * 30 + [[1, 0], [1, 1, 0], [0, 1, 2], [0, 1], [7, 1]]:
        step(rows)
    np.testing.assert_array_equal(find_state(), expected)
    session.set_state({"cache": find_state()})
    step([0, 1])
    np.testing.assert_array_equal(find_state(), expected)
