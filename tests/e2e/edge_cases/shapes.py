"""Edge cases in shapes, indices and windows."""

import numpy as np
from onnx import TensorProto

from .building import Case, case, eighths, f32, i64, model, node, value

INT64_MIN, INT64_MAX = -(2**63), 2**63 - 1


def windows(x, kernel, strides, dilations=(1, 1)):
    """Sliding windows over an NCHW array, shaped (N, C, outH, outW, kH, kW)."""
    span = [(k - 1) * d + 1 for k, d in zip(kernel, dilations, strict=True)]
    view = np.lib.stride_tricks.sliding_window_view(x, span, axis=(2, 3))
    return view[:, :, :: strides[0], :: strides[1], :: dilations[0], :: dilations[1]]


@case
def broadcast_dynamic_dim_is_one(rng):
    """Whether a dynamic dim broadcasts is known only at run time, on either side."""
    m = model(
        [node("Sub", "scores,bias", "y")],
        [value("scores", ["a", 3, "b"]), value("bias", ["c", "d", "e"])],
        [value("y", [None, 3, None])],
    )
    shapes = [((2, 3, 5), (2, 3, 5)), ((2, 3, 19), (1, 1, 19)), ((1, 3, 1), (4, 1, 6))]
    return Case(m, [[eighths(rng, *a), eighths(rng, *b)] for a, b in shapes], lambda a, b: [a - b])


@case
def reshape_runtime_target_with_zero_and_minus_one(rng):
    """The target shape is an input, so 0 (copy) and -1 (infer) are resolved at run time."""
    m = model(
        [node("Reshape", "x,target", "r"), node("Transpose", "r", "y", perm=[2, 0, 1])],
        [value("x", ["n", 4, "w"]), value("target", [3], TensorProto.INT64)],
        [value("y", [None, None, None])],
    )

    def formula(x, target):
        return [x.reshape([t or x.shape[i] for i, t in enumerate(target)]).transpose(2, 0, 1)]

    sets = [
        [eighths(rng, 3, 4, 5), i64([-1, 2, 5])],
        [eighths(rng, 2, 4, 6), i64([0, -1, 3])],
        [eighths(rng, 5, 4, 2), i64([-1, 0, 1])],
    ]
    return Case(m, sets, formula)


@case
def slice_negative_steps(rng):
    """Backward slices: a full flip ending at INT64_MIN, a strided part, and an empty one."""
    m = model(
        [
            node("Slice", "x,last,lowest,columns,back1", "flipped"),
            node("Slice", "x,highest,one,columns,back3", "strided"),
            node("Slice", "x,one,highest_row,rows,back1", "nothing"),
        ],
        [value("x", [4, "w"])],
        [value("flipped", [4, "w"]), value("strided", [4, None]), value("nothing", [0, "w"])],
        {
            "last": i64([-1]),
            "one": i64([1]),
            "highest_row": i64([3]),
            "lowest": i64([INT64_MIN]),
            "highest": i64([INT64_MAX]),
            "rows": i64([0]),
            "columns": i64([-1]),
            "back1": i64([-1]),
            "back3": i64([-3]),
        },
    )
    sets = [[eighths(rng, 4, w)] for w in (11, 18, 2)]
    return Case(m, sets, lambda x: [x[:, ::-1], x[:, :1:-3], x[1:3:-1]])


@case
def gather_negative_indices(rng):
    """Negative indices count from the end of a dynamic axis; a 0-d index drops the axis."""
    m = model(
        [node("Gather", "x,picks", "picked", axis=1), node("Gather", "x,last", "final", axis=-2)],
        [value("x", [2, "t", 3]), value("picks", [2, "k"], TensorProto.INT32)],
        [value("picked", [2, 2, "k", 3]), value("final", [2, 3])],
        {"last": i64(-1)},
    )
    sets = [
        [eighths(rng, 2, 7, 3), np.int32([[-1, 0, -7], [6, -2, 3]])],
        [eighths(rng, 2, 1, 3), np.int32([[-1], [0]])],
        [eighths(rng, 2, 4, 3), np.int32([[-4, -3], [-2, -1]])],
    ]
    return Case(m, sets, lambda x, picks: [x[:, picks], x[:, -1]])


@case
def resize_nearest_half_pixel_floor(rng):
    """The first source coordinate is negative, so its floor must be clamped to 0."""
    m = model(
        [
            node(
                "Resize",
                "x,,scales",
                "y",
                mode="nearest",
                nearest_mode="floor",
                coordinate_transformation_mode="half_pixel",
            )
        ],
        [value("x", [1, 2, "h", "w"])],
        [value("y", [1, 2, None, None])],
        {"scales": f32([1, 1, 2, 4])},
    )

    def source(size, scale):
        return np.floor((np.arange(size * scale) + 0.5) / scale - 0.5).clip(0).astype(int)

    def formula(x):
        return [x[:, :, source(x.shape[2], 2)][:, :, :, source(x.shape[3], 4)]]

    return Case(m, [[eighths(rng, 1, 2, h, w)] for h, w in [(3, 5), (6, 2), (1, 1)]], formula)


@case
def maxpool_same_lower_strided_dynamic_size(rng):
    """With a stride, SAME_LOWER padding depends on the run-time height and width."""
    kernel, strides = (3, 4), (2, 3)
    m = model(
        [node("MaxPool", "x", "y", kernel_shape=kernel, strides=strides, auto_pad="SAME_LOWER")],
        [value("x", [1, 2, "h", "w"])],
        [value("y", [1, 2, None, None])],
    )

    def formula(x):
        totals = [
            (-(-n // s) - 1) * s + k - n
            for n, k, s in zip(x.shape[2:], kernel, strides, strict=True)
        ]
        pads = [(0, 0), (0, 0)] + [(t - t // 2, t // 2) for t in totals]
        return [windows(np.pad(x, pads, constant_values=-np.inf), kernel, strides).max((4, 5))]

    # All values are negative, so padding with zeros would show.
    sets = [[eighths(rng, 1, 2, h, w) - 3] for h, w in [(7, 10), (8, 9), (5, 11)]]
    return Case(
        m,
        sets,
        formula,
        reference_differs="its output size is rounded down; the specification rounds up",
    )


@case
def conv_transpose_grouped_with_output_padding(rng):
    """Two groups, 2 -> 3 channels each; the weight layout is (C_in, C_out / group, kH, kW)."""
    w, bias = eighths(rng, 4, 3, 3, 2), eighths(rng, 6)
    m = model(
        [
            node(
                "ConvTranspose",
                "x,w,bias",
                "y",
                group=2,
                strides=[2, 3],
                pads=[1, 0, 1, 1],
                output_padding=[1, 2],
            )
        ],
        [value("x", ["n", 4, "h", "w"])],
        [value("y", ["n", 6, None, None])],
        {"w": w, "bias": bias},
    )

    def formula(x):
        n, _, height, width = x.shape
        full = np.zeros((n, 6, 2 * (height - 1) + 3 + 1, 3 * (width - 1) + 2 + 2))
        for c, i, j in np.ndindex(4, height, width):
            first = c // 2 * 3
            full[:, first : first + 3, 2 * i : 2 * i + 3, 3 * j : 3 * j + 2] += (
                x[:, c, i, j, None, None, None] * w[c]
            )
        return [full[:, :, 1:-1, :-1] + bias[:, None, None]]

    sets = [[eighths(rng, n, 4, h, v)] for n, h, v in [(1, 3, 4), (2, 4, 2), (1, 1, 1)]]
    return Case(m, sets, formula, reference_differs="it cannot run groups of several channels")


@case
def transposes_that_must_not_fold_into_matmul(rng):
    """An identity Transpose and a batch-axis Transpose; square operands hide a wrong fold."""
    w, bias = eighths(rng, 4, 4), eighths(rng, 4)
    m = model(
        [
            node("Transpose", "a", "same", perm=[0, 1]),
            node("MatMul", "same,w", "product"),
            node("Add", "product,bias", "dense"),
            node("Transpose", "b", "swapped", perm=[1, 0, 2]),
            node("MatMul", "swapped,w", "batched"),
        ],
        [value("a", [4, 4]), value("b", ["n", 4, 4])],
        [value("dense", [4, 4]), value("batched", [4, "n", 4])],
        {"w": w, "bias": bias},
    )
    sets = [[eighths(rng, 4, 4), eighths(rng, n, 4, 4)] for n in (4, 1, 3)]
    return Case(m, sets, lambda a, b: [a @ w + bias, b.transpose(1, 0, 2) @ w])
