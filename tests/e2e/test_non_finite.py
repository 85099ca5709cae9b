"""An infinity or a NaN changes only the outputs that read it."""

import numpy as np
import pytest
from op_cases import make_graph
from openvino_support import op, parameter, save
from support import random, reference_session


def assert_same_reach(model, reference, shape):
    """Spoils one element at a time, and compares which outputs that changes."""
    x = random(shape)
    for position, value in [(0, 1), (0, np.nan), (x.size // 2, np.inf), (x.size - 1, -np.inf)]:
        spoilt = x.copy()
        spoilt.flat[position] = value
        model.check(x=spoilt, expected=reference.run(None, {"x": spoilt}), atol=1e-4)


@pytest.mark.parametrize(
    ("attributes", "weight_shape"),
    [
        ("strides=[5], pads=[3, 3]", (4, 5, 11)),
        ("strides=[4], pads=[0, 1]", (4, 5, 2)),
        ("strides=[6], dilations=[4], pads=[13, 2]", (4, 5, 5)),
        ("strides=[2, 2], pads=[1, 1, 1, 1], output_padding=[1, 1]", (4, 19, 3, 3)),
        ("strides=[2, 2], pads=[2, 2, 2, 2]", (4, 3, 5, 5)),
        ("strides=[2, 3], pads=[2, 0, 4, 3], group=4", (4, 1, 3, 5)),
        ('strides=[3, 2], dilations=[2, 2], group=2, auto_pad="SAME_UPPER"', (4, 3, 4, 3)),
        ("strides=[2, 1, 3], dilations=[1, 2, 1], group=2", (4, 3, 3, 2, 4)),
    ],
)
def test_transposed_convolution(attributes, weight_shape, compile_model):
    spatial = ["h", "w", "3"][: len(weight_shape) - 2]
    body = f"y = ConvTranspose<{attributes}>(x, k)"
    graph = make_graph(f"float[n, 4, {', '.join(spatial)}] x", body, {"k": random(weight_shape)})
    model = compile_model(graph)
    for shape in [(1, 4, 3, 1, 3), (2, 4, 7, 18, 3)]:
        assert_same_reach(model, reference_session(model.path), shape[: len(weight_shape)])


def test_transposed_convolution_in_openvino(compile_model, tmp_path):
    """ONNX Runtime is the reference, since the CPU plugin may multiply by zeros too."""
    weights, x = random((4, 3, 3, 5)), parameter("x", [1, 4, -1, -1])
    y = op.group_convolution_backprop_data(x, weights.reshape(2, 2, 3, 3, 5), [2, 3])
    body = "y = ConvTranspose<strides=[2, 3], group=2>(x, k)"
    twin = make_graph("float[1, 4, h, w] x", body, {"k": weights}).SerializeToString()
    model = compile_model(save(tmp_path / "backward.xml", [y], [x]))
    assert_same_reach(model, reference_session(twin), (1, 4, 5, 7))
