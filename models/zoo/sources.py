"""Where a zoo model comes from. Each source fills a folder in ONNX's test layout."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from models.layout import DataSet, write_data_sets
from models.runners import Tensors, onnxruntime_session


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
    """An ONNX file on the Hugging Face hub. ONNX Runtime gives the expected outputs."""

    repository: str
    file: str
    make_inputs: Callable[[np.random.Generator], list[Tensors]]
    convert: Callable[[onnx.ModelProto], onnx.ModelProto] | None = None

    def write(self, case: Path) -> None:
        from huggingface_hub import hf_hub_download

        model = case / "model.onnx"
        download = hf_hub_download(self.repository, self.file)
        if self.convert:
            onnx.save(self.convert(onnx.load(download)), model)
        else:
            shutil.copyfile(download, model)
        session = onnxruntime_session(model)
        names = [output.name for output in session.get_outputs()]
        write_data_sets(
            case,
            (
                DataSet(inputs, dict(zip(names, session.run(None, inputs), strict=True)))
                for inputs in self.make_inputs(np.random.default_rng(0))
            ),
        )
