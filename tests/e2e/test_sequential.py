"""Sorts, scans, scatters and suppression, at the sizes where their kernels change method."""

import numpy as np
import pytest
from onnx import helper
from support import make_model, on_x86, parse_model, random, reference_session, save_model, tensorc
from test_targets import RUNNABLE

from models.layout import DataSet, write_data_sets


def make_keys(generator, kind, shape, dtype):
    if kind == "few":
        return generator.integers(0, 3, shape).astype(dtype)
    if kind == "falling":
        return np.arange(np.prod(shape))[::-1].reshape(shape).astype(dtype)
    if np.dtype(dtype).kind == "f":
        return (generator.normal(size=shape) * 10.0 ** generator.integers(-9, 9)).astype(dtype)
    limits = np.iinfo(dtype)
    return generator.integers(limits.min, limits.max, shape, dtype, endpoint=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64, np.uint8])
def test_top_k_is_a_stable_sort(compile_model, dtype):
    node = helper.make_node("TopK", ["x", "k"], ["y", "i"], axis=1, largest=0)
    inputs = {"x": (dtype, ["a", "n", "c"]), "k": (np.int64, [1])}
    model = compile_model(make_model([node], inputs, ["y", "i"]))
    generator = np.random.default_rng(0)
    for length in (0, 1, 7, 16, 33, 96, 97, 500, 2047, 2048, 9001):
        for kind, inner in [("any", 1), ("any", 3), ("few", 1), ("falling", 1)]:
            x = make_keys(generator, kind, (5, length, inner), dtype)
            order = np.argsort(x, 1, kind="stable")
            for k in {0, min(length, 1), min(length, 4), length // 5, length // 4, length}:
                expected = [np.take_along_axis(x, order[:, :k], 1), order[:, :k]]
                model.check(x=x, k=np.array([k]), expected=expected, rtol=0, atol=0)


@pytest.mark.parametrize("inner", [1, 3, 13, "c"])
def test_cumulative_sums_add_in_order(compile_model, inner):
    options = [{"exclusive": e, "reverse": r} for e in (0, 1) for r in (0, 1)]
    nodes = [helper.make_node("CumSum", ["x", "a"], [f"y{i}"], **o) for i, o in enumerate(options)]
    outputs = [node.output[0] for node in nodes]
    inputs = {"x": ("f", ["b", "n", inner])}
    model = compile_model(make_model(nodes, inputs, outputs, {"a": np.array(1)}))
    for columns in (0, 1, 2051) if inner == "c" else (inner,):
        for batch, length in [(0, 3), (2, 0), (1, 1), (5, 37), (11, 300)]:
            model.check(x=random((batch, length, columns)), rtol=0, atol=0)


@pytest.mark.parametrize("reduction", ["none", "add", "mul", "max"])
def test_scattered_rows_may_meet(compile_model, reduction):
    node = helper.make_node("ScatterND", ["x", "i", "u"], ["y"], reduction=reduction)
    inputs = {"x": ("f", [9, "c"]), "i": (np.int64, ["n", 1]), "u": ("f", ["n", "c"])}
    model = compile_model(make_model([node], inputs, ["y"]))
    for count, columns in [(0, 5), (30, 0), (30, 1), (30, 5), (30, 37)]:
        rows = np.random.default_rng(0).integers(-9, 9, (count, 1))
        model.check(x=random((9, columns)), i=rows, u=random((count, columns)), rtol=0, atol=0)


def test_suppression_of_many_boxes(compile_model):
    model = compile_model(
        """g (float[b, n, 4] x, float[b, c, n] s, int64[1] most, float[1] floor) => (int64[?, 3] y)
        <float[1] iou = {0.3}> { y = NonMaxSuppression(x, s, most, iou, floor) }"""
    )
    generator = np.random.default_rng(0)
    for count, most, floor in [
        (1, 5, -9),
        (31, 0, 0),
        (97, 200, -9),
        (2500, 17, 0),
        (2500, 999, 1),
    ]:
        corners = generator.uniform(0, 100, (2, count, 2))
        x = np.concatenate([corners, corners + generator.uniform(1, 20, corners.shape)], 2)
        scores = generator.normal(size=(2, 3, count)).round(2).astype("f")
        model.check(x=x.astype("f"), s=scores, most=np.array([most]), floor=np.float32([floor]))


def test_a_loop_that_ends_on_data_stacks_its_rows(compile_model):
    model = compile_model(
        """g (int64 n, float[c] x, float top) => (float[c] last, float[?, c] ys, int64[?] trips)
        <bool go = {1}, float one = {1}> {
          last, ys, trips = Loop(n, go, x) <body = b (int64 i, bool on, float[c] h)
              => (bool more, float[c] next, float[c] y, int64 trip) {
            next = Add(h, one)
            y = Neg(h)
            trip = Identity(i)
            peak = ReduceMax<keepdims = 0>(next)
            more = Less(peak, top)
          }>
        }"""
    )
    # Copying the rows on each of the 200,000 trips would move 700 GB.
    for limit, top in [(0, 9), (4, 9), (99, 1), (99, 4), (99, 5), (99, 12), (10**6, 200_000)]:
        trips = np.arange(min(limit, top))
        x = -np.arange(7, dtype="f")
        expected = [x + len(trips), -(x + trips[:, None].astype("f")), trips]
        model.check(n=np.array(limit), x=x, top=np.float32(top), expected=expected)


@pytest.mark.parametrize("columns", [2, 10, 40])
def test_the_best_of_a_row_is_its_first_or_last_nan_or_extreme(compile_model, columns):
    cases = [(op, last) for op in ("ArgMax", "ArgMin") for last in (0, 1)]
    nodes = [
        helper.make_node(op, ["x"], [f"{op}{last}"], axis=1, keepdims=0, select_last_index=last)
        for op, last in cases
    ]
    model = compile_model(
        make_model(nodes, {"x": ("f", ["n", columns])}, [n.output[0] for n in nodes])
    )
    values = np.float32([*range(-9, 9), np.inf, -np.inf, np.nan])
    x = np.random.default_rng(0).choice(values, (301, columns))
    expected = [
        columns - 1 - getattr(np, op.lower())(x[:, ::-1], 1)
        if last
        else getattr(np, op.lower())(x, 1)
        for op, last in cases
    ]
    model.check(x=x, expected=expected)


@on_x86
@pytest.mark.parametrize("target", RUNNABLE)
def test_the_routines_run_on_each_target(tmp_path, target):
    model = parse_model(
        """g (float[1, n, 4] x, float[1, 3, n] s) => (top, at, all, order, kept, power)
        <int64[1] k = {9}, float[1] iou = {0.3}> {
          top, at = TopK(s, k)
          wide = Cast<to = 11>(s)
          n = Shape<start = 2>(s)
          all, order = TopK(wide, n)
          kept = NonMaxSuppression(x, s, n, iou)
          base = Abs(wide)
          power = Pow(base, all)
        }"""
    )
    session = reference_session(model.SerializeToString())
    names = [port.name for port in model.graph.output]
    feeds = [{"x": random((1, n, 4)), "s": random((1, 3, n), seed=1)} for n in (45, 2100)]
    write_data_sets(
        tmp_path, [DataSet(x, dict(zip(names, session.run(None, x), strict=True))) for x in feeds]
    )
    save_model(model, tmp_path / "model")
    flags = ["--target", target, "--cpu", "x86-64" if "x86" in target else "generic"]
    assert "1 pass" in tensorc("check", tmp_path, *flags, "--threads=2").stdout
