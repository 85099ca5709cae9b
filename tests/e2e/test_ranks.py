"""Ranks that depend on sizes or branches, and inputs that declare none."""

import itertools
import pickle

import numpy as np
import pytest
from support import assert_close, parse_model, random, save_model, tensorc

from tensorc import InferenceSession, InputError


def test_squeeze_without_axes_reaches_an_output(compile_model):
    text = """
        g (float[n, 4, 3, 3] x) => (float[] y) {
          pooled = GlobalAveragePool(x)
          features = Squeeze(pooled)
          y = MatMul(features, w)
        }"""
    model = compile_model(parse_model(text, {"w": random((4, 2))}))
    for n in (2, 1, 7):
        model.check(x=random((n, 4, 3, 3)))
    room = np.empty(4, "f")
    x = random((1, 4, 3, 3))
    model.session.run(None, {"x": x}, out={"y": room[::2]})
    assert_close([room[::2]], model.run(x=x))
    with pytest.raises(InputError, match=r"result's type and shape, float32\[2\]"):
        model.session.run(None, {"x": x}, out={"y": np.empty((1, 2), "f")})


def test_squeeze_without_axes_is_broadcast_back(compile_model):
    model = compile_model("""
        g (float[n, t, 4] x) => (float[] y) {
          wave = Sin(x)
          flat = Squeeze(wave)
          y = Add(x, flat)
        }""")
    for n, t in itertools.product((1, 3), repeat=2):
        model.check(x=random((n, t, 4)))


def test_forks_are_bounded(compile_model):
    model = compile_model("g (float[a, b, c, d, e] x) => (float[] y) { y = Squeeze(x) }")
    for sizes in itertools.product((1, 2), repeat=4):
        model.check(x=random((*sizes, 3)))
    with pytest.raises(InputError, match="axis 4 has size 1"):
        model.run(x=random((2, 2, 2, 2, 1)))


def test_a_squeezed_tensor_goes_into_an_output_sequence(compile_model):
    model = compile_model(
        "g (float[n, 3] x) => (seq(float[]) s) { y = Squeeze(x) s = SequenceConstruct(y, x) }"
    )
    for n in (1, 2):
        model.check(x=random((n, 3)))


def test_squeeze_of_a_size_that_data_decides(compile_model):
    model = compile_model("""
        g (bool[n] x) => (int64[] y, int64[?] rank) {
          found = NonZero(x)
          y = Squeeze(found)
          shape = Shape(y)
          rank = Shape(shape)
        }""")
    for x in ([0, 1, 0], [1, 1, 0], [0, 0]):
        model.check(x=np.array(x, bool))


def test_squeeze_in_a_function_and_in_a_body(compile_model):
    model = compile_model("""
        <ir_version: 10, opset_import: ["" : 21, "local" : 1]>
        g (float[n, 3] x, int64 trips) => (float[] y, float[] rows) {
          y = local.tight(x)
          rows = Loop(trips, "") <body = step (int64 i, bool c) => (bool more, float[] row) {
            more = Identity(c)
            row = Squeeze(x)
          }>
        }
        <domain: "local", opset_import: ["" : 21]> tight (a) => (b) { b = Squeeze(a) }""")
    for n in (1, 2):
        model.check(x=random((n, 3)), trips=np.array(2))


@pytest.mark.parametrize("condition", ["single", "flag"])
def test_branches_give_an_output_different_ranks(compile_model, condition):
    model = compile_model(f"""
        g (float[n, t, 4] x, bool flag) => (float[] y)
        <int64[1] zero = {{0}}, int64[1] one = {{1}}> {{
          batch = Shape<end = 1>(x)
          single = Equal(batch, one)
          y = If({condition}) <
            then_branch = drop () => (float[] a) {{ a = ReduceSum<keepdims = 0>(x, zero) }},
            else_branch = keep () => (float[] b) {{ b = Neg(x) }}>
        }}""")
    for n in (1, 3):
        model.check(x=random((n, 5, 4)), flag=np.array(n == 3))


def test_a_sum_starts_as_a_scalar(compile_model):
    model = compile_model("""
        g (float[t, 3] x, int64 trips) => (float[] y, float[] sums) <float zero = {0}> {
          y, sums = Loop(trips, "", zero) <body = step (int64 i, bool c, float[] total)
              => (bool more, float[] next, float[3] seen) {
            more = Identity(c)
            row = Gather(x, i)
            next = Add(total, row)
            seen = Identity(next)
          }>
        }""")
    for trips in (0, 1, 4):
        model.check(x=random((4, 3)), trips=np.array(trips))


def test_a_counter_becomes_a_vector(compile_model):
    model = compile_model("""
        g (float[n, 3] x, int64[1] limit) => (float[n, 3] y)
        <bool go = {1}, int64[1] one = {1}, int64 zero = {0}> {
          count, y = Loop("", go, zero, x)
          <body = step (int64 i, bool c, int64[] done, float[n, 3] h)
              => (bool[1] more, int64[] next, float[n, 3] h1) {
            next = Add(done, one)
            more = Less(next, limit)
            h1 = Tanh(h)
          }>
        }""")
    for limit in (1, 4):
        model.check(x=random((2, 3)), limit=np.int64([limit]))


@pytest.mark.parametrize("shape", [(0, 0), (0,)])
def test_a_concatenation_starts_from_a_placeholder(compile_model, shape):
    text = """
        g (float[1, 3] x, int64 trips) => (float[] y) {
          y, last = Loop(trips, "", nothing, x)
          <body = step (int64 i, bool c, float[] rows, float[1, 3] h)
              => (bool more, float[] grown, float[1, 3] next) {
            more = Identity(c)
            next = Tanh(h)
            grown = Concat<axis = 0>(rows, next)
          }>
        }"""
    model = compile_model(parse_model(text, {"nothing": np.zeros(shape, "f")}))
    x = random((1, 3))
    rows = np.concatenate([np.tanh(x), np.tanh(np.tanh(x))])
    for trips, expected in enumerate([np.zeros(shape, "f"), rows[:1], rows]):
        model.check(x=x, trips=np.array(trips), expected=[expected])


def test_a_rank_is_inferred_from_its_uses(compile_model):
    text = "g (float[] x) => (float[] y) { r = Relu(x) y = Conv(r, w) }"
    model = compile_model(parse_model(text, {"w": random((3, 2, 3, 3))}))
    model.check(x=random((1, 2, 4, 5)))


OPEN = "g (float[] x, float[] y) => (float[] z) { z = Add(x, y) }"


def test_an_open_rank_is_asked_for_or_taken_from_the_input(compile_error, tmp_path):
    assert "--shape x=" in compile_error(OPEN)
    path = save_model(OPEN, tmp_path / "open")
    session = pickle.loads(pickle.dumps(InferenceSession(path)))
    assert [port.name for port in session.get_inputs()] == ["x", "y"]
    for x, y in [(random((2, 3)), random(3)), (random(()), random((1, 2, 2)))]:
        assert_close(session.run(["z"], {"x": x, "y": y}), [x + y])
    np.savez(tmp_path / "inputs.npz", x=np.float32([[1], [2]]), y=np.float32(3))
    printed = tensorc("run", path, "--input", tmp_path / "inputs.npz").stdout
    assert printed == "z: float32[2, 1]\n  4 5\n"
