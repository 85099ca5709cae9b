"""A model of 3 GB, which is past the reach of protobuf and of 32-bit offsets."""

import resource
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import helper

from models.layout import DataSet, write_data_sets
from models.runners import Runner
from models.zoo.judges import MismatchError

_DATA = "model.onnx.data"
_HEAP_LIMIT = 1.5
"""The compiler's heap, as a multiple of the weights."""


@dataclass(frozen=True)
class DenseLayers:
    """Square layers of seeded weights, with tanh between them. NumPy gives the expected outputs."""

    width: int
    depth: int

    def write(self, case: Path) -> None:
        generator = np.random.default_rng(0)
        x = y = generator.standard_normal((5, self.width), np.float32)
        nodes, weights = [], []
        with (case / _DATA).open("wb") as data:
            for layer in range(self.depth):
                weight = generator.standard_normal((self.width, self.width), np.float32)
                weight /= self.width**0.5
                y = np.tanh(y @ weight)
                tensor = onnx.TensorProto(
                    name=f"w{layer}",
                    data_type=onnx.TensorProto.FLOAT,
                    dims=weight.shape,
                    data_location=onnx.TensorProto.EXTERNAL,
                )
                place = {"location": _DATA, "offset": data.tell(), "length": weight.nbytes}
                for key, value in place.items():
                    tensor.external_data.add(key=key, value=str(value))
                data.write(weight.data)
                weights.append(tensor)
                nodes.append(helper.make_node("MatMul", [f"x{layer}", tensor.name], [f"p{layer}"]))
                nodes.append(helper.make_node("Tanh", [f"p{layer}"], [f"x{layer + 1}"]))

        first, last = (
            helper.make_tensor_value_info(f"x{end}", onnx.TensorProto.FLOAT, ["batch", self.width])
            for end in (0, self.depth)
        )
        graph = helper.make_graph(nodes, "large", [first], [last], weights)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
        (case / "model.onnx").write_bytes(model.SerializeToString())
        write_data_sets(
            case, [DataSet({first.name: x[:rows]}, {last.name: y[:rows]}) for rows in (1, 5)]
        )


def check_compilers_heap(run: Runner, case: Path) -> None:
    """Compiles again, under a limit on private memory. Mapped files do not count towards it."""
    from tensorc.compiler import find_command

    limit = int((case / _DATA).stat().st_size * _HEAP_LIMIT)
    with tempfile.TemporaryDirectory() as scratch:
        result = subprocess.run(
            [find_command(), "compile", case.absolute() / "model.onnx"],
            cwd=scratch,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (limit, limit)),
        )
    if result.returncode:
        raise MismatchError(f"it does not compile in a heap of {limit / 1e9:.1f} GB")
