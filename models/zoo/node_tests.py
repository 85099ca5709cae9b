"""ONNX's node tests, converted to OpenVINO IR. Those that OpenVINO gets wrong are left out."""

import json
import multiprocessing
import shutil
import subprocess
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import onnx

from models.layout import DataSet, read_data_sets, write_data_sets
from models.runners import openvino_request, save_as_ir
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
