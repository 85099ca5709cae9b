"""Loads a model into tensorc, ONNX Runtime or OpenVINO, behind one calling convention.

Each engine is imported where it is used, so that a process pays only for those that it runs.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Tensors = dict[str, Array]

Runner = Callable[[Tensors], Sequence[Array]]
"""Runs a loaded model, and returns all its outputs in order."""


def onnxruntime_session(
    model: Path, threads: int = 1, *, exact: bool = True, optimize: bool = True
) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # Without this, int8 products saturate at 16 bits on CPUs that lack VNNI.
    options.add_session_config_entry("session.x64quantprecision", str(int(exact)))
    return onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])


def openvino_request(model: Path, threads: int = 1, *, exact: bool = True) -> Any:
    import openvino

    config = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        # By default, OpenVINO would leave a core's second hardware thread idle.
        "ENABLE_HYPER_THREADING": True,
        # It would also pin the calling thread, which the other engines share.
        "ENABLE_CPU_PINNING": False,
    }
    if exact:
        # These three keep it from trading accuracy for speed.
        config["INFERENCE_PRECISION_HINT"] = config["KV_CACHE_PRECISION"] = "f32"
        config["DYNAMIC_QUANTIZATION_GROUP_SIZE"] = 0
    return openvino.Core().compile_model(str(model), "CPU", config).create_infer_request()


def load_tensorc(library: Path, threads: int | None = None) -> Runner:
    import tensorc

    session = tensorc.InferenceSession(library, threads=threads)
    return lambda inputs: session.run(None, inputs)


def load_onnxruntime(model: Path, threads: int = 1, *, exact: bool = True) -> Runner:
    session = onnxruntime_session(model, threads, exact=exact)
    return lambda inputs: session.run(None, inputs)


def load_openvino(model: Path, threads: int = 1, *, exact: bool = True) -> Runner:
    """The outputs are OpenVINO's own buffers, valid until the next run."""
    request = openvino_request(model, threads, exact=exact)
    return lambda inputs: request.infer(inputs, share_inputs=True, share_outputs=True).to_tuple()


LOADERS: dict[str, Callable[[Path, int], Runner]] = {
    "tensorc": load_tensorc,
    "onnxruntime": load_onnxruntime,
    "openvino": load_openvino,
}


def save_as_ir(model: Path, xml: Path, *, compress_to_fp16: bool = False) -> Path:
    """Converts an ONNX file, or saves an IR file anew."""
    import openvino

    read = openvino.Core().read_model if model.suffix == ".xml" else openvino.convert_model
    openvino.save_model(read(model), xml, compress_to_fp16=compress_to_fp16)
    return xml
