"""Reads and writes the data sets of ONNX's test layout, which `tensorc check` takes.

CASE/model.onnx, or CASE/model.xml
CASE/test_data_set_K/{input,output}_N.pb
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import onnx

from models.runners import Tensors


@dataclass(frozen=True)
class DataSet:
    """One call of a model. Both mappings are in the model's order."""

    inputs: Tensors
    outputs: Tensors


def find_model(case: Path) -> Path:
    xml = case / "model.xml"
    return xml if xml.exists() else case / "model.onnx"


def write_data_sets(case: Path, data_sets: Iterable[DataSet]) -> None:
    for number, data_set in enumerate(data_sets):
        folder = case / f"test_data_set_{number}"
        folder.mkdir(parents=True, exist_ok=True)
        for kind, tensors in (("input", data_set.inputs), ("output", data_set.outputs)):
            for index, (name, array) in enumerate(tensors.items()):
                proto = onnx.numpy_helper.from_array(array, name)
                onnx.save_tensor(proto, folder / f"{kind}_{index}.pb")


def read_data_sets(case: Path) -> list[DataSet]:
    return [
        DataSet(_read_tensors(folder, "input"), _read_tensors(folder, "output"))
        for folder in _numbered(case, "test_data_set_*")
    ]


def _read_tensors(folder: Path, kind: str) -> Tensors:
    protos = map(onnx.load_tensor, _numbered(folder, f"{kind}_*.pb"))
    return {proto.name: onnx.numpy_helper.to_array(proto) for proto in protos}


def _numbered(folder: Path, pattern: str) -> list[Path]:
    return sorted(folder.glob(pattern), key=lambda path: int(path.stem.rpartition("_")[2]))
