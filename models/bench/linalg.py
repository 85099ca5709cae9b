"""Times linear algebra on one thread: small batches beside NumPy, large matrices beside SciPy."""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import scipy.linalg
from threadpoolctl import threadpool_limits

import tensorc
from models.bench.table import Table, milliseconds
from models.bench.timing import median_seconds
from models.runners import Tensors
from models.zoo.judges import MismatchError

NAME = "linalg"
_BATCH = 10_000
_LARGE = 512


@dataclass(frozen=True)
class _Routine:
    op: str
    peer: Callable[..., Any]
    outputs: int = 1
    compared: int = 0
    """An output that the factorisation fixes, at least up to signs."""
    inputs: tuple[str, ...] = ("general",)
    attributes: dict[str, int] = field(default_factory=dict)


_SMALL_ROUTINES = [
    _Routine("Solve", np.linalg.solve, inputs=("definite", "vector")),
    _Routine("Cholesky", np.linalg.cholesky, inputs=("definite",)),
    _Routine("SVD", np.linalg.svd, outputs=3, compared=1),
]
_LARGE_ROUTINES = [
    _Routine("LU", scipy.linalg.lu_factor, outputs=2, inputs=("definite",)),
    _Routine("Cholesky", scipy.linalg.cholesky, inputs=("definite",), attributes={"upper": 1}),
    _Routine("QR", scipy.linalg.qr, outputs=2, compared=1),
    _Routine("Eigh", scipy.linalg.eigh, outputs=2, inputs=("definite",)),
    _Routine("SVD", scipy.linalg.svd, outputs=3, compared=1),
]


def _rows() -> Iterator[tuple[_Routine, tuple[int, ...], str]]:
    for dtype in ("float32", "float64"):
        for size in (3, 4):
            yield from ((routine, (_BATCH, size, size), dtype) for routine in _SMALL_ROUTINES)
        yield from ((routine, (_LARGE, _LARGE), dtype) for routine in _LARGE_ROUTINES)


def _make_inputs(routine: _Routine, shape: tuple[int, ...], dtype: str) -> Tensors:
    general = np.random.default_rng(0).standard_normal(shape)
    definite = general @ general.swapaxes(-1, -2) + shape[-1] * np.eye(shape[-1])
    arrays = {"general": general, "definite": definite, "vector": general[..., :1]}
    return {name: np.ascontiguousarray(arrays[name], dtype) for name in routine.inputs}


def _compile(routine: _Routine, inputs: Tensors, library: Path) -> tensorc.InferenceSession:
    helper = onnx.helper
    outputs = [f"output{i}" for i in range(routine.outputs)]
    node = helper.make_node(routine.op, list(inputs), outputs, domain="tensorc.linalg")
    node.attribute.extend(helper.make_attribute(*pair) for pair in routine.attributes.items())
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in inputs.items()
    ]
    graph = helper.make_graph(
        [node], routine.op, declared, [onnx.ValueInfoProto(name=name) for name in outputs]
    )
    model = helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", 23), helper.make_opsetid(node.domain, 1)]
    )
    return tensorc.InferenceSession(tensorc.compile(model.SerializeToString(), library), threads=1)


def _measure(
    routine: _Routine, inputs: Tensors, arguments: argparse.Namespace, library: Path
) -> dict[str, float]:
    session = _compile(routine, inputs, library)
    expected = routine.peer(*inputs.values())
    expected = abs(expected[routine.compared] if routine.outputs > 1 else expected)
    if (
        not abs(abs(session.run(None, inputs)[routine.compared]) - expected).max()
        < 1e-3 * expected.max()
    ):
        raise MismatchError(f"{routine.op} differs from its peer")
    return median_seconds(
        {"ours": lambda x: session.run(None, x), "peer": lambda x: routine.peer(*x.values())},
        inputs,
        turns=arguments.turns,
        turn_seconds=arguments.turn_seconds,
    )


def compare(arguments: argparse.Namespace, scratch: Path) -> None:
    table = Table(
        ["linear algebra", "type", "tensorc ms", "peer", "peer ms", "speed-up"],
        markdown=arguments.markdown,
    )
    with threadpool_limits(1):
        for number, (routine, shape, dtype) in enumerate(_rows()):
            inputs = _make_inputs(routine, shape, dtype)
            seconds = _measure(routine, inputs, arguments, scratch / f"liblinalg{number}.so")
            ours, peer = seconds["ours"], seconds["peer"]
            name = f"{routine.op} {'x'.join(map(str, shape))}"
            library = "NumPy" if len(shape) == 3 else "SciPy"
            table.add(
                [name, dtype, milliseconds(ours), library, milliseconds(peer), f"{peer / ours:.2f}"]
            )
