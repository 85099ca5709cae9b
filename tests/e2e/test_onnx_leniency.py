"""Files that ONNX Runtime runs although the specification is silent, retired them, or objects."""

import numpy as np
import onnx
import onnxruntime.datasets
import pytest
from onnx_text import graph, ints
from op_cases import between, bind, case, make_graph
from support import random

IMAGES = bind("n h w", (1, 4, 5), (2, 7, 17))
IMAGE = "float[n, 3, h, w] x"
MS = "com.microsoft"

RETIRED = {
    "affine": "Affine<alpha = 2.0, beta = -1.0>(x)",
    "crop_borders": "Crop<border = [1, 0, 2, 1]>(x)",
    "crop_to_size": "Crop<border = [1, 2, 0, 0], scale = [2, 3]>(x)",
    "image_scaler": "ImageScaler<scale = 0.5, bias = [-1.0, 0.0, 1.0]>(x)",
    "mean_variance": "MeanVarianceNormalization(x)",
    "mean_across": "MeanVarianceNormalization<across_channels = 1, normalize_variance = 0>(x)",
    "parametric_softplus": "ParametricSoftplus<alpha = 2.0, beta = 0.5>(x)",
    "scale": "Scale<scale = 3.0>(x)",
    "scaled_tanh": "ScaledTanh<alpha = 2.0, beta = 0.5>(x)",
}

CASES = [
    *(case(name, IMAGE, f"y = {node}", IMAGES, opset=7) for name, node in RETIRED.items()),
    case(
        "axis_squeezed_twice",
        "float[n, 1, h] x",
        "y = Squeeze(x, axes)",
        IMAGES,
        weights={"axes": ints(1, -2)},
    ),
    case("copy_from_a_device", IMAGE, "y = MemcpyToHost(x)", IMAGES),
    case(
        "condition_of_any_shape",
        "float[h, 2] x, bool[n, w] c",
        "y = Compress<axis = 0>(x, c)",
        IMAGES,
    ),
    *(
        case(
            f"rounding_of_{mode}_resize",
            IMAGE,
            f'y = Resize<mode = "{mode}", nearest_mode = "{rounding}">(x, , scales)',
            IMAGES,
            weights={"scales": np.float32([1, 1, 2, 0.5])},
        )
        for mode, rounding in [("nearest", ""), ("linear", "simple")]
    ),
    case(
        "scan_with_lengths",
        "int64[n] lengths, float[n, 3] first, float[n, h, 3] x",
        """last, y = Scan<num_scan_inputs = 1, directions = [1],
             body = step (float[3] s, float[3] r) => (float[3] u, float[3] v) {
               u = Add(s, r) v = Neg(u) }>(lengths, first, x)""",
        IMAGES,
        opset=8,
        lengths=between(1, "h"),
    ),
    case(
        "statistics_of_fused_norms",
        "float[n, h, 5] x, float[5] g",
        f"""a, rms = SimplifiedLayerNormalization(x, g)
            b, mean, deviation = {MS}.SkipLayerNormalization(x, a, g)
            y = Sum(rms, mean, deviation)""",
        IMAGES,
    ),
    case(
        "quantised_row_out_of_range",
        "int64[h] at",
        f"y = {MS}.GatherBlockQuantized<block_size = 16>(table, at, scales)",
        IMAGES,
        weights={"table": random((3, 8), "B"), "scales": random((3, 1))},
    ),
    case(
        "dynamic_slice",
        f"{IMAGE}, int64[1] start",
        "y = DynamicSlice(x, start, end, axis)",
        IMAGES,
        weights={"end": ints(-1), "axis": ints(3)},
        opset=9,
        start=between(0, 3),
    ),
    case(
        "scatter_positions_of_dynamic_length",
        "float[4, 5, m] x, int64[n, k] at, float[n, m] new",
        'y = ScatterND<reduction = "add">(x, at, new)',
        bind("n k m", (1, 2, 3), (7, 2, 17)),
        at=between(-4, 4),
    ),
    case(
        "gather_positions_of_dynamic_length",
        "float[4, 5, m] x, int64[n, k] at",
        "slices = GatherND(x, at) y = Relu(slices)",
        bind("n k m", (1, 1, 4), (7, 2, 17), (3, 3, 6)),
        at=between(-4, 4),
    ),
    case(
        "fourier_of_real_or_complex",
        "float[n, 6, parts] x",
        "y = DFT(x)",
        bind("n parts", (1, 1), (3, 2)),
    ),
    case(
        "transposed_kernel_of_dynamic_size",
        "float[n, 4, h, 5] x, float[4, 3, p, q] k, float[6] b",
        "y = ConvTranspose<group = 2, strides = [2, 3], dilations = [2, 1], pads = [1, 0, 0, 1],"
        "output_padding = [1, 0]>(x, k, b)",
        bind("n h p q", (1, 2, 1, 2), (2, 7, 3, 4)),
    ),
    *(
        case(
            f"{op}_of_dynamic_hidden_size",
            "float[s, 2, 3] x, float[1, g, 3] w, float[1, g, h] r",
            f"y, last = {op}<hidden_size = 5>(x, w, r)",
            bind("s g h", (1, 5 * gates, 5), (7, 5 * gates, 5)),
            atol=1e-4,
        )
        for op, gates in [("GRU", 3), ("LSTM", 4)]
    ),
]


@pytest.mark.parametrize("check", CASES)
def test_matches_reference(check, compile_model):
    check(compile_model)


def test_domain_need_not_be_imported(compile_model):
    model = make_graph("float[n] x", f"y = {MS}.Gelu(x)")
    del model.opset_import[1]
    compile_model(model).check(x=random(7))


@pytest.mark.parametrize("opset", [11, 19])
def test_pool_window_may_be_larger_than_its_input(opset, compile_model):
    window = "kernel_shape = [3, 4], strides = [3, 2]"
    nodes = f"""y1 = AveragePool<{window}>(x)
                y2 = AveragePool<{window}, count_include_pad = 1>(x)
                y3, y4 = MaxPool<{window}>(x)
                y5 = LpPool<{window}>(x)"""
    model = compile_model(graph("float[1, 2, h, w] x", nodes, opset=opset))
    for size in [(3, 8), (2, 8), (1, 3), (7, 3), (4, 2), (2, 1)]:
        model.check(x=random((1, 2, *size)))


def test_size_after_a_chain_of_pools_stays_short(compile_model):
    pools = (f"x{i + 1} = MaxPool<kernel_shape = [2], strides = [2]>(x{i})" for i in range(5))
    model = compile_model(make_graph("float[1, 2, w] x0", " ".join(pools)))
    assert model.session.get_outputs()[0].shape == [1, 2, "max(floordiv(w, 32), 1)"]
    for width in (1, 31, 32, 100):
        model.check(x0=random((1, 2, width)))


def test_classifier_may_have_more_coefficients_than_its_input_needs(compile_model):
    model = onnx.load(onnxruntime.datasets.get_example("logreg_iris.onnx"))
    del model.graph.output[1]  # It is a list of maps.
    model.graph.output.add(name=model.graph.node[0].output[1])
    compile_model(model).check(float_input=random((3, 2)))


def test_gemm_takes_a_vector_for_a_row(compile_model):
    """ONNX Runtime runs this wherever its shape inference does not know the rank."""
    x, w = random(4), random((4, 3))
    compile_model(graph("float[4] x", "y = Gemm(x, w)", {"w": w})).check(
        x=x, expected=[x[None] @ w]
    )


def test_static_pool_window_may_be_larger_than_its_input(compile_model):
    nodes = "y = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(x)"
    compile_model(graph("float[n, 2, 1, 5] x", nodes)).check(x=random((3, 2, 1, 5)))


def test_empty_operand_of_concat_may_have_any_other_sizes(compile_model):
    nodes = "y1 = Concat<axis = 0>(past, x) y2 = Concat<axis = 0>(x, none)"
    model = compile_model(graph("float[p, a] past, float[n, b] x", nodes, {"none": random((0, 9))}))
    for past in [(0, 0), (0, 1), (0, 40), (2, 3)]:
        model.check(past=random(past), x=random((4, 3), seed=1))
    with pytest.raises(Exception, match="the sizes of axis 1 differ: 2"):
        model.run(past=random((1, 2)), x=random((4, 3)))


def test_loop_may_start_from_an_empty_placeholder(compile_model):
    nodes = """y, last = Loop(trips, , nothing, x) <body = step (int64 i, bool c, float[] rows,
                   float[1, 3] h) => (bool more, float[] grown, float[1, 3] next) {
                 more = Identity(c) next = Tanh(h) grown = Concat<axis = 0>(rows, next) }>"""
    model = compile_model(graph("float[1, 3] x, int64 trips", nodes, {"nothing": random((0, 0))}))
    for trips in (0, 1, 3):
        model.check(x=random((1, 3)), trips=np.array(trips))


def test_loop_without_trips_may_index_an_empty_tensor(compile_model):
    """As Mask R-CNN pastes its masks when nothing is detected."""
    nodes = """trips = Shape<end = 1>(x)
               y = Loop(trips, , nothing) <body = step (int64 i, bool c, float[] rows)
                   => (bool more, float[] grown) {
                 more = Identity(c) at = Unsqueeze(i, zero) row = Gather(x, at)
                 grown = Concat<axis = 0>(rows, row) }>"""
    model = compile_model(
        graph("float[n, m] x", nodes, {"nothing": random((0, 0)), "zero": ints(0)})
    )
    for count in (0, 1, 3):
        model.check(x=random((count, 5)))


def test_dropout_in_training_mode_drops_and_scales(compile_model):
    nodes = "y, y_kept = Dropout<seed = 3>(x, ratio, trains)"
    model = compile_model(graph("float[n] x, float ratio, bool trains", nodes))
    x, ratio = random(20_000), np.array(0.25, "f")
    model.check(x=x, ratio=ratio, trains=np.array(False))
    y, kept = model.run(x=x, ratio=ratio, trains=np.array(True))
    assert kept.mean() == pytest.approx(0.75, abs=0.02)
    np.testing.assert_allclose(y, x * kept / 0.75, rtol=1e-6)
    with pytest.raises(Exception, match="the ratio must be at least 0 and less than 1"):
        model.run(x=x, ratio=np.array(1, "f"), trains=np.array(True))


def test_everything_unsupported_is_named_at_once(compile_error):
    nodes = f"""one = {MS}.nchwc.ReorderInput(x)
                two = {MS}.RotaryEmbedding<is_packed_batching = 1>(one, x, x, x)
                three = {MS}.GatedAdd(two, x, x, x)
                y = {MS}.BeamSearch(three)"""
    message = compile_error(make_graph("float[n] x", nodes))
    for words in [
        "ORT_ENABLE_EXTENDED",
        "RotaryEmbedding with is_packed_batching=1, in node 'two'",
        "GatedAdd with the input 'gate_weight', in node 'three'",
        "BeamSearch, in node 'y'",
    ]:
        assert words in message


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ("int32[2, 3] a, float[2, 3] b", "input 0 is int32, but must be a float"),
        ("float[2, 3] a, double[2, 3] b", "input 1 is float64, but must be float32"),
        ("float[2, 3] a, float[3] b", "input 1 has shape [3], but must have rank 2"),
    ],
)
def test_inputs_of_an_operator_without_a_schema_are_checked(inputs, words, compile_error):
    assert words in compile_error(make_graph(inputs, f"y = {MS}.CDist(a, b)"))
