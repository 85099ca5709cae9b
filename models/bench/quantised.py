"""Quantised models, beside the peers at their default settings."""

import argparse
import statistics
from pathlib import Path

import numpy as np

import tensorc
from models.bench.rows import Row, resized
from models.bench.table import Table, milliseconds
from models.bench.timing import median_seconds
from models.layout import find_model, read_data_sets
from models.runners import Runner, load_onnxruntime, load_openvino, load_tensorc
from models.zoo.manifest import ENTRIES

NAME = "quantised"

_ORIGINALS = {
    resized("resnet50_int8", 1): "resnet50",
    resized("mobilenet_v2_int8", 1): "mobilenet_v2",
    resized("efficientnet_b0_int8", 1): "efficientnet_b0",
    resized("minilm_int8", 1, 128): "minilm",
    resized("minilm_int8", 8, 128): "minilm",
    resized("lstm_int8", 1, 64): "lstm",
    resized("resnet50_nncf", 1): "resnet50",
}
_PEERS = ("onnxruntime", "openvino")


def _load_peers(model: Path, threads: int) -> dict[str, Runner]:
    peers = {}
    if model.suffix == ".onnx":
        peers["onnxruntime"] = load_onnxruntime(model, threads, exact=False)
    try:
        peers["openvino"] = load_openvino(model, threads, exact=False)
    except Exception:  # OpenVINO's exceptions have no common base.
        if not peers:
            raise
    return peers


def _measure_error(run: Runner, original: str) -> float:
    """The distance from the f32 model's first output, over all of its data sets, relative to it."""
    error = length = 0.0
    for data in read_data_sets(ENTRIES[original].fetch()):
        exact = next(iter(data.outputs.values()))
        error += float(np.square(run(data.inputs)[0] - exact).sum())
        length += float(np.square(exact).sum())
    return float(np.sqrt(error / length))


def _compare_flag(row: Row, arguments: argparse.Namespace, scratch: Path) -> None:
    case = ENTRIES[row.model].fetch()
    inputs = row.make_inputs(case)
    libraries = {
        kind: tensorc.compile(find_model(case), scratch / f"lib{kind}.so", quantize=kind)
        for kind in (None, "int8")
    }
    for threads in arguments.threads:
        runners = {str(kind): load_tensorc(path, threads) for kind, path in libraries.items()}
        exact, rounded = (run(inputs)[0].ravel() for run in runners.values())
        cosine = exact @ rounded / np.linalg.norm(exact) / np.linalg.norm(rounded)
        slow, fast = median_seconds(
            runners, inputs, turns=arguments.turns, turn_seconds=arguments.turn_seconds
        ).values()
        print(
            f"--quantize int8 on {row.name}, threads {threads}: {milliseconds(fast)} ms, "
            f"{slow / fast:.2f}x our f32, at a cosine of {cosine:.4f}"
        )


def compare(arguments: argparse.Namespace, scratch: Path) -> None:
    headings = ["Model", "Threads", *(f"{name}, ms" for name in ("tensorc", *_PEERS)), "Speed-up"]
    table = Table([*headings, "Error", "Exact peer", "Size"], markdown=arguments.markdown)
    speedups = []
    for row, original in _ORIGINALS.items():
        model = find_model(ENTRIES[row.model].fetch())
        inputs = row.make_inputs(model.parent)
        library = tensorc.compile(model, scratch / f"lib{row.model}.so")
        is_ir = model.suffix == ".xml"
        size = (
            library.stat().st_size / (model.with_suffix(".bin") if is_ir else model).stat().st_size
        )
        peer = load_openvino(model) if is_ir else load_onnxruntime(model)
        errors = [f"{_measure_error(run, original):.3f}" for run in (load_tensorc(library), peer)]
        for threads in arguments.threads:
            runners = {"tensorc": load_tensorc(library, threads), **_load_peers(model, threads)}
            seconds = median_seconds(
                runners, inputs, turns=arguments.turns, turn_seconds=arguments.turn_seconds
            )
            ours = seconds.pop("tensorc")
            speedups.append(min(seconds.values()) / ours)
            times = [milliseconds(seconds[name]) if name in seconds else "-" for name in _PEERS]
            cells = [milliseconds(ours), *times, f"{speedups[-1]:.2f}x", *errors, f"{size:.2f}x"]
            table.add([row.name, str(threads), *cells])
    mean = statistics.geometric_mean(speedups)
    print(f"\n{NAME}: geometric mean {mean:.2f}x, lowest {min(speedups):.2f}x")
    _compare_flag(resized("minilm", 1, 128), arguments, scratch)
