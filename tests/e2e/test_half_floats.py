"""f16 and bf16 are how values are stored. Between nodes they stay in f32, unless a Cast rounds."""

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto
from op_cases import make_graph
from openvino_support import constant, op, parameter, save, variable
from support import assert_close, parse_model, random

HALVES = {"float16": np.float16, "bfloat16": ml_dtypes.bfloat16}
INDICES = {"zero": [0], "one": [1], "minus": [-1], "pads": [0, 0, 1, 0], "trips": np.int64(1)}

# Each passes `a` on as `b`.
ROUTES = {
    "reduction": "u = Unsqueeze(a, zero) b = ReduceMax<keepdims=0>(u, zero)",
    "product": "eye = EyeLike(square) b = MatMul(a, eye)",
    "transposes": "t = Transpose(a) s = Shape(t) r = Reshape(t, s) b = Transpose(r)",
    "concat": "c = Concat<axis=0>(x, a) other, b = Split<num_outputs=2>(c)",
    "pad": "p = Pad(a, pads) b = Slice(p, zero, minus)",
    "where": "c = Equal(x, x) b = Where(c, a, x)",
    "gather": "u = Unsqueeze(a, zero) g = Gather(u, minus) b = Squeeze(g, zero)",
    "scatter": "u = Unsqueeze(a, zero) v = Unsqueeze(x, zero) at = Unsqueeze(zero, zero)"
    "s = ScatterND(v, at, u) b = Squeeze(s, zero)",
    "branch": "top = ReduceMax<keepdims=0>(x) c = Equal(top, top) b = If(c)"
    "<then_branch=t () => (p) { p = Identity(a) }, else_branch=e () => (q) { q = Identity(x) }>",
    "loop": "b = Loop(trips, , x)<body = g (i, c, v) => (c, next) { next = Mul(v, v) }>",
    "scanned": 's = Loop(trips, "")<body = g (i, c) => (c, row) { row = Identity(a) }>'
    "b = Squeeze(s, zero)",
    "sequence": "s = SequenceConstruct(x, a) top = ArgMax<axis=0, keepdims=0>(one)"
    "at = Add(top, trips) b = SequenceAt(s, at)",
}


def large_values(shape, half):
    """Their squares are exact in f32, but overflow f16 and are too fine for bf16."""
    return (300 + 2 * random(shape, np.uint8).astype("f")).astype(half)


@pytest.mark.parametrize(
    ("route", "name"),
    [*((route, "float16") for route in ROUTES), ("product", "bfloat16"), ("concat", "bfloat16")],
)
def test_values_reach_the_next_node_unrounded(route, name, compile_model):
    body = f"a = Mul(x, x) {ROUTES[route]} y = Cast<to=1>(b)"
    weights = INDICES | {"square": np.zeros((19, 19), HALVES[name])}
    model = compile_model(make_graph(f"{name}[n, 19] x", body, weights))
    for rows in (1, 7):
        x = large_values((rows, 19), HALVES[name])
        model.check(x=x, expected=[x.astype("f") ** 2], rtol=0)


@pytest.mark.parametrize("size", [1, 5, 40])
def test_constants_fold_unrounded(size, compile_model):
    body = "a = Mul(w, w) mean = ReduceMean(a) root = Sqrt(mean) y = Div(x, root)"
    model = compile_model(make_graph("float16[n] x", body, {"w": np.full(size, 300, "e")}))
    model.check(x=np.float16([600, -75]), expected=[np.float16([2, -0.25])])


def test_an_output_is_rounded_but_its_readers_are_not(compile_model):
    model = compile_model("g (float16[n] x) => (a, y) { a = Mul(x, x) y = Sqrt(a) }")
    model.check(x=np.float16([300, 3]), expected=[np.float16([np.inf, 9]), np.float16([300, 3])])


@pytest.mark.parametrize("x", ["x", "w"])
def test_a_cast_rounds(x, compile_model):
    values = np.float32([1 + 2**-12, 1e5])
    body = f"h = Cast<to={TensorProto.FLOAT16}>({x}) a = Abs(h) y = Cast<to=1>(a)"
    model = compile_model(make_graph("float[2] x", body, {"w": values}))
    model.check(x=values, expected=[np.float32([1, np.inf])], rtol=0)


def test_bits_are_those_of_the_rounded_value(compile_model):
    body = f"a = Mul(x, x) y = BitCast<to={TensorProto.UINT16}>(a)"
    x = random(7, np.float16)
    model = compile_model(make_graph("float16[n] x", body, opset=26))
    model.check(x=x, expected=[(x * x).view(np.uint16)])


def test_weights_stay_halves(compile_model):
    weights = {"table": random((2000, 256), "e"), "w": random((2000, 256), "e", seed=1) / 16}
    body = "e = Gather(table, ids) a = Tanh(e) t = Transpose(w) y = MatMul(a, t)"
    model = compile_model(make_graph("int64[n] ids", body, weights))
    model.check(ids=np.int64([5, 1999, 0]), rtol=2e-3, atol=2e-3)
    assert model.library.stat().st_size < 1.25 * sum(w.nbytes for w in weights.values())


def test_a_cache_of_computed_entries_grows_in_place(compile_model):
    model = compile_model(
        """g (float16[1, 2, t, 32] past, float16[1, 2, s, 32] x) => (y, keys) {
            new = Tanh(x)
            keys = Concat<axis = 2>(past, new)
            y = Attention(x, keys, keys)
        }"""
    )
    room = random((1, 2, 5001, 32), "e")
    feeds = {"past": room[:, :, :5000], "x": random((1, 2, 1, 32), "e", seed=1)}
    expected = model.check(feeds, atol=1e-3)
    assert_close(model.session.run(None, feeds, out={"keys": room}), expected, rtol=0, atol=0)
    assert model.session.get_info()["total_bytes"] < 2 * room.nbytes


def test_openvino_rounds_only_at_a_convert(compile_model, tmp_path):
    x = parameter("x", [-1, 8], np.float16)
    squares = op.transpose(op.multiply(x, x), [1, 0])
    rounded = op.convert(op.convert(squares, np.float32), np.float16)
    model = compile_model(save(tmp_path / "f16.xml", [op.sqrt(squares), op.sqrt(rounded)], [x]))
    values = large_values((3, 8), np.float16)
    model.check(x=values, expected=[values.T, np.full((8, 3), np.inf, "e")])


def test_state_of_halves_grows_in_place(compile_model, tmp_path):
    x, cache = parameter("x", [1, -1, 16], np.float16), variable("cache", [1, -1, 16], np.float16)
    past = op.read_value(op.broadcast(constant(0, "e"), [1, 0, 16]), cache)
    present = op.concat([past, op.add(x, x)], 1)
    y = op.reduce_max(present, [1])
    model = compile_model(
        save(tmp_path / "state.xml", [y], [x], [op.assign(present, cache)]), "--remarks"
    )
    assert "can update 'cache' in place" in model.messages
    steps = random((1, 5, 16), "e")
    for count in range(1, 6):
        model.check(x=steps[:, count - 1 : count], expected=[2 * steps[:, :count].max(1)])


def test_a_clip_without_an_upper_bound_keeps_a_large_value(compile_model):
    model = compile_model("""g (float16[n] x) => (y) <float16 zero = {0}> {
        square = Mul(x, x)
        positive = Clip(square, zero)
        y = Sqrt(positive)
    }""")
    x = np.float16([300, 2, 6000])
    model.check(x=x, expected=[x])


@pytest.mark.parametrize("half", [np.float16, ml_dtypes.bfloat16])
def test_weights_that_came_from_halves_are_stored_as_halves(compile_model, half):
    w = (random((300, 410)) / 16).astype(half).astype(np.float32)
    w[0, :4] = 2.0**-24, -(2.0**-15), 65280, -0.0
    text = "g (float[n, 300] x) => (y) { y = MatMul(x, w) }"
    exact = compile_model(parse_model(text, {"w": w}), "--cpu", "x86-64-v3")
    w = w.copy()
    w[-1, -1] = 2.0**-25 + 2.0**-34  # Neither type holds this.
    inexact = compile_model(parse_model(text, {"w": w}), "--cpu", "x86-64-v3")
    saved = inexact.library.stat().st_size - exact.library.stat().st_size
    assert saved > 0.45 * w.nbytes
    for n in (1, 2, 7, 18, 19, 100):
        x = random((n, 300))
        exact.check(x=x, rtol=1e-4, atol=1e-4)
        np.testing.assert_array_equal(exact.run(x=x)[0][:, :-1], inexact.run(x=x)[0][:, :-1])
