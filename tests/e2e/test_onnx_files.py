"""How ONNX files are read, and what is said about those that are wrong."""

import numpy as np
import onnx
import pytest
from onnx_text import HEADER, graph
from support import parse_model, random

WEIGHTS = random((8, 16))


def dense_layer():
    return graph("float[n, 8] x", "h = MatMul(x, w) y = Relu(h)", {"w": WEIGHTS})


def check_dense_layer(model):
    x = random((3, 8))
    model.check(x=x, expected=[np.maximum(x @ WEIGHTS, 0)])


def save_with_external_data(folder, location, offset=0):
    model = dense_layer()
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], location, offset)
    model.graph.initializer[0].ClearField("raw_data")
    folder.mkdir(exist_ok=True)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.onnx"


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (None, "No such file"),
        (b"", "the file is empty"),
        (dense_layer().SerializeToString()[:300], "truncated"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Git LFS pointer"),
        (b"<!DOCTYPE html><html></html>", "web page"),
        (b"PK\x03\x04 data.pkl", "zip archive"),
    ],
    ids=["missing", "empty", "truncated", "pointer", "page", "checkpoint"],
)
def test_file_that_is_not_a_model(compile_error, tmp_path, contents, cause):
    path = tmp_path / "broken.onnx"
    if contents is not None:
        path.write_bytes(contents)
    message = compile_error(path)
    assert "broken.onnx" in message
    assert cause in message


@pytest.mark.parametrize(
    ("inputs", "nodes", "cause"),
    [
        ("float[n, 64] a, float[48, 2] b", "y = MatMul(a, b)", "dimensions differ: 64 and 48"),
        ("float[3] a, float[n, 4] b", "y = Add(a, b)", "cannot broadcast [3] with [n, 4]"),
        ("float[3] a, int64[3] b", "y = Add(a, b)", "one element type, but are float32 and int64"),
        ("int32[3] a", "y = Sqrt(a)", "input 'X' is int32, but must be one of"),
        ("float[3] a", "y = Add(a)", "it has 1 input, but takes 2"),
        ("float[3] a", "y = Add(a, b)", "nothing defines its input 'b'"),
        ("float[3] a", "y = Add(a, b) b = Neg(y)", "cycle"),
        ("float[3] a", "y = Softmax<axis = 1>(a)", "axis 1 is out of range"),
        ("float[3] a", "y = Softmax<axis = 0.5>(a)", "'axis' has type float"),
        ("float[3] a", "y = Relu<slope = 2>(a)", "'slope' is not supported"),
        ("float[3] a", "y = Concat(a, a)", "'axis' is missing"),
        ("float[3, 2] a", "y = Transpose<perm = [0, 0]>(a)", "not a permutation"),
        ("float[3] a", "y = Cast<to = 14>(a)", "complex64 is not supported"),
        (
            "float[1, 3, 9] a, float[4, 2, 3] w",
            "y = Conv(a, w)",
            "3 channels, but the weights take 2",
        ),
        ("float[1, 2, 9] a", "y = MaxPool<kernel_shape = [2], strides = [0]>(a)", "strides [0]"),
    ],
)
def test_faulty_node_is_named_with_its_cause(compile_error, inputs, nodes, cause):
    message = compile_error(graph(inputs, nodes))
    assert "refused.onnx: node 'y' (" in message
    assert cause in message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("g (float[] x) => (float[] y) { y = Neg(x) }", "no declared rank, and its uses"),
        ("g (float x) => (float y) { z = Neg(x) }", "no tensor 'y'"),
        ("g (float x) => (float y) { y = Neg(x) y = Abs(x) }", "'y' is defined twice"),
        ("g (float x) => (float y) <float[3] w = {1, 2}> { y = Add(x, w) }", "8 bytes of data"),
        (HEADER.replace("21", "99") + "g (float x) => (float y) { y = Neg(x) }", "opset 99"),
        (
            HEADER + 'g (float x) => (float y) { y = F(x) } <domain: ""> F (x) => (y) { y = F(x) }',
            "'F' calls itself",
        ),
    ],
)
def test_faulty_graph(compile_error, text, cause):
    assert cause in compile_error(text)


def test_all_unsupported_ops_are_listed_at_once(compile_error):
    nodes = """
        a = vendor.Blur(x)
        b = vendor.Blur(a)
        unused = Ignored(x)
        y = If(p) <then_branch = yes () => (float c) { c = Sharpen(b) },
                   else_branch = no () => (float d) { d = Gelu(b) }>"""
    message = compile_error(graph("float x, bool p", nodes, opset=13))
    assert "vendor.Blur, in node 'a' and 1 more" in message
    assert "Sharpen, in node 'c'" in message
    assert "Gelu (in opset 13)" in message
    assert "Ignored" not in message


def test_text_with_a_byte_order_mark_and_windows_line_ends(compile_model, compile_error, tmp_path):
    path = tmp_path / "model.onnxtxt"
    text = "# negates\n" + HEADER + "g (float[n] x) => (float[n] y) {\n y = Neg(x)\n}\n"
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    compile_model(path).check(x=np.float32([1, -2]), expected=[np.float32([-1, 2])])
    path.write_text(text.replace("Neg(x)", "Neg(x"))
    assert "line: 5" in compile_error(path)


def test_nodes_in_any_order_and_sparse_weights(compile_model):
    model = dense_layer()
    model.graph.node.reverse()
    order = np.arange(WEIGHTS.size)
    values, indices = map(onnx.numpy_helper.from_array, (WEIGHTS.ravel(), order), ("w", "i"))
    model.graph.ClearField("initializer")
    model.graph.sparse_initializer.append(
        onnx.helper.make_sparse_tensor(values, indices, WEIGHTS.shape)
    )
    check_dense_layer(compile_model(model))


def test_external_data_through_the_links_of_a_hub_cache(compile_model, tmp_path):
    blob = save_with_external_data(tmp_path / "blobs", "weights.bin", offset=3)
    (tmp_path / "blobs" / "9f").write_bytes(b"pad" + WEIGHTS.tobytes())
    snapshot = tmp_path / "snapshot"
    snapshot.mkdir()
    (snapshot / "model.onnx").symlink_to(blob)
    (snapshot / "weights.bin").symlink_to("../blobs/9f")
    check_dense_layer(compile_model(snapshot / "model.onnx"))


def test_external_data_must_be_whole_and_in_the_models_folder(compile_error, tmp_path):
    folder, outside = tmp_path / "model", tmp_path / "model2.bin"
    folder.mkdir()
    outside.write_bytes(WEIGHTS.tobytes())
    (folder / "short.bin").write_bytes(WEIGHTS.tobytes()[:-1])
    (folder / "link.bin").symlink_to(outside)
    for location, cause in [
        ("missing.bin", "No such file"),
        ("short.bin", "truncated: it has 511 bytes"),
        ("../model2.bin", "outside the model's folder"),
        (str(outside), "outside the model's folder"),
        ("link.bin", "outside the model's folder"),
    ]:
        message = compile_error(save_with_external_data(folder, location))
        assert f"tensor 'w': external data '{location}'" in message
        assert cause in message


def test_flags_change_inputs_and_outputs(compile_model, compile_error):
    model = parse_model("""g (float[] x, float[m] z) => (float[] y) {
        h = Neg(x)
        y = vendor.Blur(h, z)
    }""")
    cut = compile_model(model, "--output", "h", "--shape", "x=rows,2", "--dim", "rows=1..4")
    cut.check(x=random((4, 2)), expected=[-random((4, 2))])
    with pytest.raises(Exception, match="rows"):
        cut.run(x=random((5, 2)))
    assert "named dimensions are 'n'" in compile_error(dense_layer(), "--dim", "batch=1")
    assert "inputs are 'x'" in compile_error(dense_layer(), "--shape", "image=1,8")
    assert "no tensor 'logits'" in compile_error(dense_layer(), "--output", "logits")


def test_a_length_of_over_ten_bytes_is_refused(compile_error, tmp_path):
    model = parse_model("g (float[2] x) => (float[2] y) { y = Neg(x) }")
    path = tmp_path / "overlong.onnx"
    path.write_bytes(model.SerializeToString() + b"\x3a" + b"\x80" * 20 + b"\0")
    assert "truncated or corrupt" in compile_error(path)
