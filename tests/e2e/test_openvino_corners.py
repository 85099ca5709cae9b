"""OpenVINO's ops at ties, edges and empty ranges, against OpenVINO itself."""

import numpy as np
import pytest
from openvino_support import Pair, layer, op, parameter, save
from support import random


@pytest.fixture
def compile_pair(compile_model, tmp_path):
    return lambda nodes, *inputs: Pair(compile_model(save(tmp_path / "m.xml", nodes, inputs)))


def test_padding_repeats_what_the_other_end_cuts(compile_pair):
    x = parameter("x", [-1, -1])
    amounts = [([2, -4], [-3, 4]), ([-1, 3], [2, -5])]
    modes = ["edge", "reflect", "symmetric"]
    pair = compile_pair([op.pad(x, *ends, mode) for ends in amounts for mode in modes], x)
    for shape in [(3, 5), (7, 19)]:
        pair.check({"x": random(shape)})


@pytest.mark.parametrize("width", [-1, 90])
def test_interpolation_by_scales_that_barely_reach_a_size(width, compile_pair):
    """In f32, 90 x 1.3 falls just short of 117. At 7 x 1.1, the rows stay as they are."""
    x = parameter("x", [1, 2, 7, width])
    scales, axes = np.float32([1.1, 1.3]), np.int64([2, 3])
    modes = ["nearest", "linear", "linear_onnx", "cubic", "bilinear_pillow"]
    pair = compile_pair([op.interpolate(x, scales, mode, "scales", axes=axes) for mode in modes], x)
    for size in [90] if width > 0 else [90, 3]:
        pair.check({"x": random((1, 2, 7, size))}, atol=1e-4)


def test_antialiasing_of_axes_that_shrink_and_grow(compile_pair):
    """Below rank 5, the CPU plugin ignores `antialias`."""
    x = parameter("x", [1, 2, 3, -1, 10])
    y = op.interpolate(x, np.int64([4, 17]), "linear", "sizes", antialias=True, axes=[3, 4])
    pair = compile_pair([y], x)
    for height in (11, 5):
        pair.check({"x": random((1, 2, 3, height, 10))})


@pytest.mark.parametrize("opset", [5, 9])
def test_overlap_at_the_threshold_drops_a_box(opset, compile_pair):
    boxes, threshold = parameter("boxes", [1, 3, 4]), parameter("threshold", [1])
    inputs = boxes, np.float32([[[0.9, 0.8, 0.7]]]), [3], threshold, np.float32([0])
    how = {"box_encoding": "corner", "sort_result_descending": False, "output_type": "i64"}
    pair = compile_pair([layer("NonMaxSuppression", opset, *inputs, **how)], boxes, threshold)
    corners = np.float32([[[0, 0, 2, 2], [0, 0, 2, 1], [5, 5, 6, 6]]])
    for value in (0, 0.5, 0.5 + 2**-24):
        pair.check({"boxes": corners, "threshold": np.float32([value])})


def pool(kind, x, kernel, strides, pads, rounding, **how):
    window = {"kernel": kernel, "strides": strides, "pads_begin": pads[0], "pads_end": pads[1]}
    how = how or {"dilations": [1, 1], "axis": 0, "index_element_type": "i64"}
    return layer(kind, 14, x, **window, rounding_type=rounding, **how)


@pytest.mark.parametrize("shape", [[1, 2, 7, 9], [1, 2, -1, -1]])
def test_pools_whose_windows_leave_the_input(shape, compile_pair):
    x = parameter("x", shape)
    ones = [1, 1], [1, 1]
    nodes = [
        # The last window holds only padding.
        pool("MaxPool", x, [2, 2], [2, 2], ones, "ceil"),
        pool("AvgPool", x, [2, 2], [2, 2], ones, "ceil", **{"exclude-pad": False}),
        # It hangs over the padding.
        pool(
            "AvgPool", x, [3, 2], [3, 4], ([0, 1], [0, 1]), "ceil_torch", **{"exclude-pad": False}
        ),
        # There is a row of padding that no window reads.
        pool("MaxPool", x, [1, 4], [1, 2], ([0, 0], [1, 1]), "ceil_torch"),
    ]
    compile_pair(nodes, x).check({"x": random((1, 2, 7, 9))})


def test_reductions_over_nothing(compile_pair):
    x = parameter("x", [2, -1, 3])
    pair = compile_pair([op.reduce_mean(x, [1]), op.reduce_max(x, [1], True)], x)
    for size in (0, 5):
        pair.check({"x": random((2, size, 3))})
