"""Zoo models that the peers' own tools make from other zoo models."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from models.layout import DataSet, read_data_sets, write_data_sets
from models.runners import Runner, load_onnxruntime
from models.zoo.judges import MismatchError
from models.zoo.published import to_four_bits


@dataclass(frozen=True)
class Derived:
    """A conversion of another entry, with that entry's inputs. ONNX Runtime gives the outputs."""

    fetch_original: Callable[[], Path]
    convert: Callable[[Path, Path], None]
    """Takes the original's folder, and the model file to write."""

    def write(self, case: Path) -> None:
        original = self.fetch_original()
        self.convert(original, case / "model.onnx")
        run = load_onnxruntime(case / "model.onnx")
        write_data_sets(
            case,
            (
                DataSet(data.inputs, dict(zip(data.outputs, run(data.inputs), strict=True)))
                for data in read_data_sets(original)
            ),
        )


@dataclass(frozen=True)
class AsAccurateAsOnnxRuntime:
    """Our distance from the f32 model's first output is at most 1.1 times ONNX Runtime's."""

    fetch_original: Callable[[], Path]

    def __call__(self, run: Runner, case: Path) -> None:
        ours = theirs = 0.0
        originals = read_data_sets(self.fetch_original())
        for original, data in zip(originals, read_data_sets(case), strict=True):
            exact = next(iter(original.outputs.values()))
            ours += float(np.square(run(data.inputs)[0] - exact).sum())
            theirs += float(np.square(next(iter(data.outputs.values())) - exact).sum())
        if (ratio := (ours / theirs) ** 0.5) > 1.1:
            raise MismatchError(f"the error against f32 is {ratio:.2f} times ONNX Runtime's")


@dataclass(frozen=True)
class ByNncf:
    """Another entry as OpenVINO IR, quantised by NNCF. It keeps that entry's data sets."""

    fetch_original: Callable[[], Path]

    def write(self, case: Path) -> None:
        import nncf
        import openvino

        original = self.fetch_original()
        data_sets = read_data_sets(original)
        samples = [
            {name: array[index : index + 1] for name, array in data.inputs.items()}
            for data in data_sets
            for index in range(len(next(iter(data.inputs.values()))))
        ]
        model = openvino.convert_model(original / "model.onnx")
        openvino.save_model(nncf.quantize(model, nncf.Dataset(samples)), case / "model.xml")
        write_data_sets(case, data_sets)


def _split_gemms(graph: onnx.GraphProto) -> None:
    """The 4-bit quantiser takes only MatMul, and GPT-2's dense layers are exported as Gemm."""
    nodes = []
    for node in graph.node:
        if node.op_type == "Gemm" and all(a.f == 1 or a.i == 0 for a in node.attribute):
            product = f"{node.output[0]}/product"
            nodes.append(onnx.helper.make_node("MatMul", node.input[:2], [product], product))
            nodes.append(onnx.helper.make_node("Add", [product, node.input[2]], node.output))
        else:
            nodes.append(onnx.NodeProto.FromString(node.SerializeToString()))
    del graph.node[:]
    graph.node.extend(nodes)


def to_four_bit_decoder(original: Path, model: Path) -> None:
    decoder = onnx.load(original / "model.onnx")
    _split_gemms(decoder.graph)
    onnx.save(to_four_bits(decoder), model)
