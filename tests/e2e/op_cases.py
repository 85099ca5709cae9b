"""Describes a small graph with dynamic dimensions, and checks it against ONNX Runtime.

case("triu", "float[n, m] x", "y = Trilu(x)", sizes=[{"n": 1, "m": 7}, {"n": 17, "m": 3}])
"""

import numpy as np
import onnx
import pytest
from support import OPSET, parse_model, random


def make_graph(inputs, body, weights=None, opset=OPSET):
    """A model whose outputs are those of the last node in `body`."""
    model = parse_model(f"g ({inputs}) => () {{ {body} }}", weights, opset)
    names = model.graph.node[-1].output
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names if name)
    return model


def make_feeds(model, sizes, makers):
    """Random inputs. `makers[name](shape, sizes)` makes those whose values are constrained."""
    feeds = {}
    for seed, value in enumerate(model.graph.input):
        described = value.type.tensor_type
        shape = [sizes[d.dim_param] if d.dim_param else d.dim_value for d in described.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(described.elem_type)
        maker = makers.get(value.name)
        made = maker(shape, sizes) if maker else random(shape, dtype, seed)
        feeds[value.name] = np.asarray(made).astype(dtype)
    return feeds


def between(low, high):
    """Makes integers in [low, high), where a bound may be a dimension's name, or one negated."""

    def make(shape, sizes):
        named = sizes | {f"-{name}": -size for name, size in sizes.items()}
        return np.random.default_rng(1).integers(named.get(low, low), named.get(high, high), shape)

    return make


def case(name, inputs, body, sizes, *, weights=None, opset=OPSET, atol=1e-5, **makers):
    """A parameter for a test that takes `check`, and calls it with `compile_model`."""

    def check(compile_model):
        model = make_graph(inputs, body, weights, opset)
        compiled = compile_model(model)
        for binding in sizes:
            compiled.check(make_feeds(model, binding, makers), atol=atol)

    return pytest.param(check, id=name)


def bind(names, *rows):
    """bind("n m", (1, 2), (3, 4)) is [{"n": 1, "m": 2}, {"n": 3, "m": 4}]."""
    return [dict(zip(names.split(), np.atleast_1d(row).tolist(), strict=True)) for row in rows]
