"""Writes a PyTorch module as a test case, with PyTorch's results as the expected ones."""

import importlib
import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import onnx
import openvino
import torch
from torch import Tensor, nn

from models.layout import DataSet, write_data_sets

Axes = dict[int, str]
"""The names of a tensor's dynamic axes."""

BATCH: Axes = {0: "batch"}
BATCH_SEQ: Axes = {0: "batch", 1: "seq"}
BATCH_IMAGE: Axes = {0: "batch", 2: "height", 3: "width"}

SEED = 0


@dataclass
class Model:
    module: nn.Module
    inputs: dict[str, Axes]
    outputs: dict[str, Axes]
    cases: Sequence[tuple[Tensor, ...]]
    """Inputs to run. The first is traced, so its dynamic sizes must exceed 1."""
    torchscript_cases: Sequence[tuple[Tensor, ...]] = ()
    """More inputs, on which only the TorchScript exporter's graph does what PyTorch does."""
    external_data: bool = False
    write_extras: Callable[[Path], None] | None = None
    """Adds the files that a scenario of the zoo reads."""


def build(recipe: str) -> Model:
    """Calls `recipe`, a `module.function` of this package."""
    module_name, function = recipe.split(".")
    module = importlib.import_module(f"{__package__}.{module_name}")
    torch.set_num_threads(1)
    torch.manual_seed(SEED)
    return getattr(module, function)()


@torch.no_grad()
def write_onnx_case(model: Model, case: Path, *, dynamo: bool, opset: int | None) -> None:
    write_data_sets(case, _run_cases(model, dynamo=dynamo))
    if model.write_extras:
        model.write_extras(case)
    write_onnx(model, case / "model.onnx", dynamo=dynamo, opset=opset)


@torch.no_grad()
def write_openvino_case(model: Model, case: Path) -> None:
    """Converts straight to OpenVINO IR, which spells many ops otherwise than by way of ONNX."""
    write_data_sets(case, _run_cases(model, dynamo=True))
    shapes = _dynamic_shapes(model, lambda axes: dict.fromkeys(axes, torch.export.Dim.AUTO))
    program = torch.export.export(model.module, model.cases[0], dynamic_shapes=shapes)
    converted = openvino.convert_model(program)
    for ports, names in ((converted.inputs, model.inputs), (converted.outputs, model.outputs)):
        for port, name in zip(ports, names, strict=True):
            port.get_tensor().set_names({name})
    openvino.save_model(converted, case / "model.xml", compress_to_fp16=False)


def write_onnx(model: Model, path: Path, *, dynamo: bool, opset: int | None = None) -> None:
    torch.onnx.export(
        model.module,
        model.cases[0],
        str(path),
        input_names=list(model.inputs),
        output_names=list(model.outputs),
        opset_version=opset,
        dynamo=dynamo,
        dynamic_axes=None if dynamo else model.inputs | model.outputs,
        dynamic_shapes=_dynamic_shapes(model, dict) if dynamo else None,
        external_data=False,
        verbose=False,
    )
    proto = onnx.load(path)
    _strip_metadata(proto.graph)
    onnx.save(proto, path, save_as_external_data=model.external_data, location=f"{path.name}.data")


def _dynamic_shapes(model: Model, spell: Callable[[Axes], object]) -> tuple[object, ...]:
    """Mirrors the parameters of `forward`, where `*inputs` counts as one."""
    shapes = tuple(spell(axes) or None for axes in model.inputs.values())
    return (shapes,) if inspect.getfullargspec(model.module.forward).varargs else shapes


def _run_cases(model: Model, *, dynamo: bool) -> Iterator[DataSet]:
    for inputs in [*model.cases, *([] if dynamo else model.torchscript_cases)]:
        result = model.module(*inputs)
        outputs = result if isinstance(result, tuple) else (result,)
        yield DataSet(
            {name: t.numpy() for name, t in zip(model.inputs, inputs, strict=True)},
            {name: t.numpy() for name, t in zip(model.outputs, outputs, strict=True)},
        )


def _strip_metadata(graph: onnx.GraphProto) -> None:
    """Drops the stack traces and other provenance that the exporter attaches."""
    values = (*graph.input, *graph.output, *graph.value_info, *graph.initializer)
    for item in (graph, *graph.node, *values):
        item.ClearField("metadata_props")
        item.ClearField("doc_string")
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _strip_metadata(attribute.g)
