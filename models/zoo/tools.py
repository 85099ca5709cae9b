"""ONNX Runtime's optimisers and quantisers. Each takes a zoo folder and the file to write."""

from pathlib import Path
from typing import Any

from models.layout import read_data_sets
from models.runners import Tensors


def save_optimized(original: Path, model: Path) -> None:
    """The highest level whose result does not depend on the CPU."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(model)
    options.log_severity_level = 4
    onnxruntime.InferenceSession(original / "model.onnx", options, ["CPUExecutionProvider"])


def fuse_transformer(kind: str, original: Path, model: Path) -> None:
    from onnxruntime.transformers.optimizer import optimize_model

    optimized: Any = optimize_model(str(original / "model.onnx"), kind, opt_level=0)
    optimized.save_model_to_file(str(model))


def quantize_dynamically(original: Path, model: Path) -> None:
    from onnxruntime import quantization

    quantization.quantize_dynamic(original / "model.onnx", model)


def _quantize_statically(original: Path, model: Path, form: str) -> None:
    """With a scale for each output channel, calibrated on the original's own inputs."""
    from onnxruntime import quantization

    samples = iter(data.inputs for data in read_data_sets(original))

    class Samples:
        def get_next(self) -> Tensors | None:
            return next(samples, None)

    quantization.quantize_static(
        original / "model.onnx",
        model,
        Samples(),
        quantization.QuantFormat[form],
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
    )


def quantize_to_qdq(original: Path, model: Path) -> None:
    _quantize_statically(original, model, "QDQ")


def quantize_to_operators(original: Path, model: Path) -> None:
    _quantize_statically(original, model, "QOperator")


def quantize_and_optimize(original: Path, model: Path) -> None:
    quantize_to_qdq(original, model)
    save_optimized(model.parent, model)
