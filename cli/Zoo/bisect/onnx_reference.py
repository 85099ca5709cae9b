"""An ONNX model, with ONNX Runtime as its reference."""

import codecs
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.parser
import onnxruntime
from reference import Node, Part, read_inputs

PROTOBUF_LIMIT_BYTES = 1 << 30


def load_model(path: Path) -> onnx.ModelProto:
    if path.suffix.lower() == ".onnxtxt":
        is_wide = path.read_bytes().startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return onnx.parser.parse_model(path.read_text("utf-16" if is_wide else "utf-8-sig"))
    # The Hugging Face cache keeps external data behind symbolic links, which onnx.load refuses.
    model = onnx.load_model(path, format="protobuf", load_external_data=False)
    for tensor in model.graph.initializer:
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            fields = {entry.key: entry.value for entry in tensor.external_data}
            data = (path.parent / fields["location"]).resolve()
            if not any(map(data.is_relative_to, (path.parent.resolve(), path.resolve().parent))):
                sys.exit(f"external data '{fields['location']}' is outside the model's folder")
            with data.open("rb") as file:
                file.seek(int(fields.get("offset", 0)))
                tensor.raw_data = file.read(int(fields.get("length", -1)))
            tensor.ClearField("external_data")
            tensor.ClearField("data_location")
    onnx.load_external_data_for_model(model, str(path.parent))
    return model


def save_model(model: onnx.ModelProto, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    is_large = sum(len(t.raw_data) for t in model.graph.initializer) > PROTOBUF_LIMIT_BYTES
    onnx.save(model, folder / "model.onnx", save_as_external_data=is_large, location="weights.bin")
    return folder / "model.onnx"


def operands(node: onnx.NodeProto) -> Iterator[str]:
    """The tensors that a node reads, also from inside its subgraphs."""
    yield from filter(None, node.input)
    for attribute in node.attribute:
        if attribute.HasField("g"):
            body = attribute.g
            own = {value.name for value in (*body.input, *body.initializer)}
            own.update(name for inner in body.node for name in inner.output)
            used = [name for inner in body.node for name in operands(inner)]
            used += [value.name for value in body.output]
            yield from (name for name in used if name not in own)


class OnnxReference:
    name = "ONNX Runtime"

    def __init__(self, request: dict[str, Any], scratch: Path) -> None:
        self.request = request
        self.model = load_model(Path(request["model"]))
        graph = self.model.graph
        self.weights = {tensor.name: tensor for tensor in graph.initializer}
        self.declared: dict[str, onnx.ValueInfoProto] = {
            value.name: value for value in graph.input if value.name not in self.weights
        }
        self.nodes = [
            Node(
                node.name,
                node.op_type,
                list(operands(node)),
                list(filter(None, node.output)),
                reads_elements=node.op_type not in ("Shape", "Size"),
            )
            for node in graph.node
        ]
        self.inputs = list(self.declared)
        self.outputs: list[str] = request["outputs"] or [value.name for value in graph.output]
        self.values = self.run_reference(scratch)

    def run_reference(self, scratch: Path) -> dict[str, Any]:
        feeds = read_inputs(self.request, self.inputs)
        exposed = onnx.ModelProto()
        exposed.CopyFrom(self.model)
        del exposed.graph.output[:]
        names = [name for node in self.nodes for name in node.outputs]
        exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)

        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = 4
        options.add_session_config_entry("session.x64quantprecision", "1")
        path = str(save_model(exposed, scratch / "reference"))
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        results = zip(names, session.run(names, feeds), strict=True)
        return feeds | {name: value for name, value in results if isinstance(value, np.ndarray)}

    def describe(self, name: str) -> onnx.ValueInfoProto:
        if name in self.declared and not self.request["pin_shapes"]:
            return self.declared[name]
        value = self.values[name]
        element = onnx.helper.np_dtype_to_tensor_dtype(value.dtype)
        return onnx.helper.make_tensor_value_info(name, element, value.shape)

    def save_part(self, part: Part, folder: Path) -> None:
        nodes = [self.model.graph.node[index] for index in part.nodes]
        inputs, outputs = [*map(self.describe, part.inputs)], [*map(self.describe, part.outputs)]
        weights = [
            self.weights.get(name) or onnx.numpy_helper.from_array(self.values[name], name)
            for name in part.constants
        ]
        graph = onnx.helper.make_graph(nodes, "part", inputs, outputs, weights)
        model = onnx.helper.make_model(
            graph,
            opset_imports=self.model.opset_import,
            functions=self.model.functions,
            ir_version=max(self.model.ir_version, 4),  # Before 4, weights had to be inputs too.
        )
        (folder / "weights.bin").unlink(missing_ok=True)
        save_model(model, folder)

    def save_tensor(self, name: str, stem: Path) -> None:
        tensor = onnx.numpy_helper.from_array(self.values[name], name)
        onnx.save_tensor(tensor, stem.with_suffix(".pb"))
