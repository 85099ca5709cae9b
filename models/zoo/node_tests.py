"""ONNX's node tests, converted to OpenVINO IR. Those that OpenVINO gets wrong are left out."""

import multiprocessing
import shutil
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import onnx

from models.layout import DataSet, read_data_sets, write_data_sets
from models.runners import openvino_request, save_as_ir
from models.zoo.judges import Close
from models.zoo.verify import run_openvino

JUDGE = Close(atol=1e-5)


def write_node_tests(folder: Path) -> None:
    pending = sorted((Path(onnx.__file__).parent / "backend/test/data/node").iterdir())
    while pending:
        # OpenVINO crashes on a few tests, so it runs in a process that can be replaced.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as worker:
            while pending:
                test = pending.pop()
                error = worker.submit(_convert, test, folder / test.name).exception()
                if error:
                    shutil.rmtree(folder / test.name, ignore_errors=True)
                if isinstance(error, BrokenProcessPool):
                    break


def _convert(test: Path, case: Path) -> None:
    """Raises an exception unless OpenVINO converts the test and passes it."""
    (data_set,) = read_data_sets(test)
    case.mkdir()
    request = openvino_request(save_as_ir(test / "model.onnx", case / "model.xml"))
    result = run_openvino(request, data_set.inputs)
    for actual, expected in zip(result.outputs.values(), data_set.outputs.values(), strict=True):
        JUDGE(actual, expected)
    write_data_sets(case, [DataSet(result.inputs, data_set.outputs)])
