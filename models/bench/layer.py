"""A model of one layer, with the inputs that it is timed on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import onnx
import onnx.parser

from models.runners import Array, Tensors

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Layer:
    name: str
    model: onnx.ModelProto
    inputs: Tensors


def declare(name: str, array: Array, dynamic_axes: Sequence[int]) -> onnx.ValueInfoProto:
    """Axes of one size share a name, as they would in the model that a layer is part of."""
    axes = [f"n{n}" if i in dynamic_axes else n for i, n in enumerate(array.shape)]
    element = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
    return onnx.helper.make_tensor_value_info(name, element, axes)


@dataclass(frozen=True)
class Written:
    """`nodes` compute `y` from `x` and `inputs`. A shape stands for random numbers of `dtype`."""

    name: str
    x: Shape | Array
    nodes: str
    constants: Mapping[str, Shape | Array] = field(default_factory=dict)
    inputs: Mapping[str, Shape | Array] = field(default_factory=dict)
    dynamic_axes: Sequence[int] = (0,)
    dtype: str = "float32"

    def build(self) -> Layer:
        generator = np.random.default_rng(0)

        def fill(value: Shape | Array, scale: float) -> Array:
            if not isinstance(value, tuple):
                return value
            if np.dtype(self.dtype).kind != "f":
                return generator.integers(1, 100, value).astype(self.dtype)
            return (generator.standard_normal(value) * scale).astype(self.dtype)

        model = onnx.parser.parse_model(
            f'<ir_version: 10, opset_import: ["": 20]> layer () => (y) {{ {self.nodes} }}'
        )
        inputs = {name: fill(value, 1) for name, value in {"x": self.x, **self.inputs}.items()}
        model.graph.input.extend(declare(*item, self.dynamic_axes) for item in inputs.items())
        for name, value in self.constants.items():
            model.graph.initializer.append(onnx.numpy_helper.from_array(fill(value, 1 / 16), name))
        return Layer(self.title, model, inputs)

    @property
    def title(self) -> str:
        return self.name if self.dtype == "float32" else f"{self.name}, {self.dtype}"
