"""Branches, loops, sequences, optionals and functions."""

import numpy as np
import pytest
from onnx_text import graph, ints
from support import random

NUMBERS = {"zero": np.array(0), "one": np.array(1), "first": ints(0), "flat": ints(-1)}
SQUEEZE_IF_SINGLE = """
    shape = Shape(x)
    n = Gather(shape, zero)
    single = Equal(n, one)
    squeezed = If(single) <
        then_branch = yes () => (float[] a) { a = Squeeze(x, first) },
        else_branch = no () => (float[] b) { b = Identity(x) }>
"""


def test_consumers_follow_nested_branches_of_different_rank(compile_model):
    nodes = """
        either = If(p) <
            then_branch = outer () => (float[] inner) {
                inner = If(q) <
                    then_branch = yes () => (float[] a) { a = Unsqueeze(x, first) },
                    else_branch = no () => (float[] b) { b = ReduceMax<keepdims = 0>(x, first) }>
            },
            else_branch = plain () => (float[] c) { c = Neg(x) }>
        y0 = Abs(x)
        sums = ReduceSum(either, flat)
        y1 = Reshape(sums, flat)
        y2 = Exp(y1)"""
    model = compile_model(graph("float[n, 3] x, bool p, bool q", nodes, NUMBERS))
    for p, q in [(True, True), (True, False), (False, True)]:
        model.check(x=random((4, 3)), p=np.array(p), q=np.array(q))


def test_output_whose_rank_depends_on_a_size(compile_error, compile_model):
    model = graph("float[n, 3] x", SQUEEZE_IF_SINGLE + "y = Relu(squeezed)", NUMBERS)
    compiled = compile_model(model)
    for n in (1, 5):
        compiled.check(x=random((n, 3)))
    assert "lead to [3] and [n, 3]" in compile_error(model, "--vmap", "all")
    compile_model(model, "--dim", "n=2..64").check(x=random((5, 3)))


def test_branch_that_suits_no_shape_fails_only_when_taken(compile_model):
    model = compile_model(
        graph("float[n, 3] x", SQUEEZE_IF_SINGLE + "y = Gemm<transB = 1>(x, squeezed)", NUMBERS)
    )
    model.check(x=random((4, 3)))
    with pytest.raises(Exception, match=r"the branch that is taken fails at node 'y'.*matrices"):
        model.run(x=random((1, 3)))


def test_loop_with_growing_carry_early_exit_and_zero_trips(compile_model):
    nodes = """
        y0, y1 = Loop(limit, go, x) <body = step (int64 i, bool c, float[] s)
                                          => (bool more, float[] t, float[] row) {
            row = ReduceSum<keepdims = 0>(s, first)
            last = Unsqueeze(row, first)
            t = Concat<axis = 0>(s, last)
            total = ReduceSum<keepdims = 0>(t)
            more = Less(total, bound)
        }>"""
    model = compile_model(graph("float[n, 2] x, int64 limit, bool go, float bound", nodes, NUMBERS))
    x = np.ones((1, 2), np.float32)
    feeds = {"x": x, "limit": np.array(9), "go": np.array(True), "bound": np.array(30, "f")}
    assert model.check(feeds)[1].shape == (4, 2)
    model.check(feeds, limit=np.array(2))
    for stop in ({"limit": np.array(0)}, {"limit": np.array(-3)}, {"go": np.array(False)}):
        model.check(feeds | stop, expected=[x, np.zeros((0, 2), np.float32)])


def test_nested_loops_capture_and_size_rows_by_data(compile_model):
    nodes = """
        y = Loop(limit, "") <body = outer (int64 i, bool c) => (bool c, int64[] row) {
            width = Loop(limit, "", zero) <body = inner (int64 j, bool d, int64 s)
                                                => (bool d, int64 t) {
                t = Add(s, j)
            }>
            end = Add(width, i)
            row = Range(i, end, one)
        }>"""
    model = compile_model(graph("int64 limit", nodes, NUMBERS))
    for limit in (1, 4):
        expected = np.arange(limit)[:, None] + np.arange(limit * (limit - 1) // 2)
        model.check(limit=np.array(limit), expected=[expected])


def test_scan_along_any_axis_in_either_direction(compile_model):
    nodes = """
        y0, y1 = Scan(start, p, q) <
            num_scan_inputs = 2, scan_input_axes = [1, 0], scan_input_directions = [0, 1],
            scan_output_axes = [-1], scan_output_directions = [1],
            body = step (float[k] s, float[k] a, float[k] b) => (float[k] t, float[k] row) {
                row = Mul(s, a)
                t = Add(row, b)
            }>"""
    model = compile_model(graph("float[k] start, float[k, n] p, float[n, k] q", nodes))
    for n in (1, 6):
        model.check(start=random(3), p=random((3, n)), q=random((n, 3), seed=1))


def test_sequence_of_known_length(compile_model):
    nodes = """
        pair = SequenceConstruct(p, q)
        three = SequenceInsert(pair, q, zero)
        y0 = ConcatFromSequence<axis = 0>(three)
        y1 = SequenceAt(three, position)
        two = SequenceErase(three, position)
        y2 = ConcatFromSequence<axis = 0>(two)
        y3 = SequenceLength(two)"""
    model = compile_model(graph("float[a, 2] p, float[b, 2] q, int64 position", nodes, NUMBERS))
    feeds = {"p": random((3, 2)), "q": random((1, 2), seed=1)}
    for position in (0, 1, -1):
        model.check(feeds, position=np.array(position))
    with pytest.raises(Exception, match="position 3 is out of range for a sequence of length 3"):
        model.run(feeds, position=np.array(3))


def test_loop_over_chunks_of_unequal_size(compile_model):
    nodes = """
        chunks = SplitToSequence<axis = 1>(x, size)
        count = SequenceLength(chunks)
        none = SequenceEmpty()
        results = Loop(count, "", none) <body = step (int64 i, bool c, seq(float[]) s)
                                              => (bool c, seq(float[]) t) {
            chunk = SequenceAt(chunks, i)
            normal = Softmax(chunk)
            t = SequenceInsert(s, normal)
        }>
        y0 = ConcatFromSequence<axis = 1>(results)
        parts = SplitToSequence<axis = 1>(x, sizes)
        y1 = SequenceAt(parts, one)"""
    model = compile_model(graph("float[2, n] x, int64 size, int64[k] sizes", nodes, NUMBERS))
    for size, sizes in [(3, (2, 5)), (7, (1, 4, 0, 2)), (1, (7, 0))]:
        x = random((2, 7))
        chunks = np.split(np.exp(x), range(size, 7, size), 1)
        expected = [np.hstack([chunk / chunk.sum(1, keepdims=True) for chunk in chunks])]
        expected.append(np.split(x, np.cumsum(sizes), 1)[1])
        model.check(x=x, size=np.array(size), sizes=ints(*sizes), expected=expected)


def test_loop_reads_the_sequence_that_it_builds(compile_model):
    nodes = """
        seed = SequenceConstruct(x)
        powers = Loop(count, "", seed) <body = step (int64 i, bool c, seq(float[]) s)
                                             => (bool c, seq(float[]) t) {
            last = SequenceAt(s, i)
            next = Mul(last, x)
            t = SequenceInsert(s, next)
        }>
        negatives = SequenceMap(powers) <body = each (float[] item) => (float[] negated) {
            negated = Neg(item)
        }>
        y = ConcatFromSequence<axis = -1, new_axis = 1>(negatives)"""
    model = compile_model(graph("float[n] x, int64 count", nodes))
    for count in (0, 3):
        x = random(5)
        expected = -(x[:, None] ** np.arange(1, count + 2, dtype=np.float32))
        model.check(x=x, count=np.array(count), expected=[expected])


def test_optional_that_a_branch_fills(compile_model):
    nodes = """
        maybe = If(p) <
            then_branch = yes () => (optional(float[]) a) { a = Optional(x) },
            else_branch = no () => (optional(float[]) b) { b = Optional() }>
        present = OptionalHasElement(maybe)
        y = If(present) <
            then_branch = some () => (float[] c) { c = OptionalGetElement(maybe) },
            else_branch = none () => (float[] d) { d = Neg(x) }>"""
    model = compile_model(graph("float[n] x, bool p", nodes))
    x = random(3)
    model.check(x=x, p=np.array(True), expected=[x])
    model.check(x=x, p=np.array(False), expected=[-x])


def test_local_functions_take_attributes_defaults_and_omitted_inputs(compile_model):
    model = compile_model("""
        <ir_version: 10, opset_import: ["" : 21, "local" : 1]>
        g (float[n] x, float top) => (float[n] y0, float[n] y1) {
            y0 = local.Outer<slope = 0.5>(x, top)
            y1 = local.Outer(x)
        }
        <domain: "local", opset_import: ["" : 21, "local" : 1]>
        Outer <slope: float = 0.25> (x, top) => (y) {
            leaky = local.Inner<alpha: float = @slope>(x)
            y = Clip(leaky, "", top)
        }
        <domain: "local", opset_import: ["" : 21]>
        Inner <alpha> (x) => (y) { y = LeakyRelu<alpha: float = @alpha>(x) }""")
    expected = [np.float32([-2, 1, 2]), np.float32([-1, 1, 3])]
    model.check(x=np.float32([-4, 1, 3]), top=np.array(2, "f"), expected=expected)


def test_two_independent_branches_of_different_rank(compile_model):
    nodes = (
        SQUEEZE_IF_SINGLE
        + """
        other_shape = Shape(z)
        m = Gather(other_shape, zero)
        alone = Equal(m, one)
        other = If(alone) <
            then_branch = yes () => (float[] c) { c = Squeeze(z, first) },
            else_branch = no () => (float[] d) { d = Identity(z) }>
        y0 = Reshape(squeezed, flat)
        y1 = Reshape(other, flat)
        y2 = Concat<axis = 0>(y0, y1)"""
    )
    model = compile_model(graph("float[rows, 3] x, float[others, 3] z", nodes, NUMBERS))
    for rows, others in [(1, 1), (1, 4), (2, 1), (5, 3)]:
        model.check(x=random((rows, 3)), z=random((others, 3), seed=1))


def test_a_rank_that_differs_only_for_an_empty_input(compile_model):
    """As TorchScript exports `whole[-1:].squeeze(0) + whole.mean(0)`."""
    nodes = f"""
        x = Slice(whole, flat, end, first)
        {SQUEEZE_IF_SINGLE}
        mean = ReduceMean<keepdims = 0>(whole, first)
        y = Add(squeezed, mean)"""
    model = compile_model(graph("float[rows, 3] whole", nodes, NUMBERS | {"end": ints(2**62)}))
    for rows in (1, 2, 9):
        model.check(whole=random((rows, 3)))
    with pytest.raises(Exception, match="an empty axis would give a result another rank"):
        model.run(whole=random((0, 3)))


def test_a_size_that_two_branches_in_a_row_decide(compile_model):
    nodes = """
        columns = Shape<start = 1>(p)
        wide = Less(unit, columns)
        x = If(wide) <
            then_branch = more () => (float[] e) { e = Concat<axis = 0>(p, q) },
            else_branch = same () => (float[] f) { f = Identity(p) }>
        single = Equal(columns, unit)
        squeezed = If(single) <
            then_branch = yes () => (float[] a) { a = Squeeze(x, unit) },
            else_branch = no () => (float[] b) { b = Identity(x) }>
        all = Reshape(squeezed, flat)
        count = Shape(all)
        several = Less(unit, count)
        y = If(several) <
            then_branch = tail () => (float[] c) { c = Slice(all, unit, count) },
            else_branch = whole () => (float[] d) { d = Neg(all) }>"""
    model = compile_model(graph("float[n, k] p, float[k, k] q", nodes, NUMBERS | {"unit": ints(1)}))
    for n, k in [(1, 1), (3, 1), (2, 4)]:
        model.check(p=random((n, k)), q=random((k, k), seed=1))
