"""Makes IR files with the `openvino` package, which also gives the expected results."""

import numpy as np
from support import assert_close

from models.runners import openvino_request

import openvino  # isort: skip  (`models` comes first, since it turns OpenVINO's telemetry off)
import openvino.opset16 as op  # isort: skip
from openvino.utils.node_factory import NodeFactory  # isort: skip

__all__ = ["op", "openvino"]


def parameter(name, shape, dtype=np.float32):
    node = op.parameter(openvino.PartialShape(shape), dtype, name=name)
    node.output(0).set_names({name})
    return node


def constant(values, dtype=None):
    return op.constant(np.asarray(values, dtype))


def variable(name, shape, dtype=np.float32):
    info = openvino.op.util.VariableInfo()
    info.variable_id, info.data_type = name, openvino.Type(np.dtype(dtype))
    info.data_shape = openvino.PartialShape(shape)
    return openvino.op.util.Variable(info)


def layer(kind, opset, *inputs, **attributes):
    """Any version of any op. An input is a node, an output, or the value of a constant."""

    def to_output(x):
        node = x if isinstance(x, openvino.Node | openvino.Output) else constant(x)
        return node.output(0) if isinstance(node, openvino.Node) else node

    return NodeFactory(f"opset{opset}").create(kind, [*map(to_output, inputs)], attributes)


def flatten_outputs(nodes):
    return [
        output
        for node in nodes
        for output in (node.outputs() if isinstance(node, openvino.Node) else [node])
    ]


def save(path, outputs, inputs, sinks=()):
    results = [op.result(output) for output in flatten_outputs(outputs)]
    model = openvino.Model(results, list(sinks), list(inputs))
    openvino.save_model(model, path, compress_to_fp16=False)
    return path


class Pair:
    """One IR file, compiled by tensorc and loaded by OpenVINO."""

    def __init__(self, compiled):
        self.compiled = compiled
        self.request = openvino_request(compiled.path)

    def check(self, feeds, rtol=1e-4, atol=1e-5):
        expected = self.request.infer(feeds).to_tuple()
        assert_close(self.compiled.run(feeds), expected, rtol, atol)
