"""ONNX's node tests, converted to OpenVINO IR. Those that OpenVINO gets wrong are left out."""

import json
import multiprocessing
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from onnx.backend.test.case.test_case import TestCase
from onnx.backend.test.loader import load_model_tests

from models.layout import DataSet, write_data_sets
from models.runners import Tensors, openvino_request, save_as_ir
from models.zoo.cache import cached
from models.zoo.judges import Close, MismatchError
from models.zoo.verify import TENSORC, run_openvino

NAME = "node_tests_ir"
JUDGE = Close(atol=1e-5)
LEAST_SHARE = 0.9


def fetch() -> Path:
    return cached(NAME, _write_node_tests)


def verify(folder: Path, scratch: Path) -> str:
    """Requires that most tests pass, and that the others are refused. Returns the counts."""
    report = scratch / "report.json"
    flags = [f"--rtol={JUDGE.rtol}", f"--atol={JUDGE.atol}", f"--json={report}"]
    subprocess.run([TENSORC, "check", folder, *flags], capture_output=True, check=False)
    cases = json.loads(report.read_text())["cases"]
    counts = Counter(case["status"] for case in cases)
    outcome = ", ".join(f"{count} {status}" for status, count in counts.most_common())
    wrong = [case["name"] for case in cases if case["status"] not in ("pass", "unsupported")]
    if wrong or counts["pass"] < LEAST_SHARE * len(cases):
        raise MismatchError(f"{outcome}: {' '.join(wrong)}")
    return f"ok: {outcome}"


def _write_node_tests(folder: Path) -> None:
    pending = sorted(load_model_tests(kind="node"), key=lambda test: test.name)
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


def _name_arrays(ports: Iterable[onnx.ValueInfoProto], values: Iterable[object]) -> Tensors:
    return {
        port.name: onnx.numpy_helper.to_array(x)
        if isinstance(x, onnx.TensorProto)
        else np.asarray(x)
        for port, x in zip(ports, values, strict=True)
    }


def _convert(test: TestCase, case: Path) -> None:
    """Raises an exception unless OpenVINO converts the test and passes it."""
    assert test.model and test.data_sets
    ((inputs, outputs),) = test.data_sets
    stored = _name_arrays(test.model.graph.output, outputs)
    case.mkdir()
    with TemporaryDirectory() as scratch:
        source = Path(scratch) / "model.onnx"
        onnx.save(test.model, source)
        request = openvino_request(save_as_ir(source, case / "model.xml"))
    result = run_openvino(request, _name_arrays(test.model.graph.input, inputs))
    for actual, expected in zip(result.outputs.values(), stored.values(), strict=True):
        JUDGE(actual, expected)
    write_data_sets(case, [DataSet(result.inputs, stored)])
