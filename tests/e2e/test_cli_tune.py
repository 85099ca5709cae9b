"""`tensorc tune`, `--schedules`, and the profile that they rest on."""

import itertools
import json

import numpy as np
import pytest
from support import parse_model, random, save_model, tensorc

SIZES = ["--dim", "batch=2", "--threads", "1"]
LONG_NAME = "/encoder/" + "layer.0/" * 20 + "Conv"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    text = """g (float[batch, 16, 12, 12] x) => (float[batch, 32, 12, 12] y, int64[4, ?] at) {
        [conv] h = Conv<pads = [1, 1, 1, 1]>(x, w)
        [relu] y = Relu(h)
        [find] at = NonZero(x)
    }"""
    proto = parse_model(text, {"w": random((32, 16, 3, 3)) / 8})
    proto.graph.node[0].name = LONG_NAME
    return save_model(proto, tmp_path_factory.mktemp("tune") / "net")


def test_profile_charges_time_to_operators_and_fits_a_terminal(model, tmp_path):
    flags = [*SIZES, "--runs", "3", "--trace", tmp_path / "trace.json"]
    report = json.loads(tensorc("bench", model, *flags, "--json").stdout)
    operators = {entry["name"]: entry for entry in report["operators"]}
    assert operators["Conv"]["flops"] == 2 * 2 * 12 * 12 * 32 * 16 * 9
    assert sum(entry["time_ms"] for entry in operators.values()) <= report["mean_ms"]
    between = {entry["name"]: entry for entry in report["between_kernels"]}
    assert between["loop of NonZero"]["nodes"] == ["find"]

    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert len(events) == sum(entry["calls"] for entry in operators.values())
    assert any(e["name"] == "Conv" and LONG_NAME in e["args"]["nodes"] for e in events)
    assert all(a["ts"] + a["dur"] <= b["ts"] + 1e-3 for a, b in itertools.pairwise(events))

    lines = tensorc("bench", model, *flags).stdout.splitlines()
    assert max(map(len, lines)) <= 100
    assert any("layer.0/Conv" in line for line in lines)


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    return save_model(
        "g (float[n] x) => (float[n] y) { y = Exp(x) }", tmp_path_factory.mktemp("a") / "m"
    )


@pytest.fixture(scope="module")
def tuned(chain):
    """The search starts from a task for each element, so that a candidate wins on any machine."""
    fused = tensorc("compile", chain, "--stop-after", "fuse", "-o", "-").stdout
    poor = "tensorc.schedule = #tensorc.schedule<rows [<axis = 0>], elements = 1>"
    (path := chain.with_name("poor.mlir")).write_text(
        fused.replace("{tensorc.kernel}", f"{{tensorc.kernel, {poor}}}")
    )
    flags = ["--dim", "n=4096", "--threads", "1", "--seconds", "0"]
    assert (
        "Wrote 1 schedule to m.json"
        in tensorc("tune", path, *flags, "-o", "m.json", cwd=path.parent).stdout
    )
    return path.with_name("m.json")


def test_compile_uses_what_tune_found(chain, tuned, compile_model):
    (kernel,) = json.loads(tuned.read_text())["kernels"]
    assert "elements = 2>" in kernel["schedule"]
    tiled = tensorc("compile", chain, "--schedules", tuned, "--stop-after", "tile", "-o", "-")
    assert kernel["schedule"] in tiled.stdout and not tiled.stderr
    compile_model(chain, "--schedules", tuned).check(x=(x := random(37)), expected=[np.exp(x)])


def test_tune_tries_schedules_of_a_convolution(model, tmp_path, compile_model):
    tensorc("tune", model, *SIZES, "--pin", "--seconds", "3", cwd=tmp_path)
    flags = ["--dim", "batch=2", "--schedules", tmp_path / "net.schedules.json"]
    compile_model(model, *flags).check(x=random((2, 16, 12, 12)), atol=1e-4)


@pytest.mark.parametrize(
    ("old", "new", "status", "message"),
    [
        ('"fingerprint": "', '"fingerprint": "0', 0, "no kernel matches 1 of 1 schedule"),
        ('"cpu": "', '"cpu": "other-', 0, "tuned for another CPU"),
        ("<rows", "<gemm", 1, "does not suit the kernel"),
        ("elements = 2", "elements = 0", 1, "cannot read '#tensorc.schedule"),
        ("null", "null, null", 1, "'gemms' needs 1 entries"),
        ('"kernels"', '"other"', 1, "not a file of `tensorc tune`"),
    ],
)
def test_schedules_that_do_not_fit(chain, tuned, tmp_path, old, new, status, message):
    (path := tmp_path / "edited.json").write_text(tuned.read_text().replace(old, new))
    assert (
        message
        in tensorc("compile", chain, "--schedules", path, "-o", tmp_path, status=status).stderr
    )
