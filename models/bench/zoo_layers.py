"""Cuts each distinct node of a zoo model out as a model, with the inputs that it gets there."""

from collections.abc import Iterator
from pathlib import Path

import onnx

from models.bench.arithmetic import profile_nodes
from models.bench.layer import Layer, declare
from models.bench.rows import Row
from models.runners import Tensors, onnxruntime_session
from models.zoo.manifest import ENTRIES

_LEAST_MICROSECONDS = 50
"""What a node must take in ONNX Runtime to be cut out."""
_SIZES_ONLY = {"Shape", "Size"}
_VIEWS = {"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity"}
"""These move no data inside a model, but alone they would have to."""


def _find_variables(graph: onnx.GraphProto) -> set[str]:
    """The tensors that depend on the values of the inputs, and not only on their shapes."""
    variables = {port.name for port in graph.input} - {tensor.name for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type not in _SIZES_ONLY and variables.intersection(node.input):
            variables.update(node.output)
    return variables


def _can_stand_alone(node: onnx.NodeProto) -> bool:
    has_body = any(attribute.HasField("g") for attribute in node.attribute)
    return not (has_body or node.op_type in _VIEWS or node.op_type.startswith("Random"))


def _cut(
    node: onnx.NodeProto, whole: onnx.ModelProto, inputs: Tensors, fixed: Tensors
) -> onnx.ModelProto:
    graph = onnx.helper.make_graph(
        [node],
        "layer",
        [declare(name, array, [0] if array.ndim > 1 else []) for name, array in inputs.items()],
        [onnx.ValueInfoProto(name=name) for name in node.output if name],
        [onnx.numpy_helper.from_array(array, name) for name, array in fixed.items()],
    )
    return onnx.helper.make_model(
        graph, opset_imports=whole.opset_import, ir_version=max(whole.ir_version, 4)
    )


def cut_layers(row: Row, scratch: Path) -> Iterator[Layer]:
    """Nodes are distinct if they differ in operator, attributes or the shapes of their inputs."""
    case = ENTRIES[row.model].fetch()
    model, inputs = onnx.load(case / "model.onnx"), row.make_inputs(case)
    for index, node in enumerate(model.graph.node):
        node.name = f"node{index}"
    onnx.save(model, path := scratch / "whole.onnx")
    events = {event["name"]: event for event in profile_nodes(path, inputs, scratch)}
    variables = _find_variables(model.graph)
    distinct: dict[str, onnx.NodeProto] = {}
    for node in model.graph.node:
        event = events.get(f"{node.name}_kernel_time")
        is_slow = event and event["dur"] >= _LEAST_MICROSECONDS
        if event and is_slow and _can_stand_alone(node) and variables.intersection(node.output):
            key = f"{node.op_type} {node.attribute} {event['args']['input_type_shape']}"
            distinct.setdefault(key, node)

    read = {name for node in distinct.values() for name in node.input if name} - inputs.keys()
    model.graph.ClearField("output")
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in read)
    onnx.save(model, path)
    arrays = onnxruntime_session(path, optimize=False).run(list(read), inputs)
    values = inputs | dict(zip(read, arrays, strict=True))
    for node in distinct.values():
        given = {name: values[name] for name in node.input if name in variables}
        fixed = {name: values[name] for name in node.input if name and name not in variables}
        shapes = ["x".join(map(str, values[name].shape)) for name in node.input[:2] if name]
        name = " ".join([row.model, node.op_type, *filter(None, shapes)])
        yield Layer(name, _cut(node, model, given, fixed), given)
