"""Resizing, sampling and transposed convolution, with dynamic dimensions."""

import itertools

import numpy as np
import pytest
from onnx_text import graph, ints
from op_cases import between, bind, case
from support import assert_close, random

IMAGES = bind("n h w", (1, 1, 2), (2, 7, 17), (1, 12, 5))
LARGER = IMAGES[1:]


def resize(name, attributes, scales, channels=3, **options):
    body = f"y = Resize<{attributes}>(x, , scales)"
    weights = {"scales": np.float32([1, 1, *scales])}
    return case(name, f"float[n, {channels}, h, w] x", body, LARGER, weights=weights, **options)


def deconv(name, attributes, weight_shape, filters):
    weights = {"k": random(weight_shape) / 4, "b": random(filters)}
    spatial = ", ".join(["h", "w", "3"][: len(weight_shape) - 2])
    inputs = f"float[n, {weight_shape[0]}, {spatial}] x"
    return case(name, inputs, f"y = ConvTranspose<{attributes}>(x, k, b)", IMAGES, weights=weights)


def regions(shape, _):
    corner = np.random.default_rng(3).uniform(-2, 6, (shape[0], 2))
    size = np.random.default_rng(4).uniform(0, 12, (shape[0], 2))
    return np.hstack([np.zeros((shape[0], shape[1] - 4)), corner, corner + size])


CASES = [
    resize(
        "nearest_feature_map",
        'coordinate_transformation_mode="asymmetric", nearest_mode="floor"',
        [2, 2],
        channels=24,
    ),
    resize("nearest_odd_scales", 'nearest_mode="round_prefer_ceil"', [1.7, 0.7]),
    resize(
        "linear",
        'mode="linear", coordinate_transformation_mode="align_corners"',
        [2, 3],
        channels=9,
    ),
    resize("scales_that_may_change_no_size", 'mode="linear"', [1.125, 1.05]),
    resize("antialias_of_an_unchanged_axis", 'mode="linear", antialias=1', [0.6, 1.05]),
    resize("cubic", 'mode="cubic", exclude_outside=1', [1.5, 0.6]),
    case(
        "antialias_to_sizes",
        "float[n, 3, h, w] x",
        'y = Resize<mode="linear", antialias=1, axes=[2, 3]>(x, , , sizes)',
        IMAGES,
        weights={"sizes": [4, 6]},
    ),
    case(
        "symmetric_nearest_on_whole_coordinates",
        "float[1, 2, h, w] x",
        'y = Resize<coordinate_transformation_mode="half_pixel_symmetric", nearest_mode="ceil",'
        ' axes=[2, 3], keep_aspect_ratio_policy="not_larger">(x, , , sizes)',
        bind("h w", (15, 21), (7, 17)),
        weights={"sizes": [16, 4]},
    ),
    case(
        "resize_like",
        "float[n, 8, h, w] x, float[n, 8, w, h] like",
        'sizes = Shape(like) y = Resize<mode="linear">(x, , , sizes)',
        IMAGES,
    ),
    case(
        "upsample",
        "uint8[n, 2, h, w] x",
        "y = Upsample<scales=[1.0, 1.0, 2.0, 3.0]>(x)",
        IMAGES,
        opset=8,
    ),
    deconv("vocoder", "strides=[8], pads=[4, 4]", (20, 9, 16), 9),
    deconv(
        "uneven_phases", "strides=[2, 3], pads=[1, 0, 0, 1], output_padding=[1, 2]", (5, 4, 3, 4), 4
    ),
    deconv("grouped_dilated", "group=2, strides=[2, 1], dilations=[3, 2]", (4, 3, 2, 3), 6),
    deconv("depthwise", "group=10, strides=[2], pads=[1, 1], output_padding=[1]", (10, 1, 3), 10),
    deconv("stride_past_kernel", "strides=[3, 2, 1]", (2, 2, 2, 2, 2), 2),
    deconv("same_lower", 'strides=[2, 2], auto_pad="SAME_LOWER"', (3, 2, 3, 5), 2),
    *[
        case(
            f"grid_sample_{mode}_{padding}",
            "float[n, 9, h, w] x, float[n, w, 3, 2] grid",
            f'y = GridSample<mode="{mode}", padding_mode="{padding}">(x, grid)',
            IMAGES,
        )
        for mode, padding in [
            ("linear", "zeros"),
            ("nearest", "border"),
            ("cubic", "border"),
            ("cubic", "reflection"),
        ]
    ],
    *[
        case(
            f"roi_align_{samples}",
            "float[n, 9, h, w] x, float[r, 4] boxes, int64[r] i",
            f"y = RoiAlign<output_height=2, output_width=3, sampling_ratio={samples}>(x, boxes, i)",
            bind("n h w r", (1, 1, 2, 1), (2, 7, 17, 9), (1, 3, 3, 0)),
            opset=21,
            boxes=regions,
            i=between(0, "n"),
        )
        for samples in (0, 2)
    ],
    case(
        "max_roi_pool",
        "float[n, 3, h, w] x, float[6, 5] boxes",
        "y = MaxRoiPool<pooled_shape=[2, 3]>(x, boxes)",
        IMAGES,
        opset=21,
        boxes=regions,
    ),
    case(
        "deform_conv",
        "float[n, 4, h, w] x, float[n, 36, h, w] offsets, float[n, 18, h, w] mask",
        "y = DeformConv<pads=[1, 1, 1, 1], group=2, offset_group=2>(x, k, offsets, , mask)",
        IMAGES,
        weights={"k": random((6, 2, 3, 3))},
    ),
    case(
        "depth_and_space",
        "float[n, 12, h, w] x",
        'wide = DepthToSpace<blocksize=2, mode="CRD">(x) y = SpaceToDepth<blocksize=2>(wide)',
        IMAGES,
    ),
    case(
        "col2im",
        "float[n, 12, blocks] x, int64[2] size",
        "y = Col2Im<pads=[1, 0, 1, 0], strides=[2, 1]>(x, size, block)",
        bind("n blocks h w", (1, 1, 1, 2), (2, 64, 7, 17)),
        weights={"block": [3, 2]},
        size=lambda _, sizes: [sizes["h"], sizes["w"]],
    ),
    case(
        "max_unpool",
        "float[n, 3, h, w] x",
        "p, i = MaxPool<kernel_shape=[2, 2], strides=[2, 2]>(x)"
        "y = MaxUnpool<kernel_shape=[2, 2], strides=[2, 2]>(p, i)",
        bind("n h w", (1, 2, 2), (2, 6, 18)),
    ),
    case(
        "max_unpool_to_odd_sizes",
        "float[n, 3, h, w] x",
        "p, i = MaxPool<kernel_shape=[2, 2], strides=[2, 2]>(x) shape = Shape(x)"
        "y = MaxUnpool<kernel_shape=[2, 2], strides=[2, 2]>(p, i, shape)",
        bind("n h w", (1, 2, 5), (2, 7, 17)),
    ),
    case(
        "affine_grid_of_one_row",
        "float[n, 2, 3] theta, float[n, 1, h, w] like",
        "size = Shape(like) y = AffineGrid<align_corners=1>(theta, size)",
        IMAGES,
    ),
]


@pytest.mark.parametrize("check", CASES)
def test_matches_reference(check, compile_model):
    check(compile_model)


def test_corners_align_with_the_whole_part_of_a_scaled_length(compile_model):
    model = graph(
        "float[n, 3, h, w] x",
        """y0 = Resize<mode="linear", coordinate_transformation_mode="align_corners">(x, , scales)
           y1 = Resize<mode="linear", coordinate_transformation_mode="tf_crop_and_resize">(
               x, box, scales)""",
        {"scales": np.float32([1, 1, 1.5, 0.7]), "box": np.float32([0, 0, 0, 0, 1, 1, 1, 1])},
    )
    x = random((2, 3, 7, 17))
    for y in compile_model(model).check(x=x):
        assert_close([y[..., -1, -1]], [x[..., -1, -1]])


def test_nearest_breaks_ties_that_rounding_has_moved(compile_model):
    nodes = """y0 = Resize<nearest_mode="round_prefer_ceil">(x, , , size)
               y1 = Resize<nearest_mode="round_prefer_floor">(x, , , size)"""
    model = compile_model(graph("float[w] x, int64[1] size", nodes))
    for width, size in itertools.product(range(1, 33), repeat=2):
        model.check(x=np.arange(width, dtype="f"), size=ints(size))
