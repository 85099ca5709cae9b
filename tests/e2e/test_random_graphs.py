"""Compares random graphs with ONNX Runtime. TENSORC_SEEDS=FIRST:END picks others, or more."""

import os

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from random_graphs import Graph
from support import Compiled, assert_close, reference_session

SEEDS = range(*map(int, os.environ.get("TENSORC_SEEDS", "0:150").split(":")))
FLAGS = ([], [], [], ["--cpu", "x86-64-v2"], ["--strict-math"])


def assert_agree(actual, expected):
    """Rounding errors grow with the largest value that took part, not with each result."""
    for got, want in zip(actual, expected, strict=True):
        scale = max(1.0, float(np.abs(want.astype(float)).max(initial=0)))
        assert_close([got], [want], rtol=1e-4, atol=1e-4 * scale)


def check(model, stem, flags, all_feeds):
    from tensorc import InferenceSession

    compiled = Compiled(model, stem, flags)
    serial = InferenceSession(str(compiled.library), threads=1)
    reference = reference_session(compiled.path)
    for feeds in all_feeds:
        feeds = {port.name: feeds[port.name] for port in model.graph.input}
        actual = compiled.run(feeds)
        assert_close(serial.run(None, feeds), actual, rtol=0, atol=0)
        try:
            assert_agree(actual, reference.run(None, feeds))
        except Exception as disagreement:
            try:
                assert_agree(actual, ReferenceEvaluator(model).run(None, feeds))
            except Exception:
                shapes = {name: array.shape for name, array in feeds.items()}
                raise AssertionError(f"{disagreement}\nwith {flags} at {shapes}") from None


@pytest.mark.parametrize("seed", SEEDS)
def test_random_graph(seed, tmp_path):
    graph = Graph(seed)
    flags, sizes = list(graph.pick(FLAGS)), [graph.random_sizes() for _ in range(3)]
    if graph.chance(0.25):
        sizes = sizes[:1]
    all_feeds = [graph.random_feeds(one) for one in sizes]

    def check_outputs(outputs, stem):
        model = graph.to_model(outputs)
        names = {d.dim_param for i in model.graph.input for d in i.type.tensor_type.shape.dim}
        pins = [
            f"--dim={n}={size}" for n, size in sizes[0].items() if n in names and len(sizes) == 1
        ]
        try:
            check(model, tmp_path / stem, flags + pins, all_feeds)
        except Exception as failure:
            return f"{failure}\n{onnx.printer.to_text(model.graph)[:4000]}"
        return None

    if failure := check_outputs(graph.outputs, "whole"):
        # The first value that is wrong on its own gives the smallest graph.
        shrunk = (check_outputs([value], value.name) for value in graph.values[1:])
        pytest.fail(next(filter(None, shrunk), failure), pytrace=False)
