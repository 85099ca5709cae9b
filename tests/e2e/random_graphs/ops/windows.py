"""Convolutions, pools and resizing."""

import math

from ..graph import require
from ..sizes import derive, is_static, least, most_elements
from ..types import F32
from .products import WORK_LIMIT, factor


def draw_window(g, x):
    """The attributes of a window over the image of `x`, and how many elements it spans."""
    require(3 <= x.rank <= 5 and least(*x.shape[1:]) > 0)
    rank = x.rank - 2
    if g.chance(0.5):
        side = g.pick((1, 3, 3, 3, 5) if rank < 3 else (1, 3))
        kernel, dilations, pads = [side] * rank, [1] * rank, [side // 2] * 2 * rank
        strides = [g.pick((1, 1, 2))] * rank
    else:
        kernel = [g.pick((1, 2, 3, 3, 4, 7)) for _ in range(rank)]
        strides, dilations = ([g.pick((1, 1, 2, 3)) for _ in kernel] for _ in range(2))
        pads = [g.number(0, side - 1) for side in kernel * 2]
    spans = [(side - 1) * dilation + 1 for side, dilation in zip(kernel, dilations, strict=True)]
    return {"kernel_shape": kernel, "strides": strides, "dilations": dilations, "pads": pads}, spans


def window(g, x):
    """The attributes of a window that fits in the image of `x`, and the image that it gives."""
    attributes, spans = draw_window(g, x)
    image = []
    for axis, (size, span) in enumerate(zip(x.shape[2:], spans, strict=True)):
        room = size + sum(attributes["pads"][axis :: len(spans)]) - span
        require(least(room) >= 0)
        image.append(room // attributes["strides"][axis] + 1)
    return attributes, image


def draw_groups(g, x):
    """The number of groups, and of filters in each."""
    channels = x.shape[1]
    require(is_static(channels))
    group = g.pick([n for n in (1, 1, 1, 2, channels, channels) if channels % n == 0])
    return group, g.number_size() if group <= 2 else g.pick((1, 1, 2))


def convolution(g, x):
    """The attributes, the shape of the weights and the shape of the result."""
    attributes, image = window(g, x)
    group, filters = draw_groups(g, x)
    weights = (group * filters, x.shape[1] // group, *attributes["kernel_shape"])
    require(most_elements([x.shape[0], *image, *weights]) < WORK_LIMIT)
    return attributes | {"group": group}, weights, (x.shape[0], group * filters, *image)


def conv(g, x):
    attributes, weights, shape = convolution(g, x)
    operands = [x, factor(g, weights, x.dtype, math.prod(weights[1:]))]
    if g.chance(0.6):
        operands.append(g.operand(weights[:1], x.dtype))
    return g.emit("Conv", operands, shape, rounds=True, **attributes)


def conv_transpose(g, x):
    attributes, spans = draw_window(g, x)
    group, filters = draw_groups(g, x)
    extra = [g.number(0, stride - 1) for stride in attributes["strides"]]
    image = [
        (size - 1) * attributes["strides"][i]
        + spans[i]
        + extra[i]
        - sum(attributes["pads"][i :: len(spans)])
        for i, size in enumerate(x.shape[2:])
    ]
    weights = (x.shape[1], filters, *attributes["kernel_shape"])
    require(least(*image, x.shape[0]) > 0 and most_elements([*x.shape, *weights[1:]]) < WORK_LIMIT)
    operands = [x, factor(g, weights, x.dtype, x.shape[1]), g.operand([group * filters], x.dtype)]
    options = {"group": group, "output_padding": extra, "rounds": True}
    shape = (x.shape[0], group * filters, *image)
    return g.emit("ConvTranspose", operands, shape, **options, **attributes)


def pool(g, x):
    attributes, image = window(g, x)
    # A dilated window may otherwise hold nothing but padding.
    require(max(attributes["dilations"]) == 1 or least(*x.shape[2:]) >= 3)
    op = g.pick(("MaxPool", "MaxPool", "AveragePool", "AveragePool", "LpPool"))
    if op == "AveragePool":
        attributes["count_include_pad"] = g.number(0, 1)
    return g.emit(op, [x], (*x.shape[:2], *image), rounds=op != "MaxPool", **attributes)


def global_pool(g, x):
    require(x.rank > 2 and least(*x.shape) > 0)
    op = g.pick(("GlobalAveragePool", "GlobalMaxPool"))
    pooled = g.emit(op, [x], (*x.shape[:2], *[1] * (x.rank - 2)), rounds=op != "GlobalMaxPool")
    return g.emit("Mul", [x, pooled], rounds=True) if g.chance(0.6) else pooled


def resize(g, x):
    require(x.rank == 4 and least(*x.shape) > 0)
    mode = g.pick(("nearest", "linear", "cubic")) if x.dtype is F32 else "nearest"
    scales = [1, 1, g.pick((0.5, 1, 2, 2)), g.pick((0.5, 1, 2, 4))]
    shape = [derive(lambda n, s=s: int(n * s), n) for n, s in zip(x.shape, scales, strict=True)]
    require(least(*shape) > 0 and shape != list(x.shape))
    options = {"coordinate_transformation_mode": g.pick(("half_pixel", "asymmetric"))}
    operands = [x, None, g.constant(F32(scales))]
    return g.emit("Resize", operands, shape, mode=mode, rounds=mode != "nearest", **options)


KINDS = {conv: 24, conv_transpose: 4, pool: 8, global_pool: 2, resize: 4}
