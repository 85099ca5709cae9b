"""The execution provider in ONNX Runtime, from Python and from C++, beside our own session."""

import argparse
import re
import statistics
import subprocess
from pathlib import Path

import numpy as np
import onnxruntime

from models.bench.rows import resized
from models.bench.table import Table, milliseconds
from models.bench.timing import let_threads_settle, median_seconds
from models.runners import Runner, load_tensorc
from models.zoo.judges import Close
from models.zoo.manifest import ENTRIES

NAME = "provider"
_ROOT = Path(__file__).resolve().parents[2]
_SIZES = {"resnet50": [1], "minilm": [1, 128]}


def _build_caller(scratch: Path) -> Path:
    """The tests' C++ program, on the library of ONNX Runtime's Python package."""
    settings = dict(re.findall(r"(\w+):\w+=(.*)", (_ROOT / "build/CMakeCache.txt").read_text()))
    [runtime] = Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so.*")
    (scratch / "libonnxruntime.so.1").symlink_to(runtime)
    flags = ["-std=c++20", "-isystem", settings["ONNXRUNTIME_HEADERS"], f"-Wl,-rpath,{scratch}"]
    files = [_ROOT / "tests/e2e/callers/provider.cpp", runtime, "-o", scratch / "caller"]
    subprocess.run([f"{settings['TENSORC_CLANG']}++", *flags, *map(str, files)], check=True)
    return scratch / "caller"


def _load_through_provider(model: Path, threads: int) -> Runner:
    from tensorc import provider

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    provider.add_to(options)
    session = onnxruntime.InferenceSession(model, options, enable_fallback=False)
    return lambda inputs: session.run(None, inputs)


def _time_row(name: str, threads: int, caller: Path, arguments: argparse.Namespace) -> list[str]:
    from tensorc import provider

    row, model = resized(name, *_SIZES[name]), ENTRIES[name].fetch() / "model.onnx"
    inputs = {port: np.ones_like(x) for port, x in row.make_inputs(model.parent).items()}
    runners = {"own": load_tensorc(model, threads), "ort": _load_through_provider(model, threads)}
    Close()(runners["ort"](inputs)[0], runners["own"](inputs)[0])
    turns = []
    for _ in range(arguments.turns):
        seconds = median_seconds(runners, inputs, turns=1, turn_seconds=arguments.turn_seconds)
        runs = 2 + int(arguments.turn_seconds / seconds["own"])
        command = [caller, provider.get_library_path(), model, threads, runs, *_SIZES[name]]
        let_threads_settle()
        cpp = float(subprocess.check_output(list(map(str, command))).split()[-1])
        turns.append((seconds["own"], seconds["ort"] / seconds["own"], cpp / seconds["own"]))
    own, *ratios = map(statistics.median, zip(*turns, strict=True))
    return [row.name, str(threads), milliseconds(own), *(f"{ratio - 1:+.1%}" for ratio in ratios)]


def compare(arguments: argparse.Namespace, scratch: Path) -> None:
    headings = ["Model".ljust(16), "Threads", "Own session, ms", "From Python", "From C++"]
    table, caller = Table(headings, markdown=arguments.markdown), _build_caller(scratch)
    for name in _SIZES:
        for threads in arguments.threads:
            table.add(_time_row(name, threads, caller, arguments))
