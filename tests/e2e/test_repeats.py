"""Independent copies of one computation are batched, or at least compiled once."""

import re

import numpy as np
import pytest
from op_cases import make_graph
from support import random, tensorc

COUNT = 40


def count_kernels(model):
    """How many functions are compiled, and how many launches a run makes."""
    text = tensorc("compile", model.path, "--stop-after", "tile", "-o", "-").stdout
    launches = re.findall(r"tensorc\.launch @(\w+)", text)
    return len(set(launches)), len(launches)


def columns(compute, order=range(COUNT), last=""):
    """`compute(i)` gives the nodes from column `c{i}` to `y{i}`, and their weights."""
    weights, nodes = {"axis": np.int64([1])}, []
    for i, column in enumerate(order):
        text, own = compute(i)
        weights |= own | {f"from{i}": np.int64([column]), f"to{i}": np.int64([column + 1])}
        nodes.append(f"c{i} = Slice(x, from{i}, to{i}, axis) {text}")
    parts = ", ".join(f"y{i}" for i in range(COUNT))
    body = f"{' '.join(nodes)} y = Concat<axis=1>({parts}{last})"
    return make_graph(f"float[n, {COUNT}] x", body, weights)


def scaled(i):
    return f"m{i} = Mul(c{i}, s{i}) y{i} = Tanh(m{i})", {f"s{i}": np.float32(0.1 + i / 9)}


def dense(i):
    weights = {f"w{i}": random((1, 8), seed=i), f"b{i}": random(8, seed=i + 99)}
    return f"g{i} = Gemm(c{i}, w{i}, b{i}) y{i} = Relu(g{i})", weights


def embedded(i):
    text = f"s{i} = Squeeze(c{i}, axis) k{i} = Cast<to=7>(s{i}) y{i} = Gather(t{i}, k{i})"
    return text, {f"t{i}": random((5 + i * i, 8), seed=i)}


@pytest.mark.parametrize("compute", [scaled, dense])
@pytest.mark.parametrize(
    "layout", [{}, {"last": ", x"}, {"order": np.random.default_rng(0).permutation(COUNT)}]
)
def test_columns_with_constants_of_their_own_are_batched(compile_model, compute, layout):
    model = compile_model(columns(compute, **layout))
    assert count_kernels(model)[1] <= 5
    for n in (0, 1, 19):
        model.check(x=random((n, COUNT)))


def test_tables_of_different_lengths_are_one_gather(compile_model):
    model = compile_model(columns(embedded))
    functions, launches = count_kernels(model)
    assert functions <= 6 and launches <= COUNT + 4  # Each table keeps the check of its indices.
    lengths = 5 + np.arange(COUNT) ** 2
    x = np.random.default_rng(0).integers(-lengths, lengths, (19, COUNT)).astype("f")
    model.check(x=x)
    x[3, 2] = lengths[2]
    with pytest.raises(Exception, match=r"'y2'.*index 9 is out of range"):
        model.run(x=x)


def test_unlike_columns_share_their_kernels(compile_model):
    model = compile_model(columns(lambda i: (scaled, dense)[i % 2](i)))
    assert count_kernels(model)[0] <= 8
    model.check(x=random((19, COUNT)))
