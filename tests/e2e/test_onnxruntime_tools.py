"""What ONNX Runtime's optimisers and quantisers make of small models."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnxruntime import quantization
from onnxruntime.quantization.matmul_bnb4_quantizer import MatMulBnb4Quantizer
from op_cases import make_graph
from support import EXPORTS, random, save_model

LEVELS = onnxruntime.GraphOptimizationLevel


def list_ops(path):
    return {node.op_type for node in onnx.load(path).graph.node}


def optimize(source, target, level):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = level
    options.optimized_model_filepath = str(target)
    options.log_severity_level = 4
    onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
    return target


def quantize_dynamically(model, folder, **options):
    target = folder / "quantized.onnx"
    options["extra_options"] = {"DefaultTensorType": onnx.TensorProto.FLOAT}
    quantization.quantize_dynamic(save_model(model, folder / "float"), target, **options)
    return target


@pytest.mark.parametrize(
    ("name", "fused"), [("mobilenet_v3_script", "FusedConv"), ("bert_opset14_script", "BiasGelu")]
)
def test_model_saved_at_the_extended_level(name, fused, compile_model, tmp_path):
    path = optimize(
        EXPORTS / name / "model.onnx", tmp_path / "saved.onnx", LEVELS.ORT_ENABLE_EXTENDED
    )
    assert fused in list_ops(path)
    model = compile_model(path)
    for data in (EXPORTS / name).glob("test_data_set_*"):
        tensors = map(onnx.load_tensor, data.glob("input_*.pb"))
        model.check({x.name: onnx.numpy_helper.to_array(x) for x in tensors}, atol=1e-4)


def test_saving_spells_out_the_default_of_every_attribute(compile_model, tmp_path):
    body = """mixed, state = com.microsoft.CausalConvWithState(x, w)
              twice = Identity(mixed)
              y, next = com.microsoft.LinearAttention<q_num_heads=2, kv_num_heads=2,
                  update_rule="linear">(twice, x, x)"""
    original = save_model(
        make_graph("float[1, 3, 8] x", body, {"w": random((3, 1, 2))}), tmp_path / "a"
    )
    path = optimize(original, tmp_path / "saved.onnx", LEVELS.ORT_ENABLE_EXTENDED)
    assert len(onnx.load(path).graph.node[0].attribute) > 5
    compile_model(path).check(x=random((1, 3, 8)))


@pytest.mark.parametrize("per_channel", [False, True])
def test_dynamically_quantised_lstm(per_channel, compile_model, tmp_path):
    weights = {"w": random((2, 20, 6)) / 2, "r": random((2, 20, 5)) / 2, "b": random((2, 40))}
    body = 'y, h, c = LSTM<hidden_size=5, direction="bidirectional">(x, w, r, b)'
    original = make_graph("float[s, n, 6] x", body, weights, opset=17)
    # With all 8 bits, ONNX Runtime's sums saturate on CPUs without VNNI.
    path = quantize_dynamically(original, tmp_path, per_channel=per_channel, reduce_range=True)
    assert list_ops(path) == {"DynamicQuantizeLSTM"}
    model = compile_model(path)
    for shape in [(1, 1, 6), (7, 1, 6), (4, 3, 6)]:
        model.check(x=random(shape))


def test_quantised_embedding(compile_model, tmp_path):
    weights = {name: random((20, 32), seed=seed) for seed, name in enumerate(["w", "p", "t"])}
    weights |= {"g": random(32), "b": random(32, seed=1)}
    body = "y, lengths = com.microsoft.EmbedLayerNormalization(ids, ids, w, p, t, g, b, mask)"
    original = make_graph("int32[n, s] ids, int32[n, s] mask", body, weights, opset=17)
    path = quantize_dynamically(original, tmp_path)
    assert "QEmbedLayerNormalization" in list_ops(path)
    model = compile_model(path)
    for shape in [(1, 1), (3, 17)]:
        model.check(ids=abs(random(shape, "i")), mask=np.ones(shape, "i"))


@pytest.mark.parametrize(
    ("codes", "depth"), [(MatMulBnb4Quantizer.FP4, 37), (MatMulBnb4Quantizer.NF4, 48)]
)
def test_weights_in_the_formats_of_bitsandbytes(codes, depth, compile_model):
    original = make_graph(f"float[n, s, {depth}] x", "y = MatMul(x, w)", {"w": random((depth, 19))})
    quantizer = MatMulBnb4Quantizer(original, codes, block_size=16)
    quantizer.process()
    assert quantizer.model.model.graph.node[0].op_type == "MatMulBnb4"
    model = compile_model(quantizer.model.model)
    for shape in [(1, 1, depth), (3, 7, depth)]:
        model.check(x=random(shape))
