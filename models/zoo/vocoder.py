"""Checks a vocoder in stages, where rounding errors would otherwise grow without bound.

Kokoro takes the phases of an STFT as features. The phase of an empty or a real frequency is decided
by rounding errors, so no two correct runtimes agree on the waveform: the imaginary part at 0 Hz is
0, ONNX Runtime computes 1e-7 of either sign, and that sign makes the phase pi or -pi. So the model
is cut, and ONNX Runtime computes each stage from what we computed in the stages before it.
"""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import onnx

from models.layout import read_data_sets
from models.runners import Runner, load_onnxruntime, load_tensorc
from models.zoo.judges import Judge, MismatchError


@dataclass(frozen=True)
class Cut:
    """The float tensors that the nodes of `op_type` read or write first."""

    op_type: str
    side: Literal["input", "output"]
    judge: Judge

    def find(self, graph: onnx.GraphProto) -> list[str]:
        return [getattr(node, self.side)[0] for node in graph.node if node.op_type == self.op_type]


def _cut_open(graph: onnx.GraphProto, name: str) -> None:
    """Makes a tensor an input for the nodes that read it, and an output of its writer."""
    writer = next(node for node in graph.node if name in node.output)
    writer.output[list(writer.output).index(name)] = f"{name}/reference"
    graph.input.append(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None))
    graph.output.add(name=f"{name}/reference")


@dataclass(frozen=True)
class InStages:
    cuts: Sequence[Cut]
    waveform_judge: Judge
    rounds_activations: bool = False
    """If so, the library without cuts may round otherwise, and its waveform cannot be judged."""

    def __call__(self, run: Runner, case: Path) -> None:
        import tensorc

        model = onnx.load(case / "model.onnx")
        waveform = model.graph.output[0].name
        judges = {name: cut.judge for cut in self.cuts for name in cut.find(model.graph)}
        names = list(judges)
        for name in names:
            _cut_open(model.graph, name)
        with tempfile.TemporaryDirectory() as folder:
            library, stages = Path(folder) / "whole.so", Path(folder) / "stages.onnx"
            tensorc.compile(case / "model.onnx", library, outputs=[waveform, *names])
            onnx.save(model, stages)
            ours, theirs = load_tensorc(library), load_onnxruntime(stages)
            for data in read_data_sets(case):
                our_last, *at_cuts = ours(data.inputs)
                last, *expected = theirs(data.inputs | dict(zip(names, at_cuts, strict=True)))
                for name, actual, wanted in zip(names, at_cuts, expected, strict=True):
                    try:
                        judges[name](actual, wanted)
                    except MismatchError as error:
                        raise MismatchError(f"tensor '{name}': {error}") from None
                judged = our_last if self.rounds_activations else run(data.inputs)[0]
                self.waveform_judge(judged, last)
