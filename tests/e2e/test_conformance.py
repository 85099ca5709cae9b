"""ONNX's backend test suite, from the installed package, through `tensorc.backend`."""

import json
import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.backend.test.loader import load_model_tests
from onnx.backend.test.runner import Runner
from support import reference_session

import tensorc
from tensorc import backend

DATA = Path(onnx.__file__).parent / "backend" / "test" / "data"
with np.errstate(all="ignore"):  # Node tests are computed as they load, and some overflow.
    CASES = {
        f"{kind}/{case.name}": case
        for kind in ("node", "simple")
        for case in sorted(load_model_tests(kind=kind), key=lambda case: case.name)
    }
RANDOM = re.compile("test_(bernoulli.*|training_dropout(_default)?(_mask)?)")


def read_refusals():
    refusals, reason = {}, None
    for line in Path(__file__).with_name("conformance_refusals.txt").read_text().splitlines():
        if line.startswith(" "):
            refusals[line.strip()] = reason
        elif line and not line.startswith("#"):
            reason = line
    return refusals


REFUSALS = read_refusals()


def read_case(case):
    """The model and its data sets, which a node test holds and any other has on disk."""
    if case.model:
        return case.model, case.data_sets
    folder = Path(case.model_dir)

    def read(data, kind):
        return map(onnx.load_tensor, sorted(data.glob(f"{kind}_*.pb")))

    data_sets = [(read(data, "input"), read(data, "output")) for data in folder.glob("test_data_*")]
    return onnx.load(folder / "model.onnx"), data_sets


def to_value(x):
    if x is None or isinstance(x, list):
        return x and to_arrays(x)
    return onnx.numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else np.asarray(x)


def to_arrays(values):
    return [to_value(x) for x in values]


def invert_exactly(model, inputs):
    x, axis, *_ = *inputs, 1
    signal = np.fft.ifft(x[..., 0].astype("d") + 1j * x[..., 1], axis=int(axis))
    return [np.stack([signal.real, signal.imag], -1).astype(x.dtype)]


def keep_low_bits(model, inputs):
    dtype = onnx.helper.tensor_dtype_to_np_dtype(model.graph.output[0].type.tensor_type.elem_type)
    return [np.rint(inputs[0]).astype(np.int8).astype(dtype)]


def ask_onnx_runtime(model, inputs):
    feeds = {value.name: x for value, x in zip(model.graph.input, inputs, strict=True)}
    return reference_session(model.SerializeToString()).run(None, feeds)


# What judges the tests whose own outputs are wrong. docs/operators.md gives the reasons.
JUDGES = {
    "dft_inverse(_opset19)?": invert_exactly,
    "cast(like)?_FLOAT(16)?_to_U?INT[24](_expanded)?": keep_low_bits,
    "averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": ask_onnx_runtime,
    "logsoftmax_small_log_probability_float(32|64)_.*_expanded(_ver18)?": ask_onnx_runtime,
    "maxunpool_export_with_output_shape": ask_onnx_runtime,
    "resize_downsample_scales_(cubic|linear)_align_corners": ask_onnx_runtime,
}


def read_tolerances(folder):
    settings = folder / "data.json"
    given = json.loads(settings.read_text()) if settings.exists() else {}
    return {"rtol": given.get("rtol", 1e-3), "atol": given.get("atol", 1e-7)}


def assert_similar(expected, actual, case):
    """The suite's own comparison cannot take a sequence of scalars."""
    for wanted, found in zip(expected, actual, strict=True):
        if isinstance(wanted, list):
            assert isinstance(found, list)
            assert_similar(wanted, found, case)
        else:
            Runner.assert_similar_outputs([wanted], [found], case.rtol, case.atol)


def run_case(case):
    model, data_sets = read_case(case)
    compiled = backend.prepare(model, threads=1)
    judge = next((f for name, f in JUDGES.items() if re.fullmatch(f"test_{name}", case.name)), None)
    for given, stored in data_sets:
        inputs = to_arrays(given)
        actual = compiled.run(inputs)
        expected = judge(model, inputs) if judge else to_arrays(stored)
        if RANDOM.fullmatch(case.name):
            # The suite holds one draw of NumPy's generator. test_random.py tests the distributions.
            assert [(x.dtype, x.shape) for x in actual] == [(x.dtype, x.shape) for x in expected]
        else:
            assert_similar(expected, actual, case)


@pytest.mark.parametrize("name", [name for name in CASES if name not in REFUSALS])
def test_passes(name):
    run_case(CASES[name])


@pytest.mark.parametrize("name", REFUSALS)
def test_is_refused(name):
    with pytest.raises(tensorc.Error) as refusal:
        run_case(CASES[name])
    assert REFUSALS[name] in " ".join(str(refusal.value).split())
    assert "died of signal" not in str(refusal.value)


@pytest.mark.parametrize("path", sorted((DATA / "light").glob("*.onnx")), ids=lambda p: p.stem)
def test_light_model(path):
    compiled = backend.prepare(onnx.load(path))
    inputs = [
        (np.arange(np.prod(port.shape)) / np.prod(port.shape)).astype("f").reshape(port.shape)
        for port in compiled.session.get_inputs()
    ]
    expected = [
        onnx.numpy_helper.to_array(onnx.load_tensor(path.with_name(f"{path.stem}_output_0.pb")))
    ]
    tolerances = read_tolerances(DATA / "real" / path.stem.replace("light_", "test_"))
    Runner.assert_similar_outputs(expected, compiled.run(inputs), **tolerances)


def test_backend_runs_a_node_by_position_and_by_name():
    node = onnx.helper.make_node("Sub", ["a", "b"], ["difference"])
    a, b = np.float32([5, 7]), np.float32([1, 2])
    assert backend.run_node(node, [a, b])[0].tolist() == [4, 5]
    assert backend.run_node(node, {"b": b, "a": a})["difference"].tolist() == [4, 5]
    with pytest.raises(tensorc.InputError, match="got 1 inputs"):
        backend.run_node(node, [a])


def test_backend_supports_only_the_cpu():
    assert backend.supports_device("CPU")
    assert not backend.supports_device("CUDA:0")
