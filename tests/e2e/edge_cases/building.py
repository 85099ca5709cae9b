"""What an edge case is, and shorthand for writing one."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

CASES = []


@dataclass
class Case:
    model: onnx.ModelProto
    data_sets: list  # per data set, one array for each input that has no initializer
    formula: Callable  # input arrays -> list of output arrays
    ort_differs: str = ""  # why onnxruntime is overruled, if it is
    reference_differs: str = ""  # why onnx.reference is overruled, if it is
    ort_twin: onnx.ModelProto | None = (
        None  # an equivalent model, for when onnxruntime refuses this one
    )
    files: dict = field(default_factory=dict)  # extra files beside model.onnx


def case(function):
    CASES.append(function)
    return function


def value(name, shape, elem_type=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, elem_type, shape)


def node(op, inputs, outputs, **attributes):
    """Names are separated by commas; an empty one is an omitted optional."""
    return helper.make_node(
        op, inputs.split(",") if inputs else [], outputs.split(","), **attributes
    )


def graph(nodes, inputs, outputs, constants=None, name="main"):
    initializers = [
        c if isinstance(c, TensorProto) else numpy_helper.from_array(np.asarray(c), n)
        for n, c in (constants or {}).items()
    ]
    return helper.make_graph(nodes, name, inputs, outputs, initializers)


def model(nodes, inputs, outputs, constants=None, opset=17, ir_version=8):
    return helper.make_model(
        graph(nodes, inputs, outputs, constants),
        opset_imports=[helper.make_opsetid("", opset)],
        ir_version=ir_version,
    )


def f32(values):
    return np.array(values, np.float32)


def i64(values):
    return np.array(values, np.int64)


def eighths(rng, *shape):
    """Multiples of 1/8 in [-2, 2]: short sums of products are exact in any order."""
    return f32(rng.integers(-16, 17, shape) / 8)
