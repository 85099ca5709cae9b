"""A fault of the compiler is reported as one, with its place and a reproducer."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from support import BIN, assert_close, parse_model, random, save_model, tensorc

from tensorc import CompileError, InferenceSession, InternalError

SABOTEUR = Path(__file__).parent / "callers" / "saboteur.h"
WEIGHTS = random((40, 24))
LAYER = """g (float[batch, 40] x) => (float[batch, 24] y) {
    [dense] h = MatMul(x, w)
    [activation] y = Relu(h)
}"""
TILING = "6linalg19BatchReduceMatmulOp6create"
AT_KERNEL = "internal error in the 'tile' stage, at nodes 'dense', 'activation'"


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("LLVM_DISABLE_SYMBOLIZATION", "1")


@pytest.fixture
def model(tmp_path):
    (tmp_path / "original").mkdir()
    path = tmp_path / "original" / "it's mine.onnx"
    onnx.save(parse_model(LAYER, {"w": WEIGHTS}), path, save_as_external_data=True)
    return path


@pytest.fixture
def sabotage(tmp_path, monkeypatch):
    """sabotage(function, body) replaces a function of MLIR in the compilers that start later."""

    def replace(function, body):
        listing = subprocess.check_output(["nm", "-Pp", BIN / "tensorc"], text=True).splitlines()
        wanted = re.compile(rf"(_start|_ZNK?(4mlir)?{function}\w*) [TtWU] ")
        found = (line.split() for line in listing if wanted.match(line))
        addresses = {name: int(rest[0], 16) if rest else 0 for name, _, *rest in found}
        start = addresses.pop("_start")
        assert addresses
        # The loader replaces a function of a shared MLIR, and REDIRECT one that is linked in.
        source = f'#include "{SABOTEUR}"\n'
        for name, address in addresses.items():
            source += f"int {name}(void) {{ {body}; }}\n"
            source += f"REDIRECT({name}, {address - start})\n" if address else ""
        command = ["clang", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "libfault.so"]
        subprocess.run(command, input=source, text=True, check=True)
        monkeypatch.setenv("LD_PRELOAD", str(tmp_path / "libfault.so"))

    return replace


def find_reproducer(messages):
    return shlex.split(re.search(r"`tensorc compile (.*)` reproduces", messages)[1])


@pytest.mark.parametrize(
    ("function", "body", "place"),
    [
        (
            "6linalg8MatmulOp6create",
            "abort()",
            "'import' stage, at node 'dense' (MatMul",
        ),
        (TILING, "abort()", AT_KERNEL),
        (TILING, "exit(1)", AT_KERNEL),
        ("4mlir6verifyE", "return 0", "internal error in the 'import' stage"),
        ("4mlir11PassManager3runE", "return 0", "internal error in the 'batch' stage"),
        ("4mlir23translateModuleToLLVMIR", "abort()", "internal error in code generation"),
    ],
    ids=["import", "crash", "exit", "verifier", "silent failure", "back end"],
)
def test_names_the_step_and_is_reproduced(model, sabotage, monkeypatch, function, body, place):
    sabotage(function, body)
    messages = tensorc("compile", model, "--dim", "batch=7", status=70).stderr
    assert place in messages
    shutil.rmtree(model.parent)
    reproducer = find_reproducer(messages)
    assert place.partition(", at")[0] in tensorc("compile", *reproducer, status=70).stderr
    monkeypatch.delenv("LD_PRELOAD")
    tensorc("compile", *reproducer, "-o", "libagain.so")
    x = random((7, 40))
    assert_close(InferenceSession("libagain.so").run(None, {"x": x}), [np.maximum(x @ WEIGHTS, 0)])


def test_an_error_of_a_pass_names_the_node_and_the_cause(model, tmp_path):
    text = tensorc("compile", model, "--stop-after", "tile", "-o", "-").stdout
    # No stage should leave a loop like this, and the last one notices.
    loop = r"(?s)(\n    scf.forall \(%\w+\)) in (\(%\w+\))(.*?\n    })"
    broken, count = re.subn(loop, r'\1 = (1) to \2 step (1)\3 loc("dense")', text)
    assert count
    (tmp_path / "broken.mlir").write_text(broken)
    messages = tensorc("compile", "broken.mlir", "--dump-dir", "dumps", status=70).stderr
    assert "internal error in the 'llvm' stage, at node 'dense'" in messages
    assert "note: expected a loop over one index from 0" in messages
    assert (tmp_path / "dumps" / "index.html").exists()
    tensorc("compile", *find_reproducer(messages), status=70)


def test_check_keeps_the_reproducer_and_goes_on(model, sabotage, tmp_path):
    save_model("g (float[2] x) => (float[2] y) { y = Neg(x) }", model.with_name("other"))
    sabotage(TILING, "abort()")
    tensorc("check", model.parent, "--json", "report.json", status=70)
    crashed, other = json.loads((tmp_path / "report.json").read_text())["cases"]
    assert (crashed["status"], other["status"]) == ("crash", "unverified")
    assert AT_KERNEL in crashed["message"]
    tensorc("compile", *find_reproducer(crashed["message"]), status=70)


def test_python_tells_it_from_a_refusal(model, sabotage):
    sabotage(TILING, "abort()")
    with pytest.raises(InternalError, match=AT_KERNEL) as caught:
        InferenceSession(model)
    tensorc("compile", *find_reproducer(str(caught.value)), status=70)
    with pytest.raises(CompileError, match="differs by example") as caught:
        InferenceSession(
            parse_model("g (float[n] x) => (int64[1, k] y) { y = NonZero(x) }"), vmap="all"
        )
    assert caught.type is CompileError
