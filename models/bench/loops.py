"""Loops and --batch, beside the same models written on whole tensors."""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnx.parser

import tensorc
from models.bench.rows import resized
from models.bench.table import Table, milliseconds
from models.bench.timing import median_seconds
from models.layout import DataSet
from models.runners import Tensors, load_onnxruntime, load_tensorc
from models.zoo.judges import Close
from models.zoo.manifest import ENTRIES
from models.zoo.verify import check_data_sets

NAME = "loops"

_TRIPS = 1000
_WIDTH = 64
_BATCH = 32

_TRIP = "int64 i, bool on"
_GOES_ON = "bool still"
_DENSE = "product = MatMul({0}, w) sum = Add(product, b) {1} = Tanh(sum)"
_LOOPS = {
    "loop:scan_output": f"""y = Loop <body = trip ({_TRIP}) => ({_GOES_ON}, out) {{
        still = Identity(on) row = Gather(x, i) {_DENSE.format("row", "out")}
    }}> (trips, yes)""",
    "loop:scatter": f"""y = Loop <body = trip ({_TRIP}, old) => ({_GOES_ON}, new) {{
        still = Identity(on) row = Gather(x, i) {_DENSE.format("row", "out")}
        place = Unsqueeze(i, zero) new = ScatterND(old, place, out)
    }}> (trips, yes, x)""",
}
_RECURRENCE = f"""y = Loop <body = trip ({_TRIP}, h) => ({_GOES_ON}, new) {{
    still = Identity(on) row = Gather(x, i) fed = Add(h, row) {_DENSE.format("fed", "new")}
}}> (trips, yes, b)"""


@dataclass(frozen=True)
class _Case:
    name: str
    inputs: Tensors
    reference: Path
    """The model that ONNX Runtime runs."""
    library: Path
    by_hand: Path | None = None


def _write_dense_model(path: Path, nodes: str) -> Path:
    model = onnx.parser.parse_model(
        f"""<ir_version: 10, opset_import: ["": 21]>
        dense (float[rows, {_WIDTH}] x) => (y) <bool yes = {{1}}, int64[1] zero = {{0}}> {{
            rows = Shape <end = 1> (x) trips = Squeeze(rows) {nodes}
        }}"""
    )
    generator = np.random.default_rng(0)
    for name, shape in (("w", (_WIDTH, _WIDTH)), ("b", (_WIDTH,))):
        weight = generator.standard_normal(shape, np.float32) / (2 * _WIDTH**0.5)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weight, name))
    onnx.save(model, path)
    return path


def _make_cases(scratch: Path) -> Iterator[_Case]:
    inputs = {"x": np.random.default_rng(1).standard_normal((_TRIPS, _WIDTH), np.float32)}
    whole = _write_dense_model(scratch / "whole.onnx", _DENSE.format("x", "y"))
    by_hand = tensorc.compile(whole, scratch / "libwhole.so")
    for index, (name, nodes) in enumerate((_LOOPS | {"loop:recurrence": _RECURRENCE}).items()):
        model = _write_dense_model(scratch / f"loop{index}.onnx", nodes)
        library = tensorc.compile(model, scratch / f"libloop{index}.so")
        yield _Case(name, inputs, model, library, by_hand if name in _LOOPS else None)

    for row in (resized("minilm", _BATCH, 16), resized("mobilenet_v2", _BATCH)):
        model = ENTRIES[row.model].fetch() / "model.onnx"
        inputs = row.make_inputs(model.parent)
        baked = {name: (1, *array.shape[1:]) for name, array in inputs.items()}
        free = {name: ("batch", *array.shape[1:]) for name, array in inputs.items()}
        library = tensorc.compile(model, scratch / f"lib{row.model}1.so", shapes=baked, batch="all")
        by_hand = tensorc.compile(model, scratch / f"lib{row.model}.so", shapes=free)
        yield _Case(f"batch:{row.model}", inputs, model, library, by_hand)


def compare(arguments: argparse.Namespace, scratch: Path) -> None:
    headings = ["Model", "Threads", "tensorc, ms", "By hand, ms", "onnxruntime, ms"]
    table = Table([*headings, "Over by hand", "Speed-up"], markdown=arguments.markdown)
    for case in _make_cases(scratch):
        outputs = load_onnxruntime(case.reference)(case.inputs)
        expected = DataSet(case.inputs, {str(index): array for index, array in enumerate(outputs)})
        for threads in arguments.threads:
            runners = {
                "tensorc": load_tensorc(case.library, threads),
                "onnxruntime": load_onnxruntime(case.reference, threads),
            }
            if case.by_hand:
                runners["by hand"] = load_tensorc(case.by_hand, threads)
            for run in runners.values():
                check_data_sets(run, [expected], Close())
            seconds = median_seconds(
                runners, case.inputs, turns=arguments.turns, turn_seconds=arguments.turn_seconds
            )
            ours, peer, by_hand = seconds["tensorc"], seconds["onnxruntime"], seconds.get("by hand")
            times = [milliseconds(time) if time else "-" for time in (ours, by_hand, peer)]
            ratios = [f"{ours / by_hand:.2f}x" if by_hand else "-", f"{peer / ours:.1f}x"]
            table.add([case.name, str(threads), *times, *ratios])
