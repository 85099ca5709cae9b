"""Reads the option objects of the `onnxruntime` package itself.

They do not list what was added to them. So ONNX Runtime is given them with a tiny model, and shows
by what it does.
"""

import contextlib
import functools
import gc
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime as ort
from google.protobuf.message import DecodeError

from tensorc import forking
from tensorc.errors import Error
from tensorc.options import RESULT_CHANGING_ENTRIES, SessionOptions, refuse_weights

_PROBE = """<ir_version: 8, opset_import: ["" : 17]>
probe () => (float[1] tensorc_result) <float[1] tensorc_weight = ["location": "tensorc_weight"]> {
  tensorc_result = Neg(tensorc_weight)
}"""

_QUIET = {
    "enable_profiling": False,
    "optimized_model_filepath": "",
    "log_severity_level": 4,
    "use_per_session_threads": True,
}
_NO_CPU_ENTRY = "session.disable_cpu_ep_fallback"
_quiet_lock = forking.create_lock()


def _get_entry(options: ort.SessionOptions, key: str) -> str | None:
    try:
        return str(options.get_session_config_entry(key))
    except RuntimeError:
        return None


@contextlib.contextmanager
def _quieten(options: ort.SessionOptions) -> Iterator[None]:
    """Lets a probe run by itself on the CPU, and write none of the options' files and logs."""
    with _quiet_lock:
        original = {name: getattr(options, name) for name in _QUIET}
        no_cpu = _get_entry(options, _NO_CPU_ENTRY)
        try:
            for name, value in _QUIET.items():
                setattr(options, name, value)
            if no_cpu:
                options.add_session_config_entry(_NO_CPU_ENTRY, "0")
            yield
        finally:
            if no_cpu:
                options.add_session_config_entry(_NO_CPU_ENTRY, no_cpu)
            for name, value in original.items():
                setattr(options, name, value)


def _open_probe(
    options: ort.SessionOptions, inputs: Sequence[onnx.ValueInfoProto] = ()
) -> ort.InferenceSession:
    """Fails if the options supply external data, since that is not the probe's."""
    probe = onnx.parser.parse_model(_PROBE)
    for index, port in enumerate(inputs):
        probe.graph.input.add(name=f"tensorc_input{index}", type=port.type)
    with tempfile.TemporaryDirectory(prefix="tensorc-") as folder, _quieten(options):
        Path(folder, "tensorc_weight").write_bytes(bytes(4))
        onnx.save(probe, Path(folder, "probe.onnx"))
        return ort.InferenceSession(
            Path(folder, "probe.onnx"), options, ["CPUExecutionProvider"], enable_fallback=False
        )


def _read_graph(model: Path | bytes) -> onnx.GraphProto | None:
    """None for a library, and for a model in any other format than ONNX's binary one."""
    if isinstance(model, Path) and model.suffix.lower() != ".onnx":
        return None
    try:
        contents = model if isinstance(model, bytes) else model.read_bytes()
        return onnx.load_from_string(contents).graph
    except (OSError, DecodeError):
        return None


def _list_weights(graph: onnx.GraphProto) -> Iterator[str]:
    yield from (tensor.name for tensor in graph.initializer)
    yield from (tensor.values.name for tensor in graph.sparse_initializer)
    for node in graph.node:
        if node.op_type == "Constant":
            yield from node.output
        for attribute in node.attribute:
            yield from _list_weights(attribute.g)


def _refuse_initializers(probe: ort.InferenceSession, graph: onnx.GraphProto | None) -> None:
    if graph is None:
        # With no names to ask for, all that is known is that the caller keeps such values alive.
        gc.collect()
        if any(type(each) is ort.OrtValue for each in gc.get_objects()):
            raise Error(
                "these onnxruntime.SessionOptions may replace weights, which can be ruled out only "
                "for an .onnx model; pass tensorc.SessionOptions instead"
            )
        return
    copy = probe._sess.session_options
    value = ort.OrtValue.ortvalue_from_numpy(np.zeros(1, np.float32))
    for name in sorted(set(_list_weights(graph))):
        try:
            copy.add_initializer(name, value)
        except Exception:  # A name can be added only once.
            refuse_weights(f"add_initializer, as for '{name}',")


def read_session_options(options: ort.SessionOptions, model: Path | bytes) -> SessionOptions:
    """The same settings as ours, which refuse what they cannot obey."""
    ours = SessionOptions()
    ours.intra_op_num_threads = options.intra_op_num_threads
    for key in RESULT_CHANGING_ENTRIES:
        if (value := _get_entry(options, key)) is not None:
            ours.add_session_config_entry(key, value)

    graph = _read_graph(model)
    inputs = graph.input if graph else []
    try:
        probe = _open_probe(options, inputs)
    except Exception as error:  # ONNX Runtime's exceptions have no other base.
        if any(word in str(error).lower() for word in ("external", "initializer")):
            refuse_weights("add_external_initializers, from values or from files in memory,")
        raise Error(f"ONNX Runtime itself refuses these options: {error}") from None
    _refuse_initializers(probe, graph)

    for declared, seen in zip(inputs, probe.get_inputs(), strict=True):
        for axis, size in zip(declared.type.tensor_type.shape.dim, seen.shape, strict=False):
            if isinstance(size, int) and axis.dim_param:
                ours.add_free_dimension_override_by_name(axis.dim_param, size)
            elif isinstance(size, int) and not axis.HasField("dim_value"):
                ours.add_free_dimension_override_by_denotation(axis.denotation, size)
    return ours


@functools.cache
def _open_plain_probe() -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    return _open_probe(options)


def check_run_options(options: ort.RunOptions) -> None:
    """An adapter's weights are passed as inputs, which the probe does not have."""
    try:
        _open_plain_probe().run(None, {}, options)
    except Exception as error:
        if "input name" in str(error).lower():
            refuse_weights("add_active_adapter (LoRA)")
        raise Error(f"ONNX Runtime itself refuses these options: {error}") from None
