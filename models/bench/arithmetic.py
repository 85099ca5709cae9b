"""How much arithmetic a model asks for, and how much the machine can do."""

import json
import math
import subprocess
from pathlib import Path
from typing import Any

import onnxruntime

from models.runners import Tensors
from models.zoo.verify import TENSORC

Shape = list[int]


def measure_peak(threads: int) -> float:
    """Returns the FLOP/s of `threads` threads that do nothing but multiply-adds.

    Any profile reports it, so this takes that of a tiny model.
    """
    model = Path(__file__).parents[1] / "example" / "digits.onnx"
    command = [str(TENSORC), "bench", str(model), "--profile", "--json", f"--threads={threads}"]
    return 1e9 * json.loads(subprocess.check_output(command))["peak_gflops"]


def profile_nodes(model: Path, inputs: Tensors, scratch: Path) -> list[dict[str, Any]]:
    """The event of ONNX Runtime's profiler for each node of the model as it is written."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_profiling = True
    options.profile_file_prefix = str(scratch / "profile")
    options.add_session_config_entry("session.disable_prepacking", "1")  # It hides the weights.
    session = onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
    session.run(None, inputs)
    events = json.loads(Path(session.end_profiling()).read_text())
    return [event for event in events if "input_type_shape" in event["args"]]


def count_flops(model: Path, inputs: Tensors, scratch: Path) -> int:
    """Counts the model's products as written, at the shapes that ONNX Runtime's profiler sees."""
    nodes = [event["args"] for event in profile_nodes(model, inputs, scratch)]
    return 2 * sum(
        _multiply_adds(
            node["op_name"], _shapes(node["input_type_shape"]), _shapes(node["output_type_shape"])
        )
        for node in nodes
    )


def _shapes(typed_shapes: list[dict[str, Shape]]) -> list[Shape]:
    return [shape for typed in typed_shapes for shape in typed.values()]


def _multiply_adds(op: str, inputs: list[Shape], outputs: list[Shape]) -> int:
    match op:
        case "MatMul":
            return math.prod(outputs[0]) * inputs[0][-1]
        case "Gemm":
            return math.prod(inputs[0]) * outputs[0][1]
        case "Conv":
            return math.prod(outputs[0]) * math.prod(inputs[1][1:])
        case "ConvTranspose":
            return math.prod(inputs[0]) * math.prod(inputs[1][1:])
        case "LSTM" | "GRU" | "RNN":
            return math.prod(inputs[0][:2]) * (math.prod(inputs[1]) + math.prod(inputs[2]))
        case _:
            return 0
