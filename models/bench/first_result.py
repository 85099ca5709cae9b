"""Run as a fresh process: loads one model into one engine, and prints what that cost.

usage: first_result.py ENGINE MODEL INPUTS.npz THREADS

It imports only the engine that it measures, and does so before the clock starts.
"""

import importlib
import json
import re
import sys
import time
from pathlib import Path

import numpy as np

from models.runners import LOADERS


def _peak_bytes() -> int:
    """Unlike `getrusage`, this does not count what the parent held when it forked."""
    status = Path("/proc/self/status").read_text()
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status)[0])


def main(engine: str, model: str, inputs_file: str, threads: str) -> None:
    inputs = dict(np.load(inputs_file))
    importlib.import_module(engine)
    start = time.perf_counter()
    run = LOADERS[engine](Path(model), int(threads))
    loaded = time.perf_counter()
    run(inputs)
    first_result = time.perf_counter()
    run(inputs)
    print(json.dumps([loaded - start, first_result - start, _peak_bytes()]))


if __name__ == "__main__":
    main(*sys.argv[1:])
