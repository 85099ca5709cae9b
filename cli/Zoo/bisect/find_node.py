"""Finds the first node whose result departs from ONNX Runtime's, for `tensorc check --bisect`.

Asking for every tensor at once would keep the compiler from fusing, and so hide a fault of fusion.
So each step cuts the model off after one node, as `git bisect` picks a commit, and has
`tensorc check` compare that node's results. The compiler embeds this script; its one argument is
the request, as JSON.
"""

import codecs
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.parser
import onnxruntime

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


class Search:
    """Nodes are known by their place in the graph, which is topological."""

    def __init__(self, request: dict[str, Any], scratch: Path) -> None:
        self.request = request
        self.scratch = scratch
        self.model = load_model(Path(request["model"]))
        self.nodes = list(self.model.graph.node)
        self.weights = {tensor.name: tensor for tensor in self.model.graph.initializer}
        self.inputs: dict[str, onnx.ValueInfoProto] = {
            v.name: v for v in self.model.graph.input if v.name not in self.weights
        }
        self.producers = {name: i for i, node in enumerate(self.nodes) for name in node.output}
        self.values = self.run_reference()
        self.verdicts: dict[int, bool] = {}

        # What depends on no input's elements must stay constant in a part: a Reshape's target, say.
        self.varying = set(self.inputs)
        for node in self.nodes:
            if node.op_type not in ("Shape", "Size") and self.varying.intersection(operands(node)):
                self.varying.update(node.output)

    def run_reference(self) -> dict[str, Any]:
        """Every tensor of the graph, as ONNX Runtime computes it."""
        feeds = {
            name: np.load(Path(self.request["inputs"], f"{index}.npy"))
            for index, name in enumerate(self.inputs)
        }
        exposed = onnx.ModelProto()
        exposed.CopyFrom(self.model)
        del exposed.graph.output[:]
        names = [name for name in self.producers if name]
        exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)

        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = 4
        options.add_session_config_entry("session.x64quantprecision", "1")
        path = str(save_model(exposed, self.scratch / "reference"))
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        results = zip(names, session.run(names, feeds), strict=True)
        return feeds | {name: value for name, value in results if isinstance(value, np.ndarray)}

    def parents(self, index: int) -> set[int]:
        return {self.producers[n] for n in operands(self.nodes[index]) if n in self.producers}

    def cone(self, index: int, depth: int = sys.maxsize) -> set[int]:
        """A node and those up to `depth` steps before it. Only a tensor can be cut at."""
        steps = {index: 0}
        for current in range(index, -1, -1):
            if current not in steps:
                continue
            for name in filter(self.producers.__contains__, operands(self.nodes[current])):
                if steps[current] < depth or name not in self.values:
                    parent = self.producers[name]
                    steps[parent] = min(steps.get(parent, sys.maxsize), steps[current] + 1)
        return set(steps)

    def describe(self, name: str) -> onnx.ValueInfoProto:
        if name in self.inputs and not self.request["pin_shapes"]:
            return self.inputs[name]
        value = self.values[name]
        element = onnx.helper.np_dtype_to_tensor_dtype(value.dtype)
        return onnx.helper.make_tensor_value_info(name, element, value.shape)

    def results(self, index: int) -> list[str]:
        return [name for name in self.nodes[index].output if name in self.values]

    def write_case(self, part: set[int], folder: Path) -> None:
        """Writes some nodes as a case, with the reference's values at its edges."""
        nodes = [self.nodes[index] for index in sorted(part)]
        made = {name for node in nodes for name in node.output}
        needed = dict.fromkeys(n for node in nodes for n in operands(node) if n not in made)
        inputs = [name for name in needed if name in self.varying]
        outputs = self.results(max(part))
        weights = [
            self.weights.get(name) or onnx.numpy_helper.from_array(self.values[name], name)
            for name in needed
            if name not in self.varying
        ]
        graph = onnx.helper.make_graph(
            nodes, "part", [*map(self.describe, inputs)], [*map(self.describe, outputs)], weights
        )
        model = onnx.helper.make_model(
            graph,
            opset_imports=self.model.opset_import,
            functions=self.model.functions,
            ir_version=max(self.model.ir_version, 4),  # Before 4, weights had to be inputs too.
        )
        data = folder / "test_data_set_0"
        shutil.rmtree(data, ignore_errors=True)
        (folder / "weights.bin").unlink(missing_ok=True)
        data.mkdir(parents=True)
        save_model(model, folder)
        for role, names in (("input", inputs), ("output", outputs)):
            for number, name in enumerate(names):
                tensor = onnx.numpy_helper.from_array(self.values[name], name)
                onnx.save_tensor(tensor, data / f"{role}_{number}.pb")

    def check(self, part: set[int]) -> str:
        """The status that `tensorc check` gives a part of the model."""
        case, report = self.scratch / "case", self.scratch / "report.json"
        self.write_case(part, case)
        report.unlink(missing_ok=True)
        command = [self.request["tensorc"], "check", case, "--json", report, *self.request["flags"]]
        command += [f"--{name}={self.request[name]}" for name in ("rtol", "atol", "timeout")]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=False)
        return str(json.loads(report.read_text())["cases"][0]["status"])

    def departs(self, index: int) -> bool:
        if index not in self.verdicts:
            self.verdicts[index] = self.check(self.cone(index)) != "pass"
        return self.verdicts[index]

    def first_departing(self, nodes: Iterable[int]) -> int | None:
        """Looks through nodes that give no tensor, such as those that make a sequence."""
        for index in sorted(nodes):
            if not self.results(index):
                if (found := self.first_departing(self.parents(index))) is not None:
                    return found
            elif self.departs(index):
                return index
        return None

    def narrow(self, bad: int) -> int:
        """From a node that departs, finds one that does although none of its operands do."""
        suspects = {index for index in self.cone(bad) - {bad} if self.results(index)}
        while suspects:
            middle = sorted(suspects)[len(suspects) // 2]
            if self.departs(middle):
                bad = middle
                suspects &= self.cone(middle) - {middle}
            else:
                suspects -= self.cone(middle)
        # A node that agrees may have hidden a fault above it, as Relu or ArgMax can.
        parent = self.first_departing(self.parents(bad))
        return bad if parent is None else self.narrow(parent)

    def shrink(self, index: int) -> set[int]:
        """The node alone if that shows the fault; else with as few before it as do."""
        whole, depth = self.cone(index), 0
        while (part := self.cone(index, depth)) != whole and self.check(part) != "mismatch":
            depth = max(1, 2 * depth)
        return part

    def run(self) -> dict[str, str]:
        names = self.request["outputs"] or [value.name for value in self.model.graph.output]
        bad = self.first_departing({self.producers[n] for n in names if n in self.producers})
        if bad is None:
            return {
                "message": "bisect: each output, compiled by itself, agrees with ONNX Runtime; "
                "the stored results may be wrong"
            }
        index = self.narrow(bad)
        node, part, folder = self.nodes[index], self.shrink(index), self.request["reproducer"]
        self.write_case(part, Path(folder))
        name = node.name or self.results(index)[0]
        size = "that node alone" if len(part) == 1 else f"{len(part)} nodes"
        return {
            "node": name,
            "op": node.op_type,
            "reproducer": folder,
            "message": f"bisect: node '{name}' ({node.op_type}) is the first to depart from "
            f"ONNX Runtime; {folder} reproduces it with {size}",
        }


def main() -> None:
    request = json.loads(sys.argv[1])
    with tempfile.TemporaryDirectory() as scratch:
        findings = Search(request, Path(scratch)).run()
    Path(request["findings"]).write_text(json.dumps(findings))


if __name__ == "__main__":
    main()
