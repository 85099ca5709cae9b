"""Each edge case's formula is the expected result, and two other runtimes confirm the formula."""

import zlib

import numpy as np
import onnx
import pytest
from edge_cases import CASES
from onnx.reference import ReferenceEvaluator
from support import assert_close, reference_session, save_model

RTOL = 1e-3


@pytest.fixture(params=CASES, ids=lambda build: build.__name__)
def case(request):
    return request.param(np.random.default_rng(zlib.crc32(request.param.__name__.encode())))


@pytest.fixture
def path(case, tmp_path):
    for name, content in case.files.items():
        (tmp_path / name).write_bytes(content)
    return save_model(case.model, tmp_path / "edge")


def calls(case):
    """Yields each data set's inputs by name, with the formula's outputs."""
    graph = case.model.graph
    constants = {tensor.name for tensor in graph.initializer}
    names = [value.name for value in graph.input if value.name not in constants]
    dtypes = [
        onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
        for value in graph.output
    ]
    for arrays in case.data_sets:
        outputs = zip(case.formula(*arrays), dtypes, strict=True)
        yield (
            dict(zip(names, arrays, strict=True)),
            [np.asarray(output).astype(dtype) for output, dtype in outputs],
        )


def test_compiled_model_matches_formula(case, path, compile_model):
    compiled = compile_model(path)
    for feeds, expected in calls(case):
        compiled.check(feeds, expected=expected, rtol=RTOL)


def test_other_runtimes_confirm_formula(case, path, tmp_path):
    onnx.checker.check_model(onnx.load(path), full_check=True)
    runtimes = []
    if not case.ort_differs:
        runtimes.append(reference_session(save_model(case.ort_twin or path, tmp_path / "twin")))
    if not case.reference_differs:
        runtimes.append(ReferenceEvaluator(onnx.load(path)))
    assert runtimes
    for runtime in runtimes:
        for feeds, expected in calls(case):
            assert_close(runtime.run(None, feeds), expected, RTOL)
