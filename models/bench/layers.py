"""Single layers beside both peers, sorted by the time that they lose."""

import argparse
import contextlib
import statistics
from pathlib import Path

import onnx

import tensorc
from models.bench.layer_list import LAYERS
from models.bench.table import Table, milliseconds
from models.bench.timing import median_seconds
from models.layout import DataSet
from models.runners import load_onnxruntime, load_openvino, load_tensorc
from models.zoo.judges import Close
from models.zoo.verify import check_data_sets

NAME = "layers"

_ENGINES = ("tensorc", "onnxruntime", "openvino")


def compare(arguments: argparse.Namespace, scratch: Path) -> None:
    results = []
    for index, layer in enumerate(LAYERS):
        onnx.save(layer.make_model(), model := scratch / f"layer{index}.onnx")
        library = tensorc.compile(model, scratch / f"liblayer{index}.so")
        inputs = layer.make_inputs()
        for threads in arguments.threads:
            runners = {
                "tensorc": load_tensorc(library, threads),
                "onnxruntime": load_onnxruntime(model, threads),
            }
            expected = DataSet(inputs, {"y": runners["onnxruntime"](inputs)[0]})
            check_data_sets(runners["tensorc"], [expected], Close())
            # OpenVINO computes f64 in f32, and its exceptions have no common base.
            if layer.dtype != "float64":
                with contextlib.suppress(Exception):
                    runners["openvino"] = load_openvino(model, threads)
            seconds = median_seconds(
                runners, inputs, turns=arguments.turns, turn_seconds=arguments.turn_seconds
            )
            ours, *peers = seconds.values()
            results.append((min(peers) - ours, min(peers) / ours, layer.name, threads, seconds))

    headings = ["Layer", "Threads", *(f"{name}, ms" for name in _ENGINES), "Speed-up"]
    table = Table(headings, markdown=arguments.markdown)
    for _, speedup, name, threads, seconds in sorted(results, key=lambda result: result[0]):
        times = [milliseconds(seconds[engine]) if engine in seconds else "-" for engine in _ENGINES]
        table.add([name, str(threads), *times, f"{speedup:.2f}x"])
    speedups = [result[1] for result in results]
    mean, slow = statistics.geometric_mean(speedups), sum(ratio < 0.9 for ratio in speedups)
    print(f"\n{NAME}: geometric mean {mean:.2f}x, with {slow} of {len(speedups)} rows below 0.9x")
