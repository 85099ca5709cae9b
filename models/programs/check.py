"""Exports random programs with both exporters, and compares tensorc with PyTorch on them."""

import contextlib
import json
import logging
import shutil
import subprocess
import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import onnx
import torch

from models.exporters.export import Model, write_onnx_case
from models.layout import DataSet, read_data_sets, write_data_sets
from models.programs.writer import write_program
from models.runners import onnxruntime_session
from models.zoo.cache import cache_folder
from models.zoo.judges import MismatchError
from tensorc.compiler import find_command

_EXPORTERS = {"script": False, "dynamo": True}
_FAULT = "FAULT"
_LIMIT = "stated limit"
_LIMIT_MESSAGES = ("a rank must be known at compile time", "a computed 0 in the target shape")
_VERDICTS = {"pass": "right", "crash": _FAULT, "timeout": _FAULT, _LIMIT: _LIMIT}
"""The statuses that need no second opinion."""


def check_programs(seeds: range, scratch: Path) -> str:
    """Prints a line for each seed, and returns the counts. Keeps the cases that show a fault."""
    torch.set_num_threads(1)
    kept = cache_folder() / "programs"
    counts: Counter[str] = Counter()
    for seed in seeds:
        model, line = write_program(seed), f"program {seed:<6}"
        for exporter, dynamo in _EXPORTERS.items():
            case = scratch / f"{seed}_{exporter}"
            outcome = _judge(case) if _export(model, case, dynamo=dynamo) else "not exported"
            if outcome == _FAULT:
                (case / "program.py").write_text(model.module.source)
                shutil.rmtree(kept / case.name, ignore_errors=True)
                shutil.copytree(case, kept / case.name)
            counts[outcome] += 1
            line += f"{exporter}: {outcome:<18}"
        print(line.rstrip(), flush=True)
    summary = ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common())
    if counts[_FAULT] or not counts["right"]:
        raise MismatchError(f"{summary}; see {kept}")
    return f"ok: {summary}"


def _export(model: Model, case: Path, *, dynamo: bool) -> bool:
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            write_onnx_case(model, case, dynamo=dynamo, opset=None)
    except Exception:  # The exporters' exceptions have no common base.
        return False
    finally:
        logging.disable(logging.NOTSET)
    # TorchScript drops an input that nothing reads.
    names = [port.name for port in _read_inputs(case)]
    data_sets = read_data_sets(case)
    _replace_data_sets(
        case, [DataSet({n: d.inputs[n] for n in names}, d.outputs) for d in data_sets]
    )
    return True


def _judge(case: Path) -> str:
    """Where tensorc differs from PyTorch, it must do what ONNX Runtime does with the same file."""
    status = _check(case)
    if status in _VERDICTS:
        return _VERDICTS[status]
    data_sets = _run_onnxruntime(case)
    _replace_data_sets(case, data_sets)
    return _FAULT if data_sets and _check(case) != "pass" else "exporter's fault"


def _check(case: Path) -> str:
    """The status from `tensorc check`, which runs the case in a process that may crash."""
    report = case / "report.json"
    command = [find_command(), "check", str(case), f"--json={report}"]
    subprocess.run(command, capture_output=True, check=False)
    (result,) = json.loads(report.read_text())["cases"]
    is_limit = any(message in result["message"] for message in _LIMIT_MESSAGES)
    return _LIMIT if is_limit else result["status"]


def _read_inputs(case: Path) -> Sequence[onnx.ValueInfoProto]:
    return onnx.load(case / "model.onnx").graph.input


def _run_onnxruntime(case: Path) -> list[DataSet]:
    """Its outputs, for the inputs that it accepts. Its exceptions have no common base."""
    data_sets = []
    for data in read_data_sets(case):
        with contextlib.suppress(Exception):
            outputs = onnxruntime_session(case / "model.onnx", optimize=False).run(
                None, data.inputs
            )
            data_sets.append(DataSet(data.inputs, dict(zip(data.outputs, outputs, strict=True))))
    return data_sets


def _replace_data_sets(case: Path, data_sets: list[DataSet]) -> None:
    for folder in case.glob("test_data_set_*"):
        shutil.rmtree(folder)
    write_data_sets(case, data_sets)
