"""What comes before a warm run: compiling, loading and the first result, in time and memory."""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np

from models.bench.engines import OURS, PEERS
from models.bench.rows import Row
from models.bench.table import Table, milliseconds
from models.zoo.manifest import ENTRIES
from models.zoo.verify import TENSORC

# A child's peak memory starts from its parent's, so the compiler gets a small parent.
_MEASURE_COMMAND = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print([time.perf_counter() - start, 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss])
"""


def compare(groups: dict[str, list[Row]], arguments: argparse.Namespace, scratch: Path) -> None:
    threads = str(max(arguments.threads))
    headings = ["Model", "Step or engine", "Ready, ms", "First result, ms", "Peak, MB"]
    table = Table(headings, markdown=arguments.markdown)
    library, inputs = scratch / "libmodel.so", scratch / "inputs.npz"
    for row in (row for rows in groups.values() for row in rows):
        model = ENTRIES[row.model].fetch() / "model.onnx"
        np.savez(inputs, allow_pickle=False, **row.make_inputs(model.parent))
        seconds, peak = _python("-c", _MEASURE_COMMAND, TENSORC, "compile", model, "-o", library)
        table.add([row.name, "compile", milliseconds(seconds), "", f"{peak / 1e6:.0f}"])

        files = {OURS: library} | dict.fromkeys(PEERS, model)
        turns = [
            {
                engine: _python("-m", "models.bench.first_result", engine, file, inputs, threads)
                for engine, file in files.items()
            }
            for _ in range(arguments.turns)
        ]
        for engine in files:
            ready, first, peak = map(
                statistics.median, zip(*(turn[engine] for turn in turns), strict=True)
            )
            times = [milliseconds(ready), milliseconds(first)]
            table.add([row.name, engine, *times, f"{peak / 1e6:.0f}"])


def _python(*arguments: str | Path) -> list[float]:
    figures: list[float] = json.loads(subprocess.check_output([sys.executable, *arguments]))
    return figures
