"""Where a zoo model comes from. Each source fills a folder in ONNX's test layout."""

import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from models.layout import DataSet, write_data_sets
from models.runners import Tensors, onnxruntime_session
from models.zoo.origins import Origin


@dataclass(frozen=True)
class Exported:
    """A PyTorch model. PyTorch gives the expected outputs."""

    recipe: str
    """A `module.function` of `models.exporters`."""
    dynamo: bool = False
    opset: int | None = None

    def write(self, case: Path) -> None:
        # PyTorch takes seconds to import, and a cached model has no need of it.
        from models.exporters.export import build, write_onnx_case

        write_onnx_case(build(self.recipe), case, dynamo=self.dynamo, opset=self.opset)


@dataclass(frozen=True)
class Converted:
    """A PyTorch model that OpenVINO converts to its IR. PyTorch gives the expected outputs."""

    recipe: str

    def write(self, case: Path) -> None:
        from models.exporters.export import build, write_openvino_case

        write_openvino_case(build(self.recipe), case)


@dataclass(frozen=True)
class Published:
    """An ONNX file that others made. ONNX Runtime gives the expected outputs."""

    origin: Origin
    make_inputs: Callable[[np.random.Generator], list[Tensors]]
    convert: Callable[[onnx.ModelProto], onnx.ModelProto] | None = None

    def write(self, case: Path) -> None:
        model = case / "model.onnx"
        with tempfile.TemporaryDirectory() as scratch:
            original = self.origin(Path(scratch))
            if self.convert:
                onnx.save(self.convert(onnx.load(original)), model)
            else:
                shutil.copyfile(original, model)
        session = onnxruntime_session(model)
        names = [output.name for output in session.get_outputs()]
        write_data_sets(
            case,
            (
                DataSet(inputs, dict(zip(names, session.run(None, inputs), strict=True)))
                for inputs in self.make_inputs(np.random.default_rng(0))
            ),
        )
