"""Single layers beside both peers, sorted by the time that they lose."""

import argparse
import contextlib
import itertools
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

import tensorc
from models.bench.layer import Layer
from models.bench.layer_list import FAMILIES
from models.bench.rows import GROUPS
from models.bench.table import Table, milliseconds
from models.bench.timing import median_seconds
from models.bench.zoo_layers import cut_layers
from models.layout import DataSet
from models.runners import load_onnxruntime, load_openvino, load_tensorc
from models.zoo.judges import Close, MismatchError
from models.zoo.verify import check_data_sets

NAME = "layers"

_ENGINES = ("tensorc", "onnxruntime", "openvino")
_LEAST_SECONDS = 50e-6
"""Below this, a row mostly times the call from Python."""


@dataclass(frozen=True)
class _Result:
    name: str
    threads: int
    seconds: dict[str, float]

    @property
    def ours(self) -> float:
        return self.seconds["tensorc"]

    @property
    def peer(self) -> float:
        return min(time for engine, time in self.seconds.items() if engine != "tensorc")


def _select(word: str, scratch: Path) -> Iterator[Layer]:
    """A family, the nodes of a model or group, or the listed layers whose name holds `word`."""
    rows = {
        row.model: row
        for group, members in GROUPS.items()
        for row in members
        if word in (group, row.model, row.name)
    }
    if rows:
        return (layer for row in rows.values() for layer in cut_layers(row, scratch))
    listed = [
        written
        for family, list_family in FAMILIES.items()
        for written in list_family()
        if word == family or (word not in FAMILIES and word in written.title)
    ]
    if not listed:
        raise SystemExit(f"error: no layer, family, model or group matches '{word}'; see --list")
    return (written.build() for written in listed)


def _measure(layer: Layer, arguments: argparse.Namespace, library: Path) -> Iterator[_Result]:
    onnx.save(layer.model, model := library.with_name("layer.onnx"))
    tensorc.compile(model, library)
    # On several threads, ONNX Runtime loses updates of a scatter.
    outputs = load_onnxruntime(model)(layer.inputs)
    expected = DataSet(layer.inputs, {str(index): y for index, y in enumerate(outputs)})
    # The error of a sum follows the size of its terms, which in a zoo model may be any.
    judge = Close(atol=1e-4 * np.nan_to_num(abs(outputs[0].astype("d")), posinf=0).max(initial=1))
    for threads in arguments.threads:
        runners = {
            "tensorc": load_tensorc(library, threads),
            "onnxruntime": load_onnxruntime(model, threads),
        }
        try:
            check_data_sets(runners["tensorc"], [expected], judge)
        except MismatchError as error:
            raise MismatchError(f"{layer.name}: {error}") from None
        # OpenVINO computes f64 in f32, and its exceptions have no common base.
        if outputs[0].dtype != "float64":
            with contextlib.suppress(Exception):
                run = load_openvino(model, threads)
                check_data_sets(run, [expected], judge)
                runners["openvino"] = run
        seconds = median_seconds(
            runners, layer.inputs, turns=arguments.turns, turn_seconds=arguments.turn_seconds
        )
        yield _Result(layer.name, threads, seconds)
    library.unlink()


def compare(arguments: argparse.Namespace, scratch: Path) -> None:
    words = [name.partition(":")[2] for name in arguments.names if name.partition(":")[0] == NAME]
    layers = itertools.chain.from_iterable([_select(word, scratch) for word in words or [""]])
    results = [
        result
        for index, layer in enumerate(layers)
        for result in _measure(layer, arguments, scratch / f"liblayer{index}.so")
    ]
    headings = ["Layer", "Threads", *(f"{name}, ms" for name in _ENGINES), "Speed-up"]
    width = max((len(result.name) for result in results), default=0)
    table = Table(headings, markdown=arguments.markdown, first_width=width)
    for result in sorted(results, key=lambda result: result.peer - result.ours):
        seconds = result.seconds
        times = [milliseconds(seconds[engine]) if engine in seconds else "-" for engine in _ENGINES]
        table.add([result.name, str(result.threads), *times, f"{result.peer / result.ours:.2f}x"])
    if speedups := [r.peer / r.ours for r in results if max(r.peer, r.ours) > _LEAST_SECONDS]:
        mean, slow = statistics.geometric_mean(speedups), sum(ratio < 0.9 for ratio in speedups)
        print(f"\n{NAME}: of the {len(speedups)} rows over 50 µs, {slow} are below 0.9x,", end=" ")
        print(f"and the geometric mean is {mean:.2f}x")
