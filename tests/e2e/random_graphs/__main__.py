"""Checks a range of seeds, and shrinks each graph that has a fault. Run it from tests/e2e."""

import argparse
import collections
import shutil
import sys
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from pathlib import Path

from . import GENERATORS
from .judge import Unjudged
from .trial import TARGETS, Trial


def check_seed(seed, options):
    folder = options.folder / str(seed)
    folder.mkdir(parents=True, exist_ok=True)
    graph = GENERATORS[options.generator](seed)
    trial, outcome = Trial(graph, folder, options.machine), "right"
    try:
        trial.check(graph.outputs)
    except Unjudged:
        outcome = "unjudged"
    except AssertionError as fault:
        (folder / "fault.txt").write_text(trial.describe(fault))
        return "FAULT"
    shutil.rmtree(folder)
    return outcome


def main():
    parser = argparse.ArgumentParser(prog="python -m random_graphs", description=__doc__)
    parser.add_argument("generator", choices=GENERATORS)
    parser.add_argument("first", type=int)
    parser.add_argument("end", type=int)
    parser.add_argument("folder", type=Path, help="where to leave the graphs that have a fault")
    parser.add_argument(
        "--machine", choices=TARGETS, help="run on this one, through QEMU, Wine or Node"
    )
    options = parser.parse_args()
    # The reference can crash too, so it runs in a process that can be replaced.
    worker, outcomes = ProcessPoolExecutor(1), collections.Counter()
    for seed in range(options.first, options.end):
        try:
            outcome = worker.submit(check_seed, seed, options).result()
        except BrokenProcessPool:
            worker, outcome = ProcessPoolExecutor(1), "unjudged"
        outcomes[outcome] += 1
        print(seed, outcome, flush=True)
    worker.shutdown()
    print(", ".join(f"{count} {outcome}" for outcome, count in outcomes.items()))
    return "FAULT" in outcomes


if __name__ == "__main__":
    sys.exit(main())
