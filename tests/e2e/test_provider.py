"""The execution provider, in ONNX Runtime's own sessions, from Python and from C++."""

import json
import os
import re
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from programs import SYSTEM_LIBRARIES, read_setting
from support import (
    EXPORTS,
    SIZES,
    assert_close,
    parse_model,
    random,
    reference_session,
    save_model,
)

import tensorc
from tensorc import provider

try:
    LIBRARY = provider.get_library_path()
except tensorc.Error as error:
    pytest.skip(str(error), allow_module_level=True)

LAYER = "g (float[n, 64] x) => (float[n, 64] y) { h = MatMul(x, w) y = Tanh(h) }"
LACKING = "com.microsoft.MurmurHash3"
"""An operator that ONNX Runtime has and tensorc lacks."""


def layer(seed=0):
    return parse_model(LAYER, {"w": random((64, 64), seed=seed) / 8})


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TENSORC_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def open_session(model, options=None, threads=0, **settings):
    options = options or onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    provider.add_to(options, **settings)
    source = model if isinstance(model, Path) else model.SerializeToString()
    return onnxruntime.InferenceSession(source, options, enable_fallback=False)


@pytest.fixture
def check(tmp_path):
    """check(model, *feeds) compares with ONNX Runtime alone. It gives the number of our nodes that
    ran, and the operators of the others."""

    def check_one(model, *feeds, atol=1e-5):
        model = save_model(model, tmp_path / "model")
        options = onnxruntime.SessionOptions()
        options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / "profile")
        session, reference = open_session(model, options), reference_session(model)
        for feed in feeds:
            assert_close(session.run(None, feed), reference.run(None, feed), atol=atol)
        events = json.loads(Path(session.end_profiling()).read_text())
        nodes = {e["name"]: e["args"] for e in events if "provider" in e["args"]}.values()
        others = sorted(node["op_name"] for node in nodes if node["provider"] != provider.NAME)
        return len(nodes) - len(others), others

    return check_one


def test_whole_model_is_one_node(check):
    assert check(layer(), *({"x": random((n, 64))} for n in SIZES)) == (1, [])


@pytest.mark.parametrize("name", ["bert_dynamo", "branches_script", "loop_recurrence_script"])
def test_exported_model(check, name):
    model = EXPORTS / name / "model.onnx"
    names = [port.name for port in reference_session(model).get_inputs()]
    feeds = [
        {
            name: onnx.numpy_helper.to_array(onnx.load_tensor(folder / f"input_{index}.pb"))
            for index, name in enumerate(names)
        }
        for folder in sorted(model.parent.glob("test_data_set_*"))
    ]
    assert check(model, *feeds, atol=1e-4) == (1, [])


def test_lacking_operator_is_left_to_onnx_runtime(check, capfd):
    """`a` goes around it, so the nodes on its two sides cannot be one."""
    model = f"""g (int32[n] x) => (int32[n] y) {{
      a = Abs(x)
      h = {LACKING}<positive = 0>(a)
      b = BitwiseXor(h, a)
      k = {LACKING}<positive = 0, seed = 3>(b)
      y = Max(k, a)
    }}"""
    assert check(model, *({"x": random(n, np.int32)} for n in (1, 17))) == (3, ["MurmurHash3"] * 2)
    assert "ONNX Runtime keeps MurmurHash3 and 1 more" in capfd.readouterr().err


def test_weights_are_dequantised_in_the_piece_that_reads_them(check):
    text = f"""g (int32[n, 64] x) => (float[n, 64] y) {{
      w = DequantizeLinear(q, scale)
      h = {LACKING}<positive = 0>(x)
      s = Sign(h)
      f = Cast<to = 1>(s)
      y = MatMul(f, w)
    }}"""
    model = parse_model(text, {"q": random((64, 64), np.int8), "scale": np.float32(0.5)})
    assert check(model, {"x": random((7, 64), np.int32)}) == (1, ["MurmurHash3"])


def test_body_with_a_lacking_operator(check):
    model = f"""g (int32[n] x, bool c) => (int32[n] y) {{
      a = Abs(x)
      b = If(c) <then_branch = t () => (int32[n] h) {{ h = {LACKING}<positive = 0>(a) }},
                 else_branch = e () => (int32[n] m) {{ m = Neg(a) }}>
      y = Max(a, b)
    }}"""
    feeds = [{"x": random(7, np.int32), "c": np.array(c)} for c in (True, False)]
    assert check(model, *feeds) == (2, ["If", "MurmurHash3", "Neg"])


def test_values_that_cannot_cross_stay_in_onnx_runtime(check):
    model = """g (float[] x, float[n] z) => (float[] y, seq(float[n]) s) {
      y = Relu(x)
      e = Exp(z)
      s = SequenceConstruct(e, z)
    }"""
    feed = {"x": random((2, 3)), "z": random(5)}
    assert check(model, feed) == (1, ["Relu", "SequenceConstruct"])


def test_strings_and_sizes_that_data_decides(check):
    text = """g (string[n] s, float[m] x) => (string[n] t, int64[1, k] i) {
      t = StringConcat(s, ending)
      r = Relu(x)
      i = NonZero(r)
    }"""
    model = parse_model(text, {"ending": np.array(["é"], object)})
    feeds = [{"s": np.array(["", "ab"][:n], object), "x": random(9 * n)} for n in (2, 1)]
    assert check(model, *feeds) == (1, [])


def test_initializer_that_a_run_replaces(check):
    text = "g (float[n] x, float[1] b) => (float[n] y) { y = Add(x, b) }"
    model, x = parse_model(text, {"b": np.ones(1, "f")}), random(7)
    assert check(model, {"x": x}, {"x": x, "b": random(1)}) == (1, [])


def test_axes_that_share_a_name_may_differ(check, cache):
    """The model is too large to hold a second copy of its graph, so it is compiled again."""
    text = """g (float[n, 600] x, float[n, 600] b) => (float[n, 600] y) {
      s = Add(x, b)
      y = MatMul(s, w)
    }"""
    model = parse_model(text, {"w": random((600, 600)) / 32})
    feeds = [{"x": random((5, 600)), "b": random((n, 600), seed=1)} for n in (5, 1, 1)]
    assert check(model, *feeds) == (1, [])
    assert len(list(cache.iterdir())) == 2


def test_failed_run_names_its_node_and_leaves_the_session_usable():
    text = "g (float[n] x, int64[m] i) => (float[m] y) { [pick] y = Gather(x, i) }"
    session, x = open_session(parse_model(text)), random(3)
    with pytest.raises(Exception, match=r"INVALID_ARGUMENT.*'pick'"):
        session.run(None, {"x": x, "i": np.array([3])})
    assert_close(session.run(None, {"x": x, "i": np.array([2])}), [x[2:]])


def test_output_bound_to_an_input():
    session = open_session(parse_model("g (float[4, 4] x) => (float[4, 4] y) { y = Transpose(x) }"))
    value = onnxruntime.OrtValue.ortvalue_from_numpy(random((4, 4)))
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", value)
    binding.bind_ortvalue_output("y", value)
    session.run_with_iobinding(binding)
    assert_close([value.numpy()], [random((4, 4)).T])


@pytest.mark.parametrize("threads", [1, 3])
def test_concurrent_runs(threads):
    session = open_session(layer(), threads=threads)
    reference = reference_session(layer().SerializeToString())
    feeds = [{"x": random((500 * n, 64), seed=n)} for n in range(1, 17)]
    with ThreadPoolExecutor(4) as pool:
        for feed, outputs in zip(
            feeds, pool.map(lambda f: session.run(None, f), feeds), strict=True
        ):
            assert_close(outputs, reference.run(None, feed))


def test_cache_is_keyed_by_weights_and_options(cache):
    open_session(layer())
    (entry,) = cache.iterdir()
    written = entry.stat().st_ino
    open_session(layer())
    assert [path.stat().st_ino for path in cache.iterdir()] == [written]
    open_session(layer(seed=1))
    open_session(layer(), strict_math=True)
    assert len(list(cache.iterdir())) == 3


def test_cache_is_repaired_and_pruned(check, cache, monkeypatch):
    open_session(layer())
    (entry,) = cache.iterdir()
    start = entry.read_bytes()[:5000]
    entry.unlink()
    entry.write_bytes(start)
    stale, foreign = cache / f"{'a' * 64}.so", cache / "other.so"
    for path in (stale, foreign):
        path.write_bytes(start)
        os.utime(path, (0, 0))
    (cache / f"{'b' * 64}.killed.tmp").mkdir()
    monkeypatch.setenv("TENSORC_CACHE_BYTES", "1K")
    assert check(layer(), {"x": random((7, 64))}) == (1, [])
    assert set(cache.iterdir()) == {entry, foreign}


def test_cache_that_cannot_be_written(check, cache):
    cache.write_text("a file")
    assert check(layer(), {"x": random((7, 64))}) == (1, [])


def test_bad_settings_are_named(check, monkeypatch, capfd):
    with pytest.raises(Exception, match="option 'threads' is '-1'"):
        open_session(layer(), threads=-1)
    monkeypatch.setenv("TENSORC_CACHE_BYTES", "lots")
    assert check(layer(), {"x": random((7, 64))}) == (0, ["MatMul", "Tanh"])
    assert "TENSORC_CACHE_BYTES is 'lots'" in capfd.readouterr().err


@pytest.mark.parametrize("threads", [1, 2])
def test_terminate_stops_a_run(threads):
    text = """g (float x, int64 trips) => (float y) {
        y = Loop(trips, "", x) <body = step (int64 i, bool go, float a) => (bool on, float b) {
            on = Identity(go)
            b = Cos(a)
        }>
    }"""
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    session, run = open_session(parse_model(text), options, threads), onnxruntime.RunOptions()
    x = np.zeros((), "f")
    threading.Timer(0.3, setattr, (run, "terminate", True)).start()
    with pytest.raises(Exception, match="the run was cancelled"):
        session.run(None, {"x": x, "trips": np.array(1 << 62)}, run)
    assert session.run(None, {"x": x, "trips": np.array(1)}) == [1]


def test_functions_are_claimed_without_a_warning(check, capfd):
    text = """<ir_version: 10, opset_import: ["" : 21, "mine" : 1]>
    g (float[n] x) => (float[n] y) { a = Exp(x) b = mine.Swish(a) y = Neg(b) }
    <domain: "mine", opset_import: ["" : 21]>
    Swish (x) => (y) { s = Sigmoid(x) y = Mul(x, s) }"""
    assert check(parse_model(text), {"x": random(7)}) == (1, [])
    assert "keeps" not in capfd.readouterr().err


def test_library_cannot_clash_with_its_host():
    listing = subprocess.check_output(
        ["readelf", "-W", "--dynamic", "--dyn-syms", LIBRARY], text=True
    )
    needed = set(re.findall(r"Shared library: \[(lib[^.]+)", listing))
    assert needed <= SYSTEM_LIBRARIES
    exported = re.findall(r"DEFAULT +\d+ (\S+)", listing)
    assert sorted(exported) == ["CreateEpFactories", "ReleaseEpFactory"]


def test_from_cpp(tmp_path):
    headers = read_setting("ONNXRUNTIME_HEADERS")
    (runtime,) = Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so.*")
    (tmp_path / "libonnxruntime.so.1").symlink_to(runtime)
    caller, source = tmp_path / "caller", Path(__file__).parent / "callers" / "provider.cpp"
    flags = ["-std=c++20", "-isystem", headers, f"-Wl,-rpath,{tmp_path}"]
    subprocess.run(["clang++", *flags, source, runtime, "-o", caller], check=True)

    # A copy that has no compiler beside it takes the one on PATH.
    library, model = shutil.copy(LIBRARY, tmp_path), save_model(layer(), tmp_path / "model")
    printed = subprocess.check_output([caller, library, model, "2", "2", "7"], text=True)
    output = np.array(printed.splitlines()[0].split(), "f").reshape(7, 64)
    assert_close([output], reference_session(model).run(None, {"x": np.ones((7, 64), "f")}))
