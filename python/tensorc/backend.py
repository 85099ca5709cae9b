"""tensorc as an `onnx.backend`. A model is compiled once, without seeing its inputs' values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx.backend.base import Backend, BackendRep, namedtupledict

from tensorc.errors import InputError
from tensorc.session import InferenceSession

Inputs = Mapping[str, ArrayLike] | Sequence[ArrayLike] | NDArray[Any]


def _name_inputs(names: Sequence[str], inputs: Inputs) -> Mapping[str, ArrayLike]:
    if isinstance(inputs, Mapping):
        return inputs
    values = [inputs] if isinstance(inputs, np.ndarray | np.generic) else inputs
    if len(values) != len(names):
        raise InputError(f"got {len(values)} inputs, but the model takes {list(names)}")
    return dict(zip(names, values, strict=True))


class TensorcRep(BackendRep):
    """A compiled model."""

    def __init__(self, session: InferenceSession) -> None:
        self.session = session
        self._names = [port.name for port in session.get_inputs()]
        self._outputs = namedtupledict("Outputs", [port.name for port in session.get_outputs()])

    def run(self, inputs: Inputs, run_options: object = None, **_: Any) -> tuple[Any, ...]:
        """Takes inputs in order or by name. The outputs can be indexed in both ways."""
        feed = _name_inputs(self._names, inputs)
        return self._outputs(*self.session.run(None, feed, run_options))


class TensorcBackend(Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **options: Any) -> TensorcRep:
        """Compiles `model`. `options` are those of `InferenceSession`."""
        if not cls.supports_device(device):
            raise ValueError(f"tensorc runs on the CPU, not on '{device}'")
        # ONNX's test runner passes each test's tolerances along.
        options = {name: value for name, value in options.items() if name not in ("rtol", "atol")}
        return TensorcRep(InferenceSession(model, **options))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Inputs,
        device: str = "CPU",
        outputs_info: object = None,
        **options: Any,
    ) -> tuple[Any, ...]:
        """Compiles and runs one node, in the opset `opset_version` or else the newest."""
        names = [name for name in node.input if name]
        feed = {name: np.asarray(value) for name, value in _name_inputs(names, inputs).items()}
        described = [
            onnx.helper.make_tensor_value_info(
                name, onnx.helper.np_dtype_to_tensor_dtype(value.dtype), value.shape
            )
            for name, value in feed.items()
        ]
        outputs = [onnx.ValueInfoProto(name=name) for name in node.output if name]
        version = options.pop("opset_version", 1 if node.domain else onnx.defs.onnx_opset_version())
        model = onnx.helper.make_model(
            onnx.helper.make_graph([node], node.op_type, described, outputs),
            opset_imports=[onnx.helper.make_opsetid(node.domain, version)],
        )
        return cls.prepare(model, device, **options).run(feed)


is_compatible = TensorcBackend.is_compatible
prepare = TensorcBackend.prepare
run_model = TensorcBackend.run_model
run_node = TensorcBackend.run_node
supports_device = TensorcBackend.supports_device
