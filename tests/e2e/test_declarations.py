"""A file's declarations are hints: axes that share a name may differ, and defaults be replaced."""

import numpy as np
import pytest
from support import assert_close, parse_model, random, reference_session, save_model, tensorc

from tensorc import InferenceSession, InputError

STEP = """
    g (float[batch, 4] sample, float[batch] step) => (float[batch, 4] y) <int64[1] one = {1}> {
      column = Unsqueeze(step, one)
      wave = Sin(column)
      y = Add(sample, wave)
    }"""
THRESHOLD = """
    g (float[n] x, float[1] threshold) => (bool[n] y) <float[1] threshold = {0.5}> {
      y = Greater(x, threshold)
    }"""


def lengthen(text):
    """The model with too many nodes to be compiled twice."""
    model = parse_model(text)
    last, name = model.graph.node[-1], model.graph.output[0].name
    for index in range(100):
        last.output[0] = f"link{index}"
        last = model.graph.node.add(op_type="Identity", input=last.output, output=[name])
    return model


def test_height_and_width_share_a_name(compile_model):
    text = """
        g (float[1, 2, side, side] x) => (float[] y) {
          c = Conv<pads = [1, 1, 1, 1]>(x, w)
          y = Add(c, x)
        }"""
    source = lengthen(text)
    source.graph.initializer.extend(
        parse_model(text, {"w": random((2, 2, 3, 3))}).graph.initializer
    )
    model = compile_model(source)
    for shape in ((4, 4), (4, 6), (1, 5)):
        model.check(x=random((1, 2, *shape)))
    assert model.session.get_inputs()[0].shape == [1, 2, "side", "side"]


def test_inputs_that_share_a_name_broadcast(compile_model):
    model = compile_model(STEP)
    for samples, steps in ((2, 2), (2, 1), (1, 3), (0, 1)):
        model.check(sample=random((samples, 4)), step=random(steps))
    assert model.session.get_outputs()[0].shape == ["batch", 4]
    with pytest.raises(InputError, match="cannot broadcast"):
        model.run(sample=random((2, 4)), step=random(3))


def test_a_run_whose_axes_agree_holds_no_memory_for_those_that_do_not(compile_model):
    model = compile_model(STEP)
    model.check(sample=random((1000, 4)), step=random(1000))
    assert model.session.get_info()["arena_bytes"] < 1000
    model.check(sample=random((1000, 4)), step=random(1))
    assert model.session.get_info()["arena_bytes"] >= 4000


def test_a_bound_on_a_name_is_a_promise(tmp_path):
    session = InferenceSession(save_model(STEP, tmp_path / "step"), dims={"batch": (1, 8)})
    with pytest.raises(InputError, match="'batch' is 2"):
        session.run(None, {"sample": random((2, 4)), "step": random(1)})


def test_a_default_is_replaced(compile_model):
    model = compile_model(THRESHOLD)
    for given in ({}, {"threshold": np.float32([-1])}, {}):
        model.check(given, x=random(8))
    assert [port.name for port in model.session.get_inputs()] == ["x"]
    assert [port.name for port in model.session.get_overridable_initializers()] == ["threshold"]


def test_a_large_model_s_last_nodes_take_a_replaced_default(compile_model):
    source = lengthen("g (float[n] x) => (float[n] score) { score = Sigmoid(x) }")
    last = parse_model(THRESHOLD).graph
    last.node[0].input[0] = "score"
    for field in ("node", "input", "output", "initializer"):
        getattr(source.graph, field).append(getattr(last, field)[-1])
    model = compile_model(source)
    for given in ({}, {"threshold": np.float32([0.25])}):
        model.check(given, x=random(8))


def test_a_default_that_decides_a_shape_is_replaced(compile_model):
    model = compile_model("""
        g (float[n] x, int64[2] shape) => (float[] y) <int64[2] shape = {2, -1}> {
          y = Reshape(x, shape)
        }""")
    for given in ({}, {"shape": np.int64([3, 4])}):
        model.check(given, x=random(12))


@pytest.mark.parametrize(
    ("text", "feeds", "flag"),
    [
        (STEP, {"sample": random((2, 4)), "step": random(1)}, "step=?"),
        (THRESHOLD, {"x": random(8), "threshold": np.float32([-1])}, "threshold=1"),
    ],
    ids=["names", "default"],
)
def test_a_large_model_is_compiled_again_when_that_is_needed(
    compile_model, tmp_path, text, feeds, flag
):
    path = save_model(lengthen(text), tmp_path / "model")
    expected = reference_session(path).run(None, feeds)
    session = InferenceSession(path)
    assert_close(session.run(None, feeds), expected)
    with pytest.raises(InputError, match="the model has no input"):
        session.run(None, feeds | {"other": random(1)})
    np.savez(tmp_path / "test_data_0.npz", **feeds, y=expected[0])
    assert "1 pass" in tensorc("check", tmp_path).stdout
    with pytest.raises(InputError):
        compile_model(path).run(feeds)
    compile_model(path, "--shape", flag).check(feeds)
