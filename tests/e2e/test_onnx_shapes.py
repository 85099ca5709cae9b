"""Broadcasting, layout ops and windows, each compiled once and run at many sizes."""

import itertools

import numpy as np
import pytest
from onnx_text import graph, ints
from support import SIZES, random


def test_any_dynamic_size_may_be_one_or_zero(compile_model):
    model = compile_model(
        graph(
            "float[a, b] p, float[c, 1, d] q, bool[e] mask",
            """y0 = Sub(p, q)
               y1 = Where(mask, y0, p)""",
        )
    )
    for n in (0, 5):
        for b, d, e in itertools.product((1, n), repeat=3):
            p, q, mask = random((3, b)), random((2, 1, d), seed=1), random(e, bool)
            model.check(p=p, q=q, mask=mask, expected=[p - q, np.where(mask, p - q, p)])


def test_sizes_that_do_not_broadcast_fail_and_the_session_lives_on(compile_model):
    model = compile_model(graph("float[a] p, float[b] q", "y = Add(p, q)"))
    with pytest.raises(Exception, match=r"node 'y' \(Add\).* 2 \(a\) and 3 \(b\)"):
        model.run(p=random(2), q=random(3))
    model.check(p=random(3), q=random(1))


def test_matmul_broadcasts_batches_and_takes_vectors(compile_model):
    model = compile_model(
        graph(
            "float[a, 1, m, k] p, float[b, c, k, 3] q, float[k] v",
            """y0 = MatMul(p, q)
               y1 = MatMul(v, q)
               y2 = MatMul(p, v)
               y3 = MatMul(v, v)""",
        )
    )
    for a, b, k in [(2, 2, 5), (1, 2, 17), (2, 1, 1), (0, 1, 4), (2, 2, 0)]:
        p, q, v = random((a, 1, 7, k)), random((b, 3, k, 3), seed=1), random(k, seed=2)
        model.check(p=p, q=q, v=v, expected=[p @ q, v @ q, p @ v, v @ v])


def test_slices_clamp_as_the_size_changes(compile_model):
    most = np.iinfo(np.int64).max
    ranges = [(1, most, 1), (0, -1, 1), (-3, most, 1), (2, 9, 3), (-1, -most - 1, -1), (5, 0, -2)]
    ranges += [(-most - 1, 4, 1), (most, -6, -4), (4, 2, 1), (0, most, most)]
    weights = {
        f"{name}{i}": ints(value)
        for i, bounds in enumerate(ranges)
        for name, value in zip("set", bounds, strict=True)
    }
    nodes = "\n".join(f'y{i} = Slice(x, s{i}, e{i}, "", t{i})' for i in range(len(ranges)))
    model = compile_model(graph("float[n, 2] x", nodes, weights))
    for n in (*SIZES, 2, 3):
        x = random((n, 2))
        model.check(x=x, expected=[x[slice(*bounds)] for bounds in ranges])


def test_slice_with_everything_given_at_run_time(compile_model):
    model = compile_model(
        graph(
            "float[m, n] x, int64[1] start, int64[1] end, int64[1] axis, int64[1] step",
            "y = Slice(x, start, end, axis, step)",
        )
    )
    x = random((4, 6))
    bounds = (-(2**63), -9, -2, 0, 3, 2**63 - 2)
    for start, end, axis, step in itertools.product(bounds, bounds, (0, -1), (1, 2, -1, -3)):
        model.check(x=x, start=ints(start), end=ints(end), axis=ints(axis), step=ints(step))
    with pytest.raises(Exception, match="step is 0"):
        model.run(x=x, start=ints(0), end=ints(1), axis=ints(0), step=ints(0))


def test_parts_that_start_at_the_end_of_a_static_axis(compile_model):
    nodes = """y0 = Slice(x, four, end)
               sizes = Concat<axis = 0>(four, given)
               y1, y2 = Split(x, sizes)
               y3 = Concat<axis = 0>(x, y0)
               y4 = NonMaxSuppression(boxes, scores, zero)"""
    inputs = "float[4] x, int64[1] end, int64[1] given, float[1, 3, 4] boxes, float[1, 1, 3] scores"
    model = compile_model(graph(inputs, nodes, {"four": ints(4), "zero": ints(0)}))
    feeds = {"x": random(4), "boxes": random((1, 3, 4)), "scores": random((1, 1, 3))}
    for end in (2, 9):
        model.check(feeds, end=ints(end), given=ints(0))


def test_axes_given_at_run_time(compile_model):
    model = compile_model(
        graph(
            "float[a, b, 3] x, int64[2] axes",
            """y0 = ReduceSum<keepdims = 0>(x, axes)
               y1 = ReduceMean(x, axes)
               y2 = Squeeze(y1, axes)
               y3 = Unsqueeze(x, axes)""",
        )
    )
    for axes in [(0, 1), (2, 0), (-1, 1), (-3, -2)]:
        model.check(x=random((2, 5, 3)), axes=ints(*axes))
    for axes, cause in [((0, 3), "axis 3 is out of range"), ((1, -2), "named twice")]:
        with pytest.raises(Exception, match=cause):
            model.run(x=random((2, 5, 3)), axes=ints(*axes))


def test_shapes_given_at_run_time(compile_model):
    model = compile_model(
        graph(
            "float[a, b] x, int64[3] target, int64[3] shape, int64[2] repeats",
            """y0 = Reshape(x, target)
               y1 = Expand(x, shape)
               y2 = Tile(x, repeats)
               y3 = ConstantOfShape<value = int32[1] {7}>(shape)""",
        )
    )
    good = {"x": random((1, 6)), "target": ints(0, -1, 2), "shape": ints(2, 3, 1)}
    good["repeats"] = ints(2, 3)
    model.check(good)
    model.check(good, target=ints(-1, 0, 1), shape=ints(0, 1, 6), repeats=ints(0, 1))
    for change, cause in [
        ({"target": ints(4, -1, 1)}, "cannot reshape 6 .* holds 4"),
        ({"target": ints(-1, -1, 1)}, "more than one -1"),
        ({"target": ints(-2, -3, 1)}, "negative size -2"),
        ({"shape": ints(1, 1, 5)}, "broadcast"),
        ({"repeats": ints(1, -1)}, "-1 is negative"),
    ]:
        with pytest.raises(Exception, match=cause):
            model.run(good | change)


def test_empty_tensor_takes_any_other_size_in_a_reshape(compile_model):
    nodes = """n = Shape<end = 1>(x)
               target = Concat<axis = 0>(n, width)
               y = Reshape<allowzero = 1>(x, target)"""
    model = compile_model(graph("float[n, k] x, float[m] like", "width = Shape(like) " + nodes))
    model.check(x=random((0, 3)), like=random(5), expected=[random((0, 5))])
    model.check(x=random((2, 3)), like=random(3))


@pytest.mark.parametrize(
    ("target", "x", "like"),
    [
        ("zero, n", (0, 3), 1),
        ("rest, n", (0, 3), 1),
        ("m, rest", (2, 3), 0),
        ("m, rest", (2, 3), 3),
        ("n, half", (2, 3), 1),
        ("fewer, m", (2, 3), 3),
    ],
)
def test_computed_zero_in_a_reshape_copies_a_size(target, x, like, compile_model):
    nodes = f"""n = Shape<end = 1>(x) m = Shape(like) half = Div(m, two) fewer = Sub(n, two)
                target = Concat<axis = 0>({target})
                y = Reshape(x, target)"""
    weights = {"zero": ints(0), "rest": ints(-1), "two": ints(2)}
    model = compile_model(graph("float[n, 3] x, float[m] like", nodes, weights))
    model.check(x=random(x), like=random(like))


def test_sizes_stay_plain_when_a_reshape_splits_an_axis_for_a_product(compile_model):
    nodes = """rows = Flatten<axis = 2>(x) lead = Shape<end = 2>(x)
               target = Concat<axis = 0>(lead, heads)
               split = Reshape(rows, target) y = MatMul(split, w)"""
    model = compile_model(
        graph("float[n, s, 6] x", nodes, {"heads": ints(2, -1), "w": random((3, 3))})
    )
    assert model.session.get_outputs()[0].shape == ["n", "s", 2, 3]
    model.check(x=random((2, 5, 6)))
    model.check(x=random((0, 5, 6)), expected=[random((0, 5, 2, 3))])
    with pytest.raises(Exception, match="a computed 0 in the target shape would copy"):
        model.run(x=random((2, 0, 6)))


def test_computed_zero_copies_a_size_when_a_reshape_splits_an_axis(compile_model):
    nodes = """rows = Flatten<axis = 2>(x) lead = Shape<end = 2>(x)
               target = Concat<axis = 0>(lead, rest)
               split = Reshape(rows, target) y = Relu(split)"""
    model = compile_model(graph("float[n, s, 6] x", nodes, {"rest": ints(-1)}))
    for shape in [(2, 5, 6), (2, 0, 6), (1, 1, 6)]:
        model.check(x=random(shape))


def test_int32_arithmetic_on_a_size_wraps_or_fails(compile_model):
    nodes = "size = Shape(x) n = Cast<to = 6>(size) product = Mul(n, {}) y = Cast<to = 7>(product)"
    x = random(50_000)
    hashed = graph("float[n] x", nodes.format("prime"), {"prime": np.int32(1_000_003)})
    compile_model(hashed).check(x=x)
    squared = compile_model(graph("float[n] x", nodes.format("n")))
    squared.check(x=x[:46_340])
    with pytest.raises(Exception, match=r"2500000000 .*too large to be computed in int32"):
        squared.run(x=x)


def test_pads_given_at_run_time(compile_model):
    modes = ("constant", "edge", "reflect", "wrap")
    nodes = "\n".join(f'y{mode} = Pad<mode = "{mode}">(x, pads)' for mode in modes)
    model = compile_model(graph("float[m, n] x, int64[4] pads", nodes))
    x = random((3, 4))
    for pads in [(0, 0, 0, 0), (1, 2, 2, 0), (0, 9, 7, 1), (-1, 2, 1, -2)]:
        low, high = np.array(pads[:2]), np.array(pads[2:])
        starts, ends = np.maximum(-low, 0), x.shape + np.minimum(high, 0)
        core = x[tuple(map(slice, starts, ends))]
        widths = np.maximum(np.stack([low, high], 1), 0)
        model.check(x=x, pads=ints(*pads), expected=[np.pad(core, widths, mode) for mode in modes])


def test_gather_reports_an_index_out_of_range(compile_model):
    model = compile_model(
        graph(
            "float[2, n] x, int32[k] many, int64 one",
            """y0 = Gather<axis = 1>(x, many)
               y1 = Gather<axis = -1>(x, one)""",
        )
    )
    good = {"x": random((2, 5)), "many": np.int32([4, -5, 0]), "one": np.array(-2)}
    for change in ({"many": np.int32([0, -6])}, {"one": np.array(-6)}):
        with pytest.raises(Exception, match="index -6 is out of range for an axis of size 5"):
            model.run(good | change)
    model.check(good)
    model.check(good, many=np.int32([]))


def test_sizes_computed_from_sizes(compile_model):
    weights = {"three": np.array(3), "minus": np.array(-2), "zero": np.array(0)}
    weights |= {"third": np.float32(3), "odd": np.float32(0.7), "table": np.arange(40)}
    model = compile_model(
        graph(
            "float[n] x",
            """n = Size(x)
               less = Sub(n, three)
               y0 = Div(less, three)
               y1 = Mod(less, minus)
               y2 = Range(n, zero, minus)
               real = Cast<to = 1>(n)
               ratio = Div(real, third)
               up = Ceil(ratio)
               y3 = Cast<to = 7>(up)
               inexact = Mul(real, odd)
               count = Cast<to = 7>(inexact)
               y4 = Range(zero, count, three)
               entry = Gather(table, three)
               y5 = Mul(entry, n)
               y6, y7 = Split<num_outputs = 2>(x)""",
            weights,
        )
    )
    for n in (2, 3, 4, 10, 17):
        model.check(x=random(n))


def test_windows_at_any_size(compile_model):
    weights = {"w": random((6, 2, 3, 2)), "d": random((8, 1, 2, 3), seed=1), "bias": random(6)}
    window = "kernel_shape = [3, 2], strides = [2, 3]"
    model = compile_model(
        graph(
            "float[n, 4, h, v] x",
            f"""y0 = Conv<group = 2, strides = [2, 1], dilations = [1, 2], pads = [1, 0, 2, 1]>(x, w, bias)
                y1 = Conv<group = 4, strides = [3, 2], auto_pad = "SAME_LOWER">(x, d)
                y2, y3 = MaxPool<{window}, pads = [1, 0, 1, 1], ceil_mode = 1>(x)
                y4 = AveragePool<{window}, pads = [1, 1, 0, 0], ceil_mode = 1>(x)
                y5 = AveragePool<{window}, pads = [1, 1, 0, 0], ceil_mode = 1, count_include_pad = 1>(x)
                y6 = LpPool<{window}, p = 3>(x)
                y7 = GlobalMaxPool(x)""",  # noqa: E501
            weights,
        )
    )
    for n, h, v in [(1, 3, 3), (2, 8, 7), (1, 17, 12)]:
        model.check(x=random((n, 4, h, v)))
    with pytest.raises(Exception, match="a window of size 3 does not fit axis 2"):
        model.run(x=random((1, 4, 0, 3)))


def test_normalisations_at_any_size(compile_model):
    weights = {"scale": random(6), "bias": random(6, seed=1), "variance": random(6) ** 2 + 1}
    model = compile_model(
        graph(
            "float[n, 6, h, v] x, float[v] gain",
            """y0 = BatchNormalization(x, scale, bias, bias, variance)
               y1 = InstanceNormalization(x, scale, bias)
               y2 = GroupNormalization<num_groups = 2>(x, scale, bias)
               y3, y4, y5 = LayerNormalization<axis = 2>(x, gain)
               y6 = RMSNormalization(x, gain)
               y7 = LpNormalization<axis = 1, p = 1>(x)
               y8 = LRN<size = 3, alpha = 0.5>(x)
               y9 = LogSoftmax<axis = 2>(x)
               ya = ArgMin<axis = 3, select_last_index = 1>(x)""",
            weights,
        )
    )
    for n, h, v in [(1, 2, 2), (3, 7, 17)]:
        model.check(x=random((n, 6, h, v)), gain=random(v))


def test_real_signal_may_lack_its_last_axis(compile_model):
    weights = {"step": np.array(3), "window": random(8)}
    model = compile_model(graph("float[n, t] x", "y = STFT(x, step, window)", weights))
    model.check(x=random((2, 21)))


def test_integer_arithmetic_never_traps(compile_model):
    model = compile_model(
        graph(
            "int32[n] p, int32[n] q",
            """y0 = Div(p, q)
               y1 = Mod(p, q)
               y2 = Pow(q, p)""",
        )
    )
    p, q = np.int32([-(2**31), 7, -7, 19, 65]), np.int32([-1, -2, 2, 3, -1])
    expected = [[-(2**31), -3, -3, 6, -65], [0, -1, 1, 1, 0], [1, -128, 0, 3**19, -1]]
    model.check(p=p, q=q, expected=np.int32(expected))
    with pytest.raises(Exception, match="divided by zero"):
        model.run(p=p, q=q * 0)


@pytest.mark.parametrize(("start", "end"), [(0, 1), (-1, 2**63 - 1)])
def test_squeezing_a_slice_of_one_says_nothing_of_the_whole_axis(compile_model, start, end):
    model = compile_model(f"""g (float[batch, seq, 5] x) => (y, hidden)
        <int64[1] start = {{{start}}}, int64[1] end = {{{end}}}, int64[1] axis = {{1}}> {{
        hidden = Relu(x)
        token = Slice(hidden, start, end, axis)
        row = Squeeze(token, axis)
        mean = ReduceMean<keepdims = 0>(x, axis)
        y = Add(row, mean)
    }}""")
    for seq in (1, 2, 60):
        model.check(x=random((3, seq, 5)))


def test_a_branch_on_a_size_capped_at_one(compile_model):
    model = compile_model("""g (float[n] x) => (y) <int64[1] one = {1}> {
        size = Shape(x)
        capped = Min(size, one)
        any = Equal(capped, one)
        y = If(any) <then_branch = a () => (t) { t = Concat<axis = 0>(x, x) },
                     else_branch = b () => (e) { e = Identity(x) }>
    }""")
    for n in SIZES:
        model.check(x=random(n))
