"""A model in OpenVINO's IR, with OpenVINO as its reference.

A tensor is known as LAYER:PORT. Layers that depend on no input are not searched: they go into a
part as they are, so that compressed weights stay compressed.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from reference import Node, Part, read_inputs

# Importing OpenVINO reports usage to its makers, unless its telemetry package cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402
import openvino.opset13 as op  # noqa: E402

EXACT = {
    "INFERENCE_PRECISION_HINT": "f32",
    "KV_CACHE_PRECISION": "f32",
    "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
}


def identify(tensor: Any) -> str:
    return f"{tensor.get_node().get_friendly_name()}:{tensor.get_index()}"


def list_tensors(model: Any) -> dict[str, Any]:
    return {identify(t): t for layer in model.get_ordered_ops() for t in layer.outputs()}


def make_names_unique(model: Any) -> None:
    taken: set[str] = set()
    for layer in model.get_ordered_ops():
        name = layer.get_friendly_name()
        while name in taken:
            name += f"_{len(taken)}"
        taken.add(name)
        layer.set_friendly_name(name)


class OpenVinoReference:
    name = "OpenVINO"

    def __init__(self, request: dict[str, Any], scratch: Path) -> None:
        self.request = request
        self.model = openvino.Core().read_model(request["model"])
        if self.model.get_variables():
            sys.exit("it does not take a model with state")
        make_names_unique(self.model)
        self.inputs = [identify(p.output(0)) for p in self.model.get_parameters()]
        self.outputs = [identify(result.input_value(0)) for result in self.model.get_results()]
        if asked := set(request["outputs"]):
            self.outputs = [
                name
                for name, tensor in list_tensors(self.model).items()
                if asked & {*tensor.get_names(), tensor.get_node().get_friendly_name()}
            ]

        self.nodes: list[Node] = []
        reached = set(self.inputs)
        for layer in self.model.get_ordered_ops():
            kind = layer.get_type_name()
            operands = [name for name in map(identify, layer.input_values()) if name in reached]
            if operands and kind != "Result":
                outputs = [*map(identify, layer.outputs())]
                name = layer.get_friendly_name()
                self.nodes.append(Node(name, kind, operands, outputs, kind != "ShapeOf"))
                reached.update(outputs)
        self.values = self.run_reference()

    def run_reference(self) -> dict[str, Any]:
        feeds = read_inputs(self.request, self.inputs)
        model = self.model.clone()
        tensors = list_tensors(model)
        names = [name for node in self.nodes for name in node.outputs]
        exposed = openvino.Model([tensors[name] for name in names], model.get_parameters())
        results = openvino.Core().compile_model(exposed, "CPU", EXACT)(list(feeds.values()))
        return feeds | {name: results[index] for index, name in enumerate(names)}

    def save_part(self, part: Part, folder: Path) -> None:
        model = self.model.clone()
        tensors = list_tensors(model)
        parameters = []
        for name in (*part.inputs, *part.constants):
            tensor, value = tensors[name], self.values[name]
            if name in part.constants:
                source = op.constant(value, tensor.get_element_type())
            else:
                is_declared = name in self.inputs and not self.request["pin_shapes"]
                shape = tensor.get_partial_shape() if is_declared else list(value.shape)
                source = op.parameter(shape, tensor.get_element_type(), name=name)
                parameters.append(source)
            for reader in tensor.get_target_inputs():
                reader.replace_source_output(source.output(0))
        cut = openvino.Model([tensors[name] for name in part.outputs], parameters)
        openvino.save_model(cut, folder / "model.xml", compress_to_fp16=False)

    def save_tensor(self, name: str, stem: Path) -> None:
        np.save(stem.with_suffix(".npy"), self.values[name])
