"""Whatever bytes a model's names hold, they stay text in all that the compiler writes."""

import json
import subprocess
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
from support import BIN, make_model, random, tensorc

# It would end a comment, a string, a line or an element, leave a folder, and is not UTF-8.
NAME = "../*/ ??/\n#error \"'{0}%s</script><!--]]>&\x1b\uffffXX\\".encode().replace(
    b"XX", b"\xff\xc3"
)
X = random((2, 3))


@pytest.fixture
def model(tmp_path):
    """The input, its dimension, the weights, the node and the output are all named so."""
    stand_in = "@" * len(NAME)
    x, n, w, node, y = (stand_in + role for role in "xnwoy")
    nodes = [onnx.helper.make_node("MatMul", [x, w], [y], node)]
    proto = make_model(nodes, {x: (np.float32, [n, 3])}, weights={w: random((3, 40))})
    (tmp_path / "zoo").mkdir()
    path = tmp_path / "zoo" / "model.onnx"
    path.write_bytes(proto.SerializeToString().replace(stand_in.encode(), NAME))
    return path


def run(*arguments, status=0):
    return tensorc(*arguments, status=status, errors="surrogateescape").stdout


def test_header_and_mlir(model, tmp_path):
    run("compile", model, "-o", tmp_path / "libm.so", "--dump-dir", tmp_path)
    subprocess.run(
        ["clang", "-std=c99", "-Wall", "-Werror", "-fsyntax-only", tmp_path / "model.h"], check=True
    )
    subprocess.run([BIN / "tensorc-opt", tmp_path / "03-fuse.mlir", "-o", "/dev/null"], check=True)
    page = (tmp_path / "index.html").read_text()
    assert page.count("</script>") == 2 and "<!--" not in page
    run("compile", model, "--stop-after", "fuse", "-o", tmp_path / "fused.mlir")
    run("compile", tmp_path / "fused.mlir", "-o", tmp_path / "libagain.so")
    assert NAME + b"x\0" in (tmp_path / "libagain.so").read_bytes()


def test_json(model):
    bound = (NAME + b"n=1..9").decode(errors="surrogateescape")
    (port,) = json.loads(run("inspect", model, "--json", "--dim", bound))["inputs"]
    assert port["name"].startswith(NAME.partition(b"\xff")[0].decode())
    assert port["bounds"] == {port["shape"][0]: [1, 9]}


def test_file_names(model, tmp_path):
    np.save(tmp_path / "x.npy", X)
    run("run", model, "--input", tmp_path / "x.npy", "--output-dir", tmp_path / "out")
    (written,) = (tmp_path / "out").iterdir()
    assert np.load(written).shape == (2, 40)


def test_reports(model, tmp_path):
    np.save(model.with_name("input.npy"), X)
    np.save(model.with_name("output.npy"), random((2, 40)))
    run(
        "check",
        model,
        *(f"--{kind}={tmp_path / kind}" for kind in ("json", "junit", "html")),
        status=1,
    )
    assert "</script>" in json.loads((tmp_path / "json").read_text())["cases"][0]["message"]
    assert "</script>" in ElementTree.parse(tmp_path / "junit").find(".//failure").text
    assert "&lt;/script&gt;&lt;!--" in (tmp_path / "html").read_text()


def test_null_character_in_the_name_of_an_input_is_refused(compile_error):
    model = make_model([onnx.helper.make_node("Neg", ["a\0b"], ["y"])], {"a\0b": X})
    assert "null character" in compile_error(model)


@pytest.mark.parametrize(
    ("op", "flags"), [("Neg", ["--output", "absent\nline"]), ("Add", []), ("No\nSuchOp", [])]
)
def test_a_name_never_splits_a_message(compile_error, op, flags):
    node = onnx.helper.make_node(op, ["x\n  line", "z\nline"][: 1 + (op == "Add")], ["y\nline"])
    message = compile_error(make_model([node], {"x\n  line": X}), *flags)
    assert r"\x0aline" in message
    assert all(line.startswith(("error: ", "note: ")) for line in message.splitlines())


def test_a_name_never_splits_the_message_of_a_run(model, tmp_path):
    np.save(tmp_path / "x.npy", X.T)
    result = tensorc("run", model, "--input", tmp_path / "x.npy", status=1, errors="replace")
    assert result.stderr.count("\n") == 1
