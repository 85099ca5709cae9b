"""Exports PyTorch modules that use `torch.linalg`, which `torch.onnx.export` alone cannot.

Importing this module imports PyTorch, which the rest of the package does not need.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from tensorc.torch_linalg import TRANSLATIONS, Value, require_default_driver

DOMAIN = "tensorc.linalg"
_FIRST_OPSET = 9
"""TorchScript uses a translation for every opset from the one that it is registered for."""


def _overloads(name: str) -> list[Any]:
    """The overloads of an ATen op, without those that write to an `out` argument."""
    packet = getattr(torch.ops.aten, name)
    overloads = [getattr(packet, overload) for overload in packet.overloads()]
    return [op for op in overloads if not op._schema.is_mutable]


class _DynamoGraph:
    def linalg(self, op: str, *inputs: Value, outputs: int = 1, **attributes: object) -> Any:
        import onnx
        import onnxscript

        schema = onnx.defs.OpSchema

        def describe(prefix: str, count: int) -> list[Any]:
            return [schema.FormalParameter(f"{prefix}{i}", f"{prefix}{i}") for i in range(count)]

        operands, results = describe("input", len(inputs)), describe("output", outputs)
        types = ["tensor(float)", "tensor(double)", "tensor(int32)"]
        definition = schema(
            op,
            DOMAIN,
            1,
            inputs=operands,
            outputs=results,
            type_constraints=[(p.type_str, types, "") for p in operands + results],
            attributes=[
                schema.Attribute(name, onnx.helper.make_attribute(name, value))
                for name, value in attributes.items()
            ],
        )
        opset = onnxscript.values.Opset(DOMAIN, 1)
        return onnxscript.values.Op(opset, op, definition)(*inputs, **attributes)

    def standard(self, op: str, *inputs: Value, **attributes: object) -> Value:
        import onnxscript

        return getattr(onnxscript.opset18, op)(*inputs, **attributes)

    def constant(self, array: np.ndarray) -> Value:
        import onnxscript

        return self.standard("Constant", value=onnxscript.ir.tensor(array))

    def shape(self, argument: Value) -> Sequence[int | str | None]:
        return [size if isinstance(size, int) else str(size) for size in argument.shape]


def _for_dynamo(name: str, overload: Any) -> Callable[..., Any]:
    parameters = overload._schema.arguments

    def translate(*args: Any, **kwargs: Any) -> Any:
        defaults = {p.name: p.default_value for p in parameters}
        positional = {p.name: value for p, value in zip(parameters, args, strict=False)}
        return TRANSLATIONS[name](_DynamoGraph(), **(defaults | positional | kwargs))

    return translate


def _fit_by_pseudoinverse(
    a: torch.Tensor, b: torch.Tensor, rcond: float | None = None, *, driver: str | None = None
) -> Any:
    require_default_driver(driver)
    inverse = torch.linalg.pinv(a, rtol=rcond)
    holds_vectors = b.ndim == 1 or (b.ndim == a.ndim - 1 and b.shape == a.shape[:-1])
    solution = (inverse @ b[..., None])[..., 0] if holds_vectors else inverse @ b
    rank = (inverse.transpose(-1, -2) * a).sum((-1, -2)).round().long()
    return torch.return_types.linalg_lstsq((solution, a.new_empty(0), rank, a.new_empty(0)))


class _WithoutLstsq(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """`torch.export` refuses `lstsq` before any translation sees it, for its residuals' shape."""

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        function = _fit_by_pseudoinverse if function is torch.linalg.lstsq else function
        return function(*args, **(kwargs or {}))


class _ScriptGraph:
    def __init__(self, context: Any, arguments: Sequence[Value]) -> None:
        self._context = context
        self._traced = dict(zip(arguments, context.original_node.inputs(), strict=True))

    def linalg(self, op: str, *inputs: Value, outputs: int = 1, **attributes: object) -> Any:
        return self.standard(f"{DOMAIN}::{op}", *inputs, outputs=outputs, **attributes)

    def standard(self, op: str, *inputs: Value, outputs: Any = 1, **attributes: object) -> Value:
        suffixes = {int: "i", float: "f", str: "s"}
        typed = {f"{name}_{suffixes[type(value)]}": value for name, value in attributes.items()}
        return self._context.op(op, *inputs, outputs=outputs, **typed)

    def constant(self, array: np.ndarray) -> Value:
        return self._context.op("Constant", value_t=torch.from_numpy(array))

    def shape(self, argument: Value) -> Sequence[int | str | None]:
        sizes = self._traced[argument].type().varyingSizes() or argument.type().varyingSizes()
        if sizes is None:
            raise NotImplementedError("a solve whose operands' ranks the exporter does not know")
        return list(sizes)


def _read_constant(value: Value) -> object:
    """The Python value of an argument that is None, a number or a string; else the argument."""
    node = value.node()
    if node.mustBeNone():
        return None
    if node.kind() != "onnx::Constant":
        return value
    constant = getattr(node, node.kindOf("value"))("value")
    return constant.item() if torch.is_tensor(constant) and constant.ndim == 0 else constant


def _for_script(name: str) -> Callable[..., Any]:
    def translate(context: Any, *args: Value) -> Any:
        parameters = next(
            op._schema.arguments
            for op in _overloads(name)
            if len(op._schema.arguments) == len(args)
        )
        named = {
            p.name: value
            if str(p.type) == "Tensor" and p.name != "rcond"
            else _read_constant(value)
            for p, value in zip(parameters, args, strict=True)
        }
        results = TRANSLATIONS[name](_ScriptGraph(context, args), **named)
        # Later ops need ranks and element types, which ONNX cannot infer for another domain.
        produced = results if isinstance(results, tuple) else (results,)
        for result, traced in zip(produced, context.original_node.outputs(), strict=True):
            if (rank := traced.type().dim()) is not None:
                result.setType(traced.type().with_sizes([None] * rank))
        return results

    return translate


@contextmanager
def _registered_with_script() -> Iterator[None]:
    for name in TRANSLATIONS:
        torch.onnx.register_custom_op_symbolic(f"aten::{name}", _for_script(name), _FIRST_OPSET)
    try:
        yield
    finally:
        for name in TRANSLATIONS:
            torch.onnx.unregister_custom_op_symbolic(f"aten::{name}", _FIRST_OPSET)


def export(module: torch.nn.Module, args: Any, path: str | os.PathLike[str], **options: Any) -> Any:
    """`torch.onnx.export`, with the functions of `torch.linalg` as ops of `tensorc.linalg`.

    `options` are those of `torch.onnx.export`, and `dynamo` picks the exporter as it does there.
    """
    if options.setdefault("dynamo", True):
        table = {op: _for_dynamo(name, op) for name in TRANSLATIONS for op in _overloads(name)}
        options["custom_translation_table"] = table | (
            options.get("custom_translation_table") or {}
        )
        with _WithoutLstsq():
            return torch.onnx.export(module, args, os.fspath(path), **options)
    options["custom_opsets"] = {DOMAIN: 1, **(options.get("custom_opsets") or {})}
    with _registered_with_script():
        return torch.onnx.export(module, args, os.fspath(path), **options)
