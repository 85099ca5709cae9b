"""Code for Windows under Wine and for WebAssembly under Node, beside our own for Linux."""

import argparse
import json
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from models.bench.rows import Row, resized
from models.bench.table import Table, milliseconds
from models.layout import DataSet, write_data_sets
from models.runners import load_onnxruntime
from models.zoo.judges import MismatchError
from models.zoo.manifest import ENTRIES

NAME = "targets"
_COMMAND = Path(__file__).resolve().parents[2] / "build" / "bin" / "tensorc"
_ROWS = [resized("resnet50", 1), resized("minilm", 1, 128)]


@dataclass(frozen=True)
class _Pair:
    """A target's code, and the CPU of the code for Linux that it is measured against."""

    target: str
    cpu: str
    linux_cpu: str
    has_threads: bool = False


_PAIRS = [
    _Pair("x86_64-windows", "x86-64-v3", "x86-64-v3", has_threads=True),
    _Pair("wasm32", "generic", "x86-64-v2"),
    _Pair("wasm32", "relaxed-simd", "x86-64-v2"),
]


def _tensorc(*arguments: object) -> str:
    result = subprocess.run([_COMMAND, *map(str, arguments)], capture_output=True, text=True)
    if result.returncode != 0:
        raise MismatchError(result.stdout + result.stderr)
    return result.stdout


class _Subject:
    """A row's model, with its inputs in a file."""

    def __init__(self, row: Row, scratch: Path) -> None:
        self.folder = scratch / row.model
        self.model = ENTRIES[row.model].fetch() / "model.onnx"
        inputs = row.make_inputs(self.model.parent)
        self.expected = load_onnxruntime(self.model)(inputs)
        write_data_sets(self.folder, [DataSet(inputs, {})])
        self.inputs = [f"--input={path}" for path in self.folder.glob("*/input_*.pb")]

    def build(self, target: str, cpu: str) -> Path:
        """Compiles a library once, and checks its results."""
        library = self.folder / f"{target}-{cpu}" / "model.library"
        if not library.exists():
            _tensorc("compile", self.model, f"--target={target}", f"--cpu={cpu}", "-o", library)
            listing = _tensorc("run", library, *self.inputs, "--output-dir", library.parent)
            for line, expected in zip(listing.splitlines(), self.expected, strict=True):
                if not np.allclose(np.load(line.split(" -> ")[1]), expected, 1e-3, 1e-3):
                    raise MismatchError(f"{target}: {line} differs from ONNX Runtime's")
        return library

    def time(self, library: Path, threads: int, seconds: float) -> float:
        flags = [f"--threads={threads}", f"--seconds={seconds}", "--json"]
        return (
            float(json.loads(_tensorc("bench", library, *self.inputs, *flags))["median_ms"]) / 1e3
        )


def compare(arguments: argparse.Namespace, scratch: Path) -> None:
    headings = [
        "Model",
        "Target and CPU".rjust(24),
        "Threads",
        "Time, ms",
        "Linux CPU",
        "Linux, ms",
    ]
    table = Table([*headings, "Of Linux's speed"], markdown=arguments.markdown)
    # An engine optimises WebAssembly during its first few runs.
    seconds = max(arguments.turn_seconds, 1)
    for row in _ROWS:
        subject = _Subject(row, scratch)
        for pair in _PAIRS:
            libraries = (
                subject.build(pair.target, pair.cpu),
                subject.build("x86_64", pair.linux_cpu),
            )
            for threads in arguments.threads if pair.has_threads else [1]:
                turns = [
                    [subject.time(library, threads, seconds) for library in libraries]
                    for _ in range(arguments.turns)
                ]
                own, linux = map(statistics.median, zip(*turns, strict=True))
                names = [row.name, f"{pair.target} {pair.cpu}", str(threads)]
                times = [milliseconds(own), pair.linux_cpu, milliseconds(linux)]
                table.add([*names, *times, f"{linux / own:.0%}"])
