"""`tensorc check`: finding cases, isolating them, judging them, and reporting."""

import io
import json
import os
import shutil
import signal
import subprocess
import tarfile
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
from support import BIN, ROOT, parse_model, random, reference_session, save_model, tensorc

from models.layout import DataSet, write_data_sets

X = random((2, 3))
NEGATE = "g (float[n, 3] x) => (float[n, 3] y) { y = Neg(x) }"
SUBTRACT = "g (float[n, 3] a, float[n, 3] b) => (float[n, 3] y) { y = Sub(a, b) }"
UNSUPPORTED = "g (float[n, 3] x) => (float[n, 3] y) { y = my.Warp(x) }"
ENDLESS = """g (float[2, 3] x) => (float[2, 3] y) {
    go = Constant<value = bool {1}>()
    y = Loop("", go, x) <body = b (int64 i, bool c, float[2, 3] v) => (bool more, float[2, 3] w) {
        w = Sin(v)
        top = ReduceMax<keepdims = 0>(w)
        two = Constant<value = float {2}>()
        more = Less(top, two)
    }>
}"""


def write_case(folder, model=NEGATE, expected=-X):
    folder.mkdir(parents=True, exist_ok=True)
    save_model(model, folder / "model")
    if expected is not None:
        write_data_sets(folder, [DataSet({"x": X}, {"y": expected})])
    return folder


def with_element(value):
    changed = -X
    changed[1, 2] = value
    return changed


def check(*arguments, status=0, **options):
    """The report's cases by name."""
    result = tensorc("check", *arguments, "--json", "-", status=status, **options)
    return {case["name"]: case for case in json.loads(result.stdout)["cases"]}


def column(cases, key):
    return {name: case[key] for name, case in cases.items()}


@pytest.fixture
def zoo(tmp_path):
    return tmp_path / "zoo"


def test_each_kind_of_case_gets_its_row_in_every_report(zoo, tmp_path):
    write_case(zoo / "good")
    write_case(zoo / "wrong <&>", expected=with_element(5))
    (write_case(zoo / "corrupt") / "model.onnx").write_bytes(b"\x08\x07\x3a\xff")
    write_case(zoo / "odd", UNSUPPORTED)
    write_case(zoo / "endless", ENDLESS)
    write_case(zoo / "bare", expected=None)
    (write_case(zoo / "orphan") / "model.onnx").unlink()
    (tmp_path / "limits.txt").write_text("endless --timeout 3")
    reports = [f"--{kind}={tmp_path / kind}" for kind in ("json", "junit", "html")]
    flags = ["--jobs", "2", "--expect", tmp_path / "limits.txt", *reports]
    table = tensorc("check", zoo, *flags, status=1).stdout

    report = json.loads((tmp_path / "json").read_text())
    assert (report["format_version"], report["success"]) == (1, False)
    cases = {case["name"]: case for case in report["cases"]}
    statuses = {
        "bare": "unverified",
        "corrupt": "error",
        "endless": "timeout",
        "good": "pass",
        "odd": "unsupported",
        "orphan": "error",
        "wrong <&>": "mismatch",
    }
    assert list(column(cases, "status").items()) == list(statuses.items())
    assert all(f"{status:13}{name}" in table for name, status in statuses.items())
    assert "Warp" in cases["odd"]["message"]
    assert cases["good"]["compile_seconds"] > 0 and cases["good"]["run_seconds"] > 0
    worst = cases["wrong <&>"]["worst"]
    assert (worst["data_set"], worst["output"], worst["index"]) == ("test_data_set_0", "y", [1, 2])
    assert worst["error"] == pytest.approx(5 + X[1, 2])

    suite = ElementTree.parse(tmp_path / "junit").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == list("7141")
    assert suite.find("testcase[failure]").get("name") == "wrong <&>"
    page = (tmp_path / "html").read_text()
    assert "wrong &lt;&amp;&gt;" in page and "y[1, 2] in test_data_set_0" in page


def start_endless_check(zoo, tmp_path):
    """The running command, and the process of its first case, once that has compiled."""
    write_case(zoo / "endless", ENDLESS)
    write_case(zoo / "good")
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    environment = os.environ | {"TMPDIR": str(scratch), "LLVM_DISABLE_SYMBOLIZATION": "1"}
    command = [BIN / "tensorc", "check", zoo, "--json", tmp_path / "report.json"]
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    while not any("running" in file.read_text() for file in scratch.glob("*/result.json")):
        assert process.poll() is None
        time.sleep(0.02)
    return process, int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())


def test_crash_is_one_row(zoo, tmp_path):
    process, child = start_endless_check(zoo, tmp_path)
    os.kill(child, signal.SIGABRT)
    assert process.wait(timeout=120) == 1
    crashed, good = json.loads((tmp_path / "report.json").read_text())["cases"]
    assert (crashed["status"], good["status"]) == ("crash", "pass")
    assert crashed["message"] == "Aborted while running test_data_set_0"


def test_termination_leaves_no_process_and_no_file(zoo, tmp_path):
    process, child = start_endless_check(zoo, tmp_path)
    process.terminate()
    assert process.wait(timeout=120) != 0
    assert not Path(f"/proc/{child}").exists()
    assert not list((tmp_path / "scratch").iterdir())


def test_comparison(zoo):
    write_case(zoo / "nan", expected=with_element(np.nan))
    write_case(zoo / "infinity", expected=with_element(np.inf))
    write_case(zoo / "shape", expected=-X.reshape(3, 2))
    write_case(zoo / "type", expected=-X.astype(np.float64))
    special = np.array([[np.nan, np.inf, -np.inf]], np.float32)
    write_data_sets(write_case(zoo / "special"), [DataSet({"x": special}, {"y": -special})])
    large = np.array([2**62])
    integers = write_case(zoo / "integer", "g (int64[1] x) => (int64[1] y) { y = Neg(x) }")
    write_data_sets(integers, [DataSet({"x": large}, {"y": 1 - large})])
    cases = check(zoo, "--rtol", "10", "--atol", "10", status=1)
    assert cases.pop("special")["status"] == "pass"
    assert set(column(cases, "status").values()) == {"mismatch"}
    assert "is float32[2, 3], but float64[2, 3] is expected" in cases["type"]["message"]


def test_cosine_judges_an_output_as_a_whole(zoo):
    write_case(zoo / "scaled", expected=-1.1 * X)
    write_case(zoo / "turned", expected=with_element(9))
    write_case(zoo / "nan", expected=with_element(np.nan))
    cases = check(zoo, "--cosine", "0.99", status=1)
    assert column(cases, "status") == {"scaled": "pass", "turned": "mismatch", "nan": "mismatch"}
    assert "under 0.990000" in cases["turned"]["message"]


def test_data_layouts(zoo):
    a, b = X, random((2, 3), seed=1)

    def folder(name):
        data = write_case(zoo / name, SUBTRACT, expected=None) / "test_data_set_0"
        data.mkdir()
        return data

    data = folder("numbered")
    for name, array in {"input_0": a, "input_1": b, "output_0": a - b}.items():
        np.save(data / name, array)
    data = folder("named")
    for name, array in {"a": a, "b": b, "y": a - b}.items():
        np.save(data / name, array)
    data = folder("pair")
    np.savez(data / "inputs", b=b, a=a)
    np.savez(data / "outputs", a - b)
    np.savez(folder("single") / "data", a=a, b=b, y=a - b)
    stacked = write_case(zoo / "stacked", SUBTRACT, expected=None)
    np.savez(stacked / "test_data_0", inputs=[a, b], outputs=[a - b])
    loose = write_case(zoo / "loose", SUBTRACT, expected=None)
    np.savez(loose / "input", a=a, b=b)
    np.save(loose / "output", a - b)
    write_data_sets(folder("swapped").parent, [DataSet({"b": b, "a": a}, {"y": a - b})])
    write_data_sets(folder("stale").parent, [DataSet({"p": a, "a": b}, {"q": a - b})])
    write_data_sets(folder("no outputs").parent, [DataSet({"a": a, "b": b}, {})])
    write_data_sets(folder("short").parent, [DataSet({"a": a}, {"y": a})])
    (zoo / "loop").symlink_to(zoo)

    cases = check(zoo, "--jobs", "2", status=1)
    assert cases.pop("no outputs")["status"] == "unverified"
    assert "no value for the input 'b'" in cases.pop("short")["message"]
    assert list(column(cases, "status").values()) == ["pass"] * 8


def test_archives(zoo, tmp_path):
    good = write_case(tmp_path / "net")
    (good / "._model.onnx").write_bytes(b"\0\5\26\7")
    zoo.mkdir()
    with tarfile.open(zoo / "one.tar.gz", "w:gz") as archive:
        archive.add(good, "modèle")
    with tarfile.open(zoo / "two.TGZ", "w:gz") as archive:
        archive.add(good, "a")
        archive.add(write_case(tmp_path / "bad", expected=X), "b")
    with tarfile.open(zoo / "escape.tar.gz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("../../escaped"), io.BytesIO())
    with tarfile.open(zoo / "link.tar.gz", "w:gz") as archive:
        link = tarfile.TarInfo("model.onnx")
        link.type, link.linkname = tarfile.SYMTYPE, str(good / "model.onnx")
        archive.addfile(link)
    (zoo / "cut.tar.gz").write_bytes((zoo / "one.tar.gz").read_bytes()[:150])
    (zoo / "pointer.tar.gz").write_text("version https://git-lfs.github.com/spec/v1\n")

    cases = check(zoo, status=1, env=os.environ | {"TMPDIR": str(tmp_path)})
    messages = column(cases, "message")
    assert [cases[name]["status"] for name in ("one.tar.gz", "two.TGZ/a", "two.TGZ/b")] == [
        "pass",
        "pass",
        "mismatch",
    ]
    assert "outside the archive" in messages["escape.tar.gz"]
    assert not (tmp_path / "escaped").exists()
    assert "holds no model" in messages["link.tar.gz"]
    assert "damaged" in messages["cut.tar.gz"]
    assert "Git LFS" in messages["pointer.tar.gz"]


def test_finding_nothing_is_a_failure(tmp_path):
    (tmp_path / "junit.xml").write_text("<testsuites/>")
    assert "no case was found" in tensorc("check", tmp_path, status=1).stderr
    assert "No such file" in tensorc("check", tmp_path / "absent", status=1).stderr


def test_shards_cover_each_case_once(zoo):
    for name in "abc":
        write_case(zoo / name, UNSUPPORTED)
    shards = [list(check(zoo, "--shard", f"{index}/2", status=1)) for index in (1, 2)]
    assert shards == [["a", "c"], ["b"]]
    assert "from 1 to N" in tensorc("check", zoo, "--shard", "0/2", status=2).stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_manifest(zoo, tmp_path, encoding):
    write_case(zoo / "fp16" / "near", expected=-X * 1.01)
    write_case(zoo / "my model", UNSUPPORTED)
    write_case(zoo / "listed", UNSUPPORTED)
    write_case(zoo / "endless", ENDLESS)
    write_case(zoo / "fixed", NEGATE.replace("[n, 3]", "[1, 3]"))
    lines = [
        "# Saved on Windows.",
        "fp16/*\t--rtol 0.02  # A comment.",
        '"my model" --xfail=unsupported --reason "needs Warp"',
        "listed",
        "endless --skip",
        "fixed --shape x=n,3",
    ]
    (tmp_path / "zoo.txt").write_bytes("\r\n".join(lines).encode(encoding))
    cases = check(zoo, "--expect", tmp_path / "zoo.txt")
    assert column(cases, "status") == {
        "endless": "skipped",
        "fixed": "pass",
        "fp16/near": "pass",
        "listed": "unsupported",
        "my model": "unsupported",
    }
    assert cases["my model"]["note"] == "expected failure: needs Warp"


def test_manifest_is_held_to_its_word(zoo, tmp_path):
    write_case(zoo / "good")
    write_case(zoo / "odd", UNSUPPORTED)
    manifest = tmp_path / "zoo.txt"
    manifest.write_text("good --xfail\nodd --xfail=timeout\ngone --skip")
    result = tensorc("check", zoo, "--expect", manifest, status=1)
    assert "unexpected pass" in result.stdout and "expects 'timeout'" in result.stdout
    assert "zoo.txt:3: 'gone' matches no case" in result.stderr
    for line in ("a --rtol 0,1", "a --xfail=soon", 'a --reason "open', "my model", "a --nope"):
        manifest.write_text(f"\n{line}")
        assert "zoo.txt:2: " in tensorc("check", zoo, "--expect", manifest, status=1).stderr


def test_baseline(zoo, tmp_path):
    for name in ("breaks", "loses data"):
        write_case(zoo / name)
    for name in ("known", "mends"):
        write_case(zoo / name, UNSUPPORTED)
    baseline = tmp_path / "baseline.json"
    tensorc("check", zoo, "--json", baseline, status=1)
    assert "2 known failure" in tensorc("check", zoo, "--baseline", baseline).stdout

    write_case(zoo / "breaks", expected=X)
    shutil.rmtree(zoo / "loses data" / "test_data_set_0")
    write_case(zoo / "mends")
    write_case(zoo / "new", UNSUPPORTED)
    assert column(check(zoo, "--baseline", baseline, status=1), "verdict") == {
        "breaks": "regression",
        "known": "known failure",
        "loses data": "regression",
        "mends": "fixed",
        "new": "failed",
    }
    baseline.write_text('{"format_version": 2}')
    assert "version 2" in tensorc("check", zoo, "--baseline", baseline, status=1).stderr


def test_slowdown_against_a_baseline(zoo, tmp_path):
    product = "g (float[512, 512] x) => (float[512, 512] y) { y = MatMul(x, x) }"
    write_case(zoo / "large", product, expected=None)
    instant = {"name": "large", "status": "unverified", "run_seconds": 0}
    (tmp_path / "baseline").write_text(json.dumps({"format_version": 1, "cases": [instant]}))
    cases = check(zoo, "--baseline", tmp_path / "baseline", "--max-slowdown", "2", status=1)
    assert cases["large"]["verdict"] == "regression"


CHAIN = """g (float[n, 3] x) => (float[n, 3] y) {
    [first] a = MatMul(x, w)
    [second] b = Abs(a)
    [side] s = Sigmoid(x)
    [third] c = Tanh(b)
    [fourth] d = Add(c, s)
    [fifth] e = MatMul(d, w)
    [sixth] y = Neg(e)
}"""
# Makes ONNX Runtime compute Sinh wherever a model says Tanh.
PLANTED_FAULT = """
import onnxruntime

def plant(path, *arguments, create=onnxruntime.InferenceSession, **options):
    model = open(path, "rb").read().replace(b"Tanh", b"Sinh")
    return create(model, *arguments, **options)

onnxruntime.InferenceSession = plant
"""


def test_bisect_finds_a_fault_planted_in_the_reference(zoo, tmp_path):
    weights = {"w": random((3, 3), seed=3)}
    faulty = save_model(parse_model(CHAIN.replace("Tanh", "Sinh"), weights), tmp_path / "faulty")
    (expected,) = reference_session(faulty).run(None, {"x": X})
    write_case(zoo / "chain", parse_model(CHAIN, weights), expected)

    (honest,) = check(zoo, "--bisect", cwd=tmp_path, status=1).values()
    assert "agrees with ONNX Runtime" in honest["bisect"]["message"]

    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text(PLANTED_FAULT)
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    (case,) = check(zoo, "--bisect", cwd=tmp_path, env=environment, status=1).values()
    assert (case["bisect"]["node"], case["bisect"]["op"]) == ("third", "Tanh")
    reproducer = tmp_path / case["bisect"]["reproducer"]
    assert [node.name for node in onnx.load(reproducer / "model.onnx").graph.node] == ["third"]
    assert check(reproducer, status=1)["chain"]["status"] == "mismatch"


# Makes OpenVINO compute Sinh wherever a model says Tanh.
PLANTED_OPENVINO_FAULT = """
import sys

if sys.orig_argv[1].endswith("find_node.py"):
    from openvino_support import op, openvino

    def plant(core, model, *arguments, create=openvino.Core.compile_model):
        for layer in model.get_ordered_ops():
            if layer.get_type_name() == "Tanh":
                openvino.utils.replace_node(layer, op.sinh(layer.input_value(0)))
        return create(core, model, *arguments)

    openvino.Core.compile_model = plant
"""


def test_bisect_takes_openvino_ir(zoo, tmp_path):
    from openvino_support import constant, op, parameter, save

    x, z = parameter("x", [-1, 3]), parameter("z", [-1, 3])
    weights = op.convert(constant(random((3, 3)), np.float16), np.float32)
    product = op.matmul(op.subtract(z, x), weights, False, False)
    third = op.tanh(op.reshape(product, op.shape_of(x), False), name="third")
    write_data_sets(zoo / "ir", [DataSet({"x": X, "z": 2 * X}, {"y": X})])
    y = op.add(third, x)
    y.output(0).set_names({"y"})
    save(zoo / "ir" / "model.xml", [y], [x, z])

    (honest,) = check(zoo, "--bisect", cwd=tmp_path, status=1).values()
    assert "agrees with OpenVINO" in honest["bisect"]["message"]

    (tmp_path / "sitecustomize.py").write_text(PLANTED_OPENVINO_FAULT)
    folders = os.pathsep.join(map(str, (tmp_path, ROOT, Path(__file__).parent)))
    environment = os.environ | {"PYTHONPATH": folders}
    (case,) = check(zoo, "--bisect", cwd=tmp_path, env=environment, status=1).values()
    assert (case["bisect"]["node"], case["bisect"]["op"]) == ("third", "Tanh")
    reproducer = tmp_path / case["bisect"]["reproducer"]
    layers = ElementTree.parse(reproducer / "model.xml").iter("layer")
    assert [layer.get("type") for layer in layers] == ["Parameter", "Tanh", "Result"]
    assert check(reproducer, status=1)["ir"]["status"] == "mismatch"


def test_cases_with_similar_names_keep_their_own_dumps(zoo, tmp_path):
    write_case(zoo / "a" / "b")
    write_case(zoo / "a_b", NEGATE.replace("Neg", "Abs"), np.abs(X))
    check(zoo, "--dump-dir", tmp_path / "dumps")
    assert "(Neg," in (tmp_path / "dumps" / "a_b" / "00-import.mlir").read_text()
    assert "(Abs," in (tmp_path / "dumps" / "a_b_2" / "00-import.mlir").read_text()


def test_bisect_says_what_it_lacks(zoo):
    write_case(zoo / "wrong", expected=X)
    environment = os.environ | {"TENSORC_PYTHON": "/bin/false"}
    (case,) = check(zoo, "--bisect", env=environment, status=1).values()
    assert "needs a Python with onnx and onnxruntime" in case["bisect"]["message"]
