"""Makes small models, compiles them with this tree's build, and compares them with a reference.

def test_relu(compile_model):
    model = compile_model("g (float[n, 3] x) => (float[n, 3] y) { y = Relu(x) }")
    for n in SIZES:
        model.check(x=random((n, 3)))  # against ONNX Runtime
        model.check(x=np.ones((n, 3), "f"), expected=[np.ones((n, 3), "f")])
"""

import os
import platform
import re
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("TENSORC_BUILD", ROOT / "build")) / "bin"
EXPORTS = ROOT / "tests" / "e2e" / "exports"
OPSET = 23
IR_VERSION = 11
SIZES = (0, 1, 7, 17, 67)
"""Sizes for a dynamic dimension: empty, one, odd, and just past a tile."""

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 machine")


def tensorc(*arguments, status=0, **options):
    """Runs the command line, and asserts its exit status unless `status` is None."""
    command = [str(BIN / "tensorc"), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    if status == 0 and (runner := re.search(r"\S+ is missing; Debian has it.*", result.stderr)):
        pytest.skip(runner[0])
    assert status in (None, result.returncode), result.stdout + result.stderr
    return result


def random(shape, dtype=np.float32, seed=0):
    """Standard normal floats, small integers, or fair booleans."""
    generator = np.random.default_rng(seed)
    kind = np.dtype(dtype).kind
    if kind in "biu":
        low, high = {"b": (0, 2), "i": (-9, 10), "u": (0, 10)}[kind]
        return np.asarray(generator.integers(low, high, shape)).astype(dtype)
    return np.asarray(generator.standard_normal(shape)).astype(dtype)


def _domains(nodes):
    inner = (_domains(attribute.g.node) for node in nodes for attribute in node.attribute)
    return {node.domain for node in nodes}.union(*inner)


def _opset_imports(opset, nodes):
    versions = {"": opset} | dict.fromkeys(sorted(_domains(nodes) - {""}), 1)
    return [onnx.helper.make_opsetid(domain, version) for domain, version in versions.items()]


def _initializers(weights):
    return [onnx.numpy_helper.from_array(np.asarray(v), k) for k, v in (weights or {}).items()]


def parse_model(text, weights=None, opset=OPSET):
    """A model from ONNX text, whose `<ir_version: ...>` header may be left out."""
    if text.lstrip().startswith("<"):
        model = onnx.parser.parse_model(text)
    else:
        graph = onnx.parser.parse_graph(text)
        imports = _opset_imports(opset, graph.node)
        model = onnx.helper.make_model(graph, opset_imports=imports, ir_version=IR_VERSION)
    model.graph.initializer.extend(_initializers(weights))
    return model


def make_model(nodes, inputs, outputs=None, weights=None, opset=OPSET):
    """A model of `onnx.helper` nodes.

    `inputs` maps names to an example array or to (dtype, shape), where a shape may hold names.
    `outputs` lists names, by default those of the last node.
    """

    def describe(name, spec):
        dtype, shape = spec if isinstance(spec, tuple) else (spec.dtype, spec.shape)
        element = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return onnx.helper.make_tensor_value_info(name, element, shape)

    graph = onnx.helper.make_graph(
        nodes,
        "test",
        [describe(name, spec) for name, spec in inputs.items()],
        [onnx.ValueInfoProto(name=name) for name in outputs or nodes[-1].output if name],
        _initializers(weights),
    )
    imports = _opset_imports(opset, nodes)
    return onnx.helper.make_model(graph, opset_imports=imports, ir_version=IR_VERSION)


def save_model(model, stem):
    """The path of `model`: itself if it is one, else a new `.onnx` file."""
    if isinstance(model, Path):
        return model
    path = stem.with_suffix(".onnx")
    onnx.save(parse_model(model) if isinstance(model, str) else model, path)
    return path


def reference_session(model):
    """ONNX Runtime, with its graph optimisations off, on a path or on bytes."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def assert_close(actual, expected, rtol=1e-4, atol=1e-5):
    """Two lists of values agree in types and shapes; floats to a tolerance, and others exactly."""
    assert len(actual) == len(expected)
    for index, (got, want) in enumerate(zip(actual, expected, strict=True)):
        where = f"output {index}"
        if isinstance(got, list):
            assert isinstance(want, list), where
            assert_close(got, want, rtol, atol)
            continue
        if got is None or isinstance(got, dict):
            assert got == (want and pytest.approx(want, rel=rtol, abs=atol)), where
            continue
        want = np.asarray(want)
        assert (got.dtype, got.shape) == (want.dtype, want.shape), where
        if want.dtype.kind in "biuO":
            np.testing.assert_array_equal(got, want, err_msg=where)
        else:
            np.testing.assert_allclose(
                got.astype(np.float64), want.astype(np.float64), rtol, atol, err_msg=where
            )


class Compiled:
    """A model compiled once, to be run at many shapes."""

    def __init__(self, model, stem, flags=()):
        from tensorc import InferenceSession

        self.path = save_model(model, stem)
        self.library = stem.with_name(f"lib{stem.name}.so")
        self.messages = tensorc("compile", self.path, "-o", self.library, *flags).stderr
        self.session = InferenceSession(str(self.library), threads=2)
        self._reference = None

    def run(self, feeds=None, /, **named):
        """The outputs, for inputs given as a dict or by keyword."""
        return self.session.run(None, (feeds or {}) | named)

    def check(self, feeds=None, /, *, expected=None, rtol=1e-4, atol=1e-5, **named):
        """Runs, and compares with `expected`, or else with ONNX Runtime. Gives the outputs."""
        feeds = (feeds or {}) | named
        if expected is None:
            self._reference = self._reference or reference_session(self.path)
            expected = self._reference.run(None, feeds)
        actual = self.run(feeds)
        assert_close(actual, expected, rtol, atol)
        return actual
