"""`tensorc compile`: its outputs, its stages as text, and how it fails."""

import os
import re
import subprocess

import numpy as np
import pytest
from support import BIN, assert_close, parse_model, random, save_model, tensorc

from tensorc import InferenceSession

STAGES = ["import", "batch", "raise", "fuse", "tile", "bufferize", "llvm"]
WEIGHTS = random((40, 24), seed=1)
LAYER = """
layer (float[batch, 40] x) => (float[batch, 24] y) {
    [dense] h = MatMul(x, w)
    [activation] y = Relu(h)
}"""


@pytest.fixture
def model(tmp_path):
    return save_model(parse_model(LAYER, {"w": WEIGHTS}), tmp_path / "layer")


def assert_computes_layer(library, name="x"):
    x = random((7, 40))
    actual = InferenceSession(str(library)).run(None, {name: x})
    assert_close(actual, [np.maximum(x @ WEIGHTS, 0)])


def test_default_output_is_named_after_the_model(model, tmp_path):
    folder = tmp_path / "work"
    folder.mkdir()
    result = tensorc("compile", model, cwd=folder)
    assert (result.stdout, result.stderr) == ("", "")
    assert sorted(os.listdir(folder)) == ["layer.h", "liblayer.so"]
    assert_computes_layer(folder / "liblayer.so")


def test_paths_may_have_spaces_accents_and_upper_case_endings(model, tmp_path):
    renamed = model.rename(tmp_path / "mon modèle.ONNX")
    library = tmp_path / "new%20folder" / "déjà vu.SO"
    tensorc("compile", renamed, "-o", library, "--dump-dir", library.parent)
    assert_computes_layer(library)


@pytest.mark.parametrize(
    ("line_end", "encoding"), [("\r\n", "utf-8-sig"), ("\r", "utf-8"), ("\r\n", "utf-16")]
)
def test_onnx_text_as_editors_save_it(tmp_path, line_end, encoding):
    lines = ['<ir_version: 10, opset_import: ["" : 21]>', "# A comment.", "g (float[2] x)"]
    lines.append("=> (float[2] y) { y = Exp(x) }")
    (tmp_path / "m.ONNXTXT").write_bytes(line_end.join(lines).encode(encoding))
    result = tensorc("compile", tmp_path / "m.ONNXTXT", "--stop-after", "import", "-o", "-")
    assert "node 'y' (Exp, opset 21)" in result.stdout


@pytest.mark.parametrize(
    ("name", "sign"),
    [("m.a", b"!<arch>"), ("m.o", b"\x7fELF"), ("m.ll", b"define "), ("m.mlir", b"llvm.func")],
)
def test_kind_follows_the_ending(model, tmp_path, name, sign):
    tensorc("compile", model, "-o", tmp_path / name)
    assert sign in (tmp_path / name).read_bytes()


@pytest.mark.parametrize("stage", STAGES)
def test_resumes_from_the_text_of_any_stage(model, tmp_path, stage):
    text = tensorc("compile", model, "--stop-after", stage, "-o", "-").stdout
    assert f'tensorc.stage = "{stage}"' in text
    (tmp_path / "stopped.mlir").write_text(text)
    tensorc("compile", tmp_path / "stopped.mlir", "-o", tmp_path / "libresumed.so")
    assert_computes_layer(tmp_path / "libresumed.so")


def test_resumed_text_keeps_its_target_and_cannot_go_back(model, tmp_path):
    text = tmp_path / "tiled.mlir"
    flags = ["--target", "aarch64-linux-gnu", "--strict-math"]
    tensorc("compile", model, "--stop-after", "tile", "-o", text, *flags)
    resumed = tensorc("compile", text, "--emit", "mlir", "-o", "-").stdout
    assert "aarch64" in resumed and "strict_math" in resumed
    refusal = tensorc("compile", text, "--stop-after", "fuse", "-o", "-", status=1)
    assert "already past the 'fuse' stage" in refusal.stderr


def test_mlir_functions_are_inlined_and_ports_get_names(tmp_path):
    (tmp_path / "twice.mlir").write_text("""
        func.func private @double(%x: tensor<3xf32>) -> tensor<3xf32> {
          %e = tensor.empty() : tensor<3xf32>
          %y = linalg.add ins(%x, %x : tensor<3xf32>, tensor<3xf32>) outs(%e : tensor<3xf32>)
              -> tensor<3xf32>
          return %y : tensor<3xf32>
        }
        func.func @entry(%x: tensor<3xf32>) -> tensor<3xf32> {
          %y = call @double(%x) : (tensor<3xf32>) -> tensor<3xf32>
          %z = call @double(%y) : (tensor<3xf32>) -> tensor<3xf32>
          return %z : tensor<3xf32>
        }""")
    tensorc("compile", tmp_path / "twice.mlir", "-o", tmp_path / "libtwice.so")
    x = random(3)
    session = InferenceSession(str(tmp_path / "libtwice.so"))
    assert_close(session.run(["output0"], {"input0": x}), [4 * x])


def test_mlir_errors_name_the_line(tmp_path):
    (tmp_path / "bad.mlir").write_text("func.func @f() {\n  no.such_op\n}")
    assert "bad.mlir:2:3: " in tensorc("compile", "bad.mlir", cwd=tmp_path, status=1).stderr


def test_dumps_are_small_named_and_valid(model, tmp_path):
    dumps = tmp_path / "dumps"
    tensorc("compile", model, "-o", tmp_path / "libm.so", "--dump-dir", dumps, "--dump-passes")
    files = sorted(dumps.glob("*.mlir"))
    stages = [file for file in files if len(file.suffixes) == 1]
    assert [file.name for file in stages] == [f"{n:02}-{s}.mlir" for n, s in enumerate(STAGES)]
    assert len(list(dumps.glob("*-fuse.*.generalize.mlir"))) == 1

    imported = stages[0].read_text()
    assert "// node 'dense' (MatMul, opset 23)" in imported
    assert re.search(r"linalg.matmul .* // \[batch, 24\]", imported)
    assert WEIGHTS.tobytes()[:32].hex().upper() not in imported
    everything = "// -----\n".join(file.read_text() for file in files)
    command = [BIN / "tensorc-opt", "--split-input-file", "-o", os.devnull]
    subprocess.run(command, input=everything, text=True, check=True)

    refusal = tensorc("compile", stages[0], "-o", tmp_path / "libd.so", status=1).stderr
    assert "data is not in the file" in refusal and "--stop-after" in refusal


def test_opt_runs_each_stage_by_name(model, tmp_path):
    text = tensorc("compile", model, "--stop-after", "import", "-o", "-").stdout
    command = [BIN / "tensorc-opt", *(f"--tensorc-stage-{stage}" for stage in STAGES[1:])]
    lowered = subprocess.run(command, input=text, text=True, capture_output=True, check=True)
    assert "llvm.func @tensorc_model_run" in lowered.stdout


def test_remarks_name_the_nodes(model, tmp_path):
    remarks = tensorc("compile", model, "-o", tmp_path / "libm.so", "--remarks").stderr
    assert re.search(r"^remark: .*layer.onnx: .*'dense'.*batch-reduce GEMM", remarks, re.M)


def test_failure_leaves_the_old_output(model, tmp_path):
    library = tmp_path / "libm.so"
    library.write_text("old")
    model.write_bytes(model.read_bytes()[:100])
    message = tensorc("compile", model, "-o", library, status=1).stderr
    assert message.startswith(f"error: {model}: ")
    assert library.read_text() == "old"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--dim", "batch"], "NAME=SIZE"),
        (["--dim", "batch=9..2"], "lower bound is above"),
        (["--shape", "x=1x40"], "commas part the axes"),
        (["--stop-after", "parse"], "import"),
        (["--stop-after", "fuse", "-o", "libm.so"], "writes MLIR"),
        (["--vmap-out", "y=1"], "must follow"),
        (["--dump-passes"], "--dump-dir"),
        (["-o", "-"], "--emit"),
        (["--fast"], "--fast"),
    ],
)
def test_wrong_usage_has_status_2(model, tmp_path, arguments, cause):
    assert cause in tensorc("compile", model, *arguments, cwd=tmp_path, status=2).stderr


def test_unwritable_output_is_an_error(model):
    arguments = ["compile", model, "--stop-after", "import", "-o", "/dev/full"]
    assert "cannot write '/dev/full'" in tensorc(*arguments, status=1).stderr
