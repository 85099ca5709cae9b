"""What docs/compatibility.md promises, checked against files of the first release."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import assert_close, on_x86, tensorc

from tensorc import InferenceSession, RunOptions

FROZEN = Path(__file__).parent / "frozen"
CALLER = Path(__file__).parent / "callers" / "old_caller.c"
X, Y = np.float32([[1, 0], [2, 1]]), np.float32([[1, 2, 3], [0, 9, 0]])


def fields_of(report, path=""):
    """The path and the kind of every value that is not null."""
    if isinstance(report, dict):
        return {field for key in report for field in fields_of(report[key], f"{path}/{key}")}
    if isinstance(report, list):
        return {field for item in report for field in fields_of(item, f"{path}/*")}
    kind = "number" if type(report) in (int, float) else type(report).__name__
    return set() if report is None else {(path, kind)}


def assert_keeps_fields(text, frozen_name):
    new, old = json.loads(text), json.loads((FROZEN / frozen_name).read_text())
    assert new["format_version"] == old["format_version"]
    assert fields_of(old) <= fields_of(new)
    return new, old


@on_x86
@pytest.mark.parametrize("old_part", ["header", "library"])
def test_a_c_program_mixes_releases(tmp_path, old_part):
    flags = ["--cpu", "x86-64", "--dim", "n=0..64"]
    tensorc("compile", FROZEN / "zoo" / "layer.onnxtxt", "-o", tmp_path, *flags)
    headers, libraries = (FROZEN, tmp_path) if old_part == "header" else (tmp_path, FROZEN)
    program = tmp_path / "caller"
    command = ["clang", f"-I{headers}", CALLER, libraries / "liblayer.so", "-o", program]
    subprocess.run(command, check=True)
    assert subprocess.run(program).returncode == 0


@on_x86
def test_python_loads_an_old_library():
    session = InferenceSession(FROZEN / "liblayer.so")
    assert [(port.name, port.shape) for port in session.get_inputs()] == [("x", ["n", 2])]
    assert session.get_info()["compiler_version"] == "0.1.0"
    assert_close(session.run(None, {"x": X}), [Y])
    session.release_memory()
    assert_close(session.run(None, {"x": X}, RunOptions()), [Y])


@on_x86
def test_the_command_line_runs_and_inspects_an_old_library(tmp_path):
    library = FROZEN / "liblayer.so"
    np.save(tmp_path / "x.npy", X)
    tensorc("run", library, "--input", f"x={tmp_path}/x.npy", "--output-dir", tmp_path)
    assert_close([np.load(tmp_path / "y.npy")], [Y])
    assert_keeps_fields(tensorc("inspect", library, "--json").stdout, "library.json")


def test_check_takes_an_old_manifest_and_an_old_baseline():
    def check(*flags, status):
        command = ["check", "zoo", "--expect", "manifest.txt", "--json", "-", *flags]
        return tensorc(*command, status=status, cwd=FROZEN).stdout

    def verdicts(report):
        return {case["name"]: (case["status"], case["verdict"]) for case in report["cases"]}

    new, old = assert_keeps_fields(check(status=1), "report.json")
    assert verdicts(new) == verdicts(old)
    excused = verdicts(json.loads(check("--baseline", "report.json", status=0)))
    assert ("mismatch", "known failure") in excused.values()
