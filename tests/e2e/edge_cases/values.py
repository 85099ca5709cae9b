"""Edge cases in arithmetic."""

import numpy as np
from onnx import TensorProto

from .building import Case, case, eighths, f32, i64, model, node, value


def softmax(x):
    e = np.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


@case
def softmax_old_opset_flattens_trailing_axes(rng):
    """Before opset 13, Softmax defaults to axis 1 and normalises over all axes from there on.

    As in every IR 3 model, the initializer is also listed as an input; it is not fed.
    """
    gain = eighths(rng, 3, 1, 1)
    m = model(
        [
            node("Mul", "gain,x", "s"),
            node("Softmax", "s", "p"),
            node("LogSoftmax", "s", "log_p", axis=2),
        ],
        [value("gain", [3, 1, 1]), value("x", ["n", 3, 2, "w"])],
        [value("p", ["n", 3, 2, "w"]), value("log_p", ["n", 3, 2, "w"])],
        {"gain": gain},
        opset=8,
        ir_version=3,
    )

    def formula(x):
        s, n = gain * x.astype(float), len(x)
        return [
            softmax(s.reshape(n, -1)).reshape(s.shape),
            np.log(softmax(s.reshape(n * 3, -1))).reshape(s.shape),
        ]

    sets = [[eighths(rng, n, 3, 2, w)] for n, w in [(2, 4), (1, 1), (3, 5)]]
    return Case(m, sets, formula, reference_differs="it does not flatten as the old opsets require")


@case
def integer_div_and_mod_of_negatives(rng):
    """Div truncates; Mod takes the divisor's sign, or the dividend's with fmod=1.

    Each is applied to an input and to constants, so folded and computed results must match.
    """
    fixed, divisors = i64([-13, 13, -13, 13, -12, -1]), i64([4, -4, -5, 5, 3, 8])
    operations = [("Div", {}), ("Mod", {}), ("Mod", {"fmod": 1})]
    nodes = [
        node(op, f"{source},divisors", f"{source}{i}", **attributes)
        for source in ("x", "fixed")
        for i, (op, attributes) in enumerate(operations)
    ]
    nodes += [
        node("Concat", "x0,x1,x2", "computed", axis=0),
        node("Concat", "fixed0,fixed1,fixed2", "folded", axis=0),
    ]
    m = model(
        nodes,
        [value("x", ["n", 6], TensorProto.INT64)],
        [value("computed", [None, 6], TensorProto.INT64), value("folded", [18], TensorProto.INT64)],
        {"fixed": fixed, "divisors": divisors},
    )

    def results(a):
        return np.concatenate(
            [(a - np.fmod(a, divisors)) // divisors, a % divisors, np.fmod(a, divisors)]
        )

    sets = [[fixed[None]], [rng.integers(-50, 50, (4, 6))], [rng.integers(-(2**40), 2**40, (3, 6))]]
    return Case(m, sets, lambda x: [results(x), results(fixed)])


@case
def nan_and_infinity_through_max_min_relu_clip(rng):
    """NaN in either operand survives, in long rows and short ones."""
    m = model(
        [
            node("Max", "a,b", "larger"),
            node("Min", "a,b", "smaller"),
            node("Relu", "a", "rectified"),
            node("Clip", "b,low,high", "clipped"),
        ],
        [value("a", ["n"]), value("b", ["n"])],
        [value(name, ["n"]) for name in ("larger", "smaller", "rectified", "clipped")],
        {"low": f32(-1), "high": f32(1.5)},
    )
    special = f32([np.nan, np.inf, -np.inf, -2.5, 0.75])
    sets = [
        [np.repeat(special, 5), np.tile(special, 5)],
        [f32([np.nan, 3, -3]), f32([1, np.nan, 2])],
    ]
    return Case(
        m,
        sets,
        lambda a, b: [np.maximum(a, b), np.minimum(a, b), np.maximum(a, 0), b.clip(-1, 1.5)],
    )


@case
def layer_norm_with_large_mean(rng):
    """The mean dwarfs the spread, so E[x^2] - E[x]^2 in float32 loses the variance."""
    # The bias keeps outputs away from 0, so any stable method meets a relative tolerance.
    scale, bias = 1 + eighths(rng, 16) / 8, 8 + eighths(rng, 16)
    m = model(
        [node("LayerNormalization", "x,scale,bias", "y", epsilon=1e-5)],
        [value("x", ["n", 16])],
        [value("y", ["n", 16])],
        {"scale": scale, "bias": bias},
    )

    def formula(x):
        centred = x.astype(float) - x.astype(float).mean(1, keepdims=True)
        return [centred / np.sqrt((centred**2).mean(1, keepdims=True) + 1e-5) * scale + bias]

    sets = [
        [eighths(rng, len(means), 16) + f32(means)[:, None]]
        for means in ([6000, -9000, 0], [12000])
    ]
    return Case(
        m,
        sets,
        formula,
        ort_differs="it loses the variance; the specification's text centres first",
    )


@case
def quantize_ties_round_to_even(rng):
    """Ties go to even before an odd zero point is added; out-of-range values saturate."""
    m = model(
        [
            node("QuantizeLinear", "x,scale,zero_u8", "u8"),
            node("QuantizeLinear", "x,scale,zero_s8", "s8"),
        ],
        [value("x", ["n"])],
        [value("u8", ["n"], TensorProto.UINT8), value("s8", ["n"], TensorProto.INT8)],
        {"scale": f32(0.25), "zero_u8": np.uint8(101), "zero_s8": np.int8(-3)},
    )

    def formula(x):
        return [(np.rint(x * 4) + 101).clip(0, 255), (np.rint(x * 4) - 3).clip(-128, 127)]

    sets = [
        [f32(np.arange(-20, 21) / 8)],
        [f32([-1000, -31.375, -25.375, 32.625, 38.625, 1000])],
        [f32([0.625])],
    ]
    return Case(m, sets, formula)
