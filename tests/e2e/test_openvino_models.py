"""Whole models in OpenVINO IR: converted exports, control flow, and state."""

import re

import numpy as np
import pytest
from openvino_support import Pair, constant, op, openvino, parameter, save, variable
from support import EXPORTS, random, tensorc

from models.layout import read_data_sets
from models.runners import openvino_request, save_as_ir


@pytest.mark.parametrize(
    ("name", "compress"),
    [
        ("bert_script", True),
        ("llama_dynamo23", False),
        ("unet_script", True),
        ("detector_script", False),
        ("bigru_script", False),
        ("loop_rows_script", False),
        ("loop_rows_stacked_script", True),
        ("loop_recurrence_script", False),
        ("scan_recurrence_dynamo", False),
    ],
)
def test_converted_export_matches_openvino(name, compress, compile_model, tmp_path):
    xml = save_as_ir(EXPORTS / name / "model.onnx", tmp_path / "m.xml", compress_to_fp16=compress)
    pair = Pair(compile_model(xml))
    for data_set in read_data_sets(EXPORTS / name):
        pair.check(data_set.inputs, rtol=1e-3)


def test_elementwise_chain_and_matmul_are_named_ops_and_two_kernels(compile_model, tmp_path):
    x, c = parameter("x", [-1, -1]), parameter("c", [1, 1])
    chain = ((x + x) * (x - (x * x + c))) / x
    y = op.matmul(chain, random((128, 1024)), False, True) + random((1, 128))
    xml = save(tmp_path / "chain.xml", [y], [x, c])

    imported = tensorc("compile", xml, "--stop-after", "import", "-o", "-").stdout
    assert imported.count("func.func") == 1
    assert "linalg.generic" not in imported
    for name in ("tensor.collapse_shape", "linalg.broadcast", "linalg.div", "linalg.matmul"):
        assert name in imported
    tiled = tensorc("compile", xml, "--stop-after", "tile", "-o", "-").stdout
    assert 1 <= tiled.count("tensorc.launch") <= 2

    pair = Pair(compile_model(xml))
    for rows in (1, 7, 67):
        pair.check({"x": random((rows, 1024)), "c": random((1, 1))}, rtol=1e-3, atol=1e-3)


def test_if_has_a_port_map_for_each_branch(compile_model, tmp_path):
    flag, x, y = parameter("flag", [], bool), parameter("x", [-1, 3]), parameter("y", [-1, 3])
    a, b, c = (parameter(name, [-1, 3]) for name in "abc")
    then_results = [op.result(op.concat([a, b], 0)), op.result(op.relu(b))]
    else_results = [op.result(op.tanh(c)), op.result(op.negative(c))]
    branch = op.if_op(flag.output(0))
    branch.set_then_body(openvino.Model(then_results, [b, a]))
    branch.set_else_body(openvino.Model(else_results, [c]))
    branch.set_input(x.output(0), a, None)
    branch.set_input(y.output(0), b, c)
    outputs = [branch.set_output(then_results[i], else_results[1 - i]) for i in (0, 1)]
    pair = Pair(compile_model(save(tmp_path / "if.xml", outputs, [flag, x, y])))
    for taken in (True, False):
        pair.check({"flag": np.array(taken), "x": random((2, 3)), "y": random((5, 3), seed=1)})


def save_iterator(path, start, end, stride):
    x, initial = parameter("x", [-1, 8]), parameter("initial", [-1, 2])
    part, total = parameter("part", [-1, 2]), parameter("total", [-1, 2])
    result = op.result(op.tanh(total) + part)
    iterator = op.tensor_iterator()
    iterator.set_body(openvino.Model([result], [part, total]))
    iterator.set_sliced_input(part, x.output(0), start, stride, 2, end, 1)
    iterator.set_merged_input(total, initial.output(0), result.output(0))
    first, last = (0, -1) if stride > 0 else (-1, 0)
    outputs = [
        iterator.get_iter_value(result.output(0), -1),
        iterator.get_concatenated_slices(result.output(0), first, stride, 2, last, 1),
    ]
    return save(path, outputs, [x, initial])


@pytest.mark.parametrize("slicing", [(2, 6, 2), (0, -2, 2)])
def test_tensor_iterator_over_part_of_an_axis_is_refused(slicing, compile_error, tmp_path):
    assert "only the whole axis" in compile_error(save_iterator(tmp_path / "part.xml", *slicing))


@pytest.mark.parametrize("slicing", [(0, -1, 2), (-1, 0, -2)])
def test_tensor_iterator_slices_and_joins(slicing, compile_model, tmp_path):
    pair = Pair(compile_model(save_iterator(tmp_path / "iterator.xml", *slicing)))
    for rows in (1, 5):
        pair.check({"x": random((rows, 8)), "initial": random((rows, 2), seed=1)})


def test_loop_stops_at_its_count_or_its_condition(compile_model, tmp_path):
    count, x = parameter("count", [], np.int64), parameter("x", [1, 3])
    trip, rows = parameter("trip", [], np.int64), parameter("rows", [-1, 3])
    row = op.reduce_sum(rows, [0], True) + op.convert(trip, np.float32)
    results = [op.result(node) for node in (op.concat([rows, row], 0), row, op.less(trip, 4))]
    loop = op.loop(count.output(0), constant(True).output(0))
    loop.set_function(openvino.Model(results, [trip, rows]))
    loop.set_special_body_ports([0, 2])
    loop.set_merged_input(rows, x.output(0), results[0].output(0))
    outputs = [
        loop.get_iter_value(results[0].output(0), -1),
        loop.get_concatenated_slices(results[1].output(0), 0, 1, 1, -1, 0),
    ]
    pair = Pair(compile_model(save(tmp_path / "loop.xml", outputs, [count, x])))
    for trips in (1, 3, 100, -1):
        pair.check({"count": np.array(trips), "x": random((1, 3))})


def save_stateful(path):
    """One variable starts at zero, one from the first input, and one is a cache that grows."""
    x = parameter("x", [-1, 4])
    row = op.reduce_sum(x, [0])
    total, peak, cache = variable("total", [4]), variable("peak", [4]), variable("cache", [-1, 4])
    updates = {
        total: op.read_value(total) + row,
        peak: op.maximum(op.read_value(op.negative(row), peak), row),
        cache: op.concat([op.read_value(constant(np.zeros((0, 4), "f")), cache), x], 0),
    }
    sinks = [op.assign(value, target) for target, value in updates.items()]
    outputs = [op.tanh(value) for value in updates.values()]
    return save(path, outputs, [x], sinks)


def test_state_persists_until_a_reset(compile_model, tmp_path):
    pair = Pair(compile_model(save_stateful(tmp_path / "state.xml")))
    session = pair.compiled.session
    assert [port.name for port in session.get_inputs()] == ["x"]
    assert sorted(port.name for port in session.get_states()) == ["cache", "peak", "total"]
    for calls in ([3, 1, 1, 5], [2, 1]):
        for seed, rows in enumerate(calls):
            pair.check({"x": random((rows, 4), seed=seed) / 4})
        assert session.get_state()["cache"].shape == (sum(calls), 4)
        session.reset_state()
        pair.request.reset_state()


def test_each_example_of_a_mapped_model_has_its_own_state(compile_model, tmp_path):
    mapped = compile_model(save_stateful(tmp_path / "state.xml"), "--vmap", "x")
    for examples in (3, 2):
        requests = [openvino_request(mapped.path) for _ in range(examples)]
        for seed, rows in enumerate([3, 1, 5]):
            x = random((examples, rows, 4), seed=seed) / 4
            runs = [r.infer({"x": own}).to_tuple() for r, own in zip(requests, x, strict=True)]
            mapped.check(x=x, expected=[np.stack(parts) for parts in zip(*runs, strict=True)])
        with pytest.raises(Exception, match="'vmap0' is 1"):
            mapped.run(x=x[:1])
        mapped.session.reset_state()


def test_bounds_are_checked_and_shape_flag_names_dimensions(compile_model, tmp_path):
    x = parameter("x", [openvino.Dimension(2, 8), openvino.Dimension(-1)])
    xml = save(tmp_path / "bounded.xml", [op.relu(x)], [x])
    bounded = compile_model(xml)
    Pair(bounded).check({"x": random((8, 3))})
    with pytest.raises(Exception, match=r"'x'.* 9"):
        bounded.run(x=random((9, 3)))

    named = compile_model(xml, "--shape", "x=rows,columns", "--dim", "columns=3")
    assert named.session.get_outputs()[0].shape == ["rows", 3]


def test_commands_take_ir(tmp_path):
    source = EXPORTS / "batch_one_script"
    xml = save_as_ir(source / "model.onnx", tmp_path / "model.xml")
    (tmp_path / "test_data_set_0").symlink_to(source / "test_data_set_0")
    assert "1 case: 1 pass" in tensorc("check", tmp_path).stdout
    described = tensorc("inspect", xml).stdout
    for fact in ("OpenVINO IR, version 11", "image", "logits", "Convolution"):
        assert fact in described
    assert re.search(r"openvino +ScaledDotProductAttention +13", tensorc("ops").stdout)
