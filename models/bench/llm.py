"""Text generation, beside ONNX Runtime, onnxruntime-genai, OpenVINO and llama.cpp."""

import argparse
import itertools
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from models.bench import llm_peers as peers
from models.bench import speech
from models.bench.table import Table
from models.bench.timing import let_threads_settle
from models.zoo.folders import SMOLLM2, by_builder, by_optimum

NAME = "llm"

_ROWS = {"token after 64": 64, "token after 2048": 2048, "prompt of 512": 512}
_REPEATS = {"token after 64": 3, "token after 2048": 1, "prompt of 512": 3}
_TOKENS = 24


def measure_bandwidth(threads: int) -> float:
    """The bytes a second that so many threads read from memory."""
    parts = [np.ones(1 << 26, np.float32) for _ in range(threads)]
    best = 0.0
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(5):
            start = time.perf_counter()
            list(pool.map(np.max, parts))
            best = max(best, sum(part.nbytes for part in parts) / (time.perf_counter() - start))
    return best


def _measure(stream: peers.Stream, row: str) -> float:
    """Tokens a second."""
    let_threads_settle()
    prompt = np.random.default_rng(0).integers(100, 10000, _ROWS[row]).tolist()
    start = time.perf_counter()
    tokens = stream(prompt)
    count = 1 if row.startswith("prompt") else 1 + _TOKENS
    times = [time.perf_counter() for _ in itertools.islice(tokens, count)]
    if count == 1:
        return len(prompt) / (times[0] - start)
    return 1 / statistics.median(np.diff(times))


def _compare_engines(
    title: str, loaders: dict[str, Callable[[int], peers.Stream]], arguments: argparse.Namespace
) -> None:
    table = Table([title, "Threads", *loaders, "Speed-up"], markdown=arguments.markdown)
    left_out = {}
    for threads in arguments.threads:
        speeds: dict[str, dict[str, float]] = {}
        for name, load in loaders.items():
            try:
                stream = load(threads)
                speeds[name] = {
                    row: statistics.median(_measure(stream, row) for _ in range(_REPEATS[row]))
                    for row in _ROWS
                }
            except Exception as error:  # The peers' exceptions have no common base.
                if name == "tensorc":
                    raise
                left_out[name] = str(error).strip().splitlines()[-1]
        for row in _ROWS:
            ours, *theirs = (by_row[row] for by_row in speeds.values())
            cells = [f"{speeds[name][row]:.0f}" if name in speeds else "-" for name in loaders]
            table.add([row, str(threads), *cells, f"{ours / max(theirs):.2f}x"])
    for name, reason in left_out.items():
        print(f"Not timed: {name}: {reason}")
    print()


def compare(arguments: argparse.Namespace, scratch: Path) -> None:
    for threads in arguments.threads:
        print(f"Read bandwidth, threads {threads}: {measure_bandwidth(threads) / 1e9:.1f} GB/s")
    print("Tokens a second:\n")
    folder = by_builder(SMOLLM2)
    loaders: dict[str, Callable[[int], peers.Stream]] = {
        "tensorc": partial(peers.stream_tensorc, folder),
        "onnxruntime": partial(peers.stream_onnxruntime, folder),
        "genai": partial(peers.stream_genai, folder),
        "openvino": partial(peers.stream_openvino, folder),
        "llama.cpp": partial(peers.stream_llama_cpp, SMOLLM2),
    }
    _compare_engines("SmolLM2, int4", loaders, arguments)
    folder = by_optimum(SMOLLM2)
    loaders = {
        "tensorc": partial(peers.stream_tensorc, folder),
        "onnxruntime": partial(peers.stream_onnxruntime, folder),
    }
    _compare_engines("SmolLM2, f32", loaders, arguments)
    speech.compare(arguments, scratch)
