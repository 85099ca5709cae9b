"""Writes a PyTorch module as an ONNX test case, with PyTorch's results as the expected ones."""

import importlib
import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import onnx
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
    external_data: bool = False
    write_extras: Callable[[Path], None] | None = None
    """Adds the files that a scenario of the zoo reads."""


@torch.no_grad()
def export(recipe: str, case: Path, *, dynamo: bool, opset: int | None) -> None:
    """Exports the model that `recipe`, a `module.function` of this package, returns."""
    module_name, function = recipe.split(".")
    build = getattr(importlib.import_module(f"{__package__}.{module_name}"), function)
    torch.set_num_threads(1)
    torch.manual_seed(SEED)
    model: Model = build()
    write_data_sets(case, _run_cases(model))
    if model.write_extras:
        model.write_extras(case)
    write_onnx(model, case / "model.onnx", dynamo=dynamo, opset=opset)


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
        dynamic_shapes=_dynamic_shapes(model) if dynamo else None,
        external_data=False,
        verbose=False,
    )
    proto = onnx.load(path)
    _strip_metadata(proto.graph)
    onnx.save(proto, path, save_as_external_data=model.external_data, location=f"{path.name}.data")


def _dynamic_shapes(model: Model) -> tuple[object, ...]:
    """Mirrors the parameters of `forward`, where `*inputs` counts as one."""
    shapes = tuple(axes or None for axes in model.inputs.values())
    return (shapes,) if inspect.getfullargspec(model.module.forward).varargs else shapes


def _run_cases(model: Model) -> Iterator[DataSet]:
    for inputs in model.cases:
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
