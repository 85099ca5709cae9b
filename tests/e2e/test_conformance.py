"""ONNX's backend test suite, from the installed package, through `tensorc.backend`."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.backend.test.runner import Runner

import tensorc
from tensorc import backend

DATA = Path(onnx.__file__).parent / "backend" / "test" / "data"
KINDS = ("node", "pytorch-converted", "pytorch-operator", "simple")
CASES = {f"{kind}/{path.name}": path for kind in KINDS for path in sorted((DATA / kind).iterdir())}
RANDOM_OPS = {"Bernoulli", "RandomUniformLike"}


def read_refusals():
    refusals, reason = {}, None
    for line in Path(__file__).with_name("conformance_refusals.txt").read_text().splitlines():
        if line.startswith(" "):
            refusals[line.strip()] = reason
        elif line and not line.startswith("#"):
            reason = line
    return refusals


REFUSALS = read_refusals()


def load_value(path, described):
    if described.type.HasField("optional_type"):
        return onnx.numpy_helper.to_optional(onnx.OptionalProto.FromString(path.read_bytes()))
    return onnx.numpy_helper.to_array(onnx.load_tensor(path))


def load_values(folder, kind, graph):
    constants = {tensor.name for tensor in graph.initializer} if kind == "input" else ()
    values = [value for value in getattr(graph, kind) if value.name not in constants]
    return [load_value(folder / f"{kind}_{i}.pb", value) for i, value in enumerate(values)]


def invert_exactly(x, axis=1):
    signal = np.fft.ifft(x[..., 0].astype("d") + 1j * x[..., 1], axis=int(axis))
    return [np.stack([signal.real, signal.imag], -1).astype(x.dtype)]


# Where the answer is 0, these tests' files hold rounding noise of twice their tolerance.
EXACT_ANSWERS = {"test_dft_inverse": invert_exactly, "test_dft_inverse_opset19": invert_exactly}


def read_tolerances(folder):
    settings = folder / "data.json"
    given = json.loads(settings.read_text()) if settings.exists() else {}
    return {"rtol": given.get("rtol", 1e-3), "atol": given.get("atol", 1e-7)}


def run_case(folder):
    model = onnx.load(folder / "model.onnx")
    compiled = backend.prepare(model, threads=1)
    for data in sorted(folder.glob("test_data_set_*")):
        inputs = load_values(data, "input", model.graph)
        actual = compiled.run(inputs)
        exact = EXACT_ANSWERS.get(folder.name)
        expected = exact(*inputs) if exact else load_values(data, "output", model.graph)
        if RANDOM_OPS & {node.op_type for node in model.graph.node}:
            # The suite holds one draw of NumPy's generator. test_random.py tests the distributions.
            assert [(x.dtype, x.shape) for x in actual] == [(x.dtype, x.shape) for x in expected]
        else:
            Runner.assert_similar_outputs(expected, actual, **read_tolerances(folder))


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
