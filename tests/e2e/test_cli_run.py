"""`tensorc run`, `bench`, `inspect` and `ops`, and the tensor files that they read."""

import io
import json
import platform
import sys

import ml_dtypes
import numpy as np
import onnx
import pytest
from support import assert_close, make_model, parse_model, random, save_model, tensorc

WEIGHTS = random((5, 24), seed=1)
X, BIAS = random((2, 3, 5)), random(24, seed=2)
Y = X @ WEIGHTS + BIAS


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    text = """g (float[batch, seq, 5] x, float[24] bias) => (float[batch, seq, 24] y) {
        [project] h = MatMul(x, w)
        [shift] y = Add(h, bias)
    }"""
    return save_model(parse_model(text, {"w": WEIGHTS}), tmp_path_factory.mktemp("run") / "dense")


@pytest.fixture(scope="module")
def library(model):
    path = model.with_name("libdense.so")
    tensorc("compile", model, "-o", path, "--dim", "seq=1..512")
    return path


@pytest.fixture
def run_on(library, tmp_path):
    """run_on(file) passes that file as `x`."""
    np.save(tmp_path / "bias.npy", BIAS)

    def run(file, status=0):
        inputs = ["--input", f"x={file}", "--input", f"bias={tmp_path / 'bias.npy'}"]
        result = tensorc("run", library, *inputs, "--output-dir", tmp_path / "out", status=status)
        return result.stderr if status else np.load(tmp_path / "out" / "y.npy")

    return run


WRITERS = {
    "plain.npy": lambda file: np.save(file, X),
    "fortran.npy": lambda file: np.save(file, np.asfortranarray(X)),
    "big endian é.NPY": lambda file: np.save(file, X.astype(">f4")),
    "version3.npy": lambda file: np.lib.format.write_array(file, X, version=(3, 0)),
    "a=b.npz": lambda file: np.savez(file, X),
    "compressed.NPZ": lambda file: np.savez_compressed(file, clé=BIAS, x=np.asfortranarray(X)),
    "proto.PB": lambda file: file.write(onnx.numpy_helper.from_array(X).SerializeToString()),
}


@pytest.mark.parametrize("name", WRITERS)
def test_reads_tensors_as_people_save_them(run_on, tmp_path, name):
    with (tmp_path / name).open("wb") as file:
        WRITERS[name](file)
    assert_close([run_on(tmp_path / name)], [Y])


def saved(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (saved(X.astype(np.float64)), "input 'x' must be float32, but the file holds float64"),
        (saved(X)[:-4], "truncated"),
        (saved(X)[:20], "truncated"),
        (saved(X).replace(b"(2, 3, 5), }" + b" " * 18, b"(2, 3, 4611686018427387904), }"), "shape"),
        (saved(np.array([{}])), "pickled"),
        (saved(np.zeros(2, "f4,i4")), "records"),
        (saved(X.astype(np.complex64)), "'c8' is not supported"),
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (b"1.0, 2.0", "not those of a .npy"),
        (b"PK\3\4 and no more", "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_tensor_file_is_named_with_its_cause(run_on, tmp_path, contents, cause):
    (tmp_path / "x.npy").write_bytes(contents)
    message = run_on(tmp_path / "x.npy", status=1)
    assert message.startswith(f"error: {tmp_path / 'x.npy'}: ")
    assert cause in message.removeprefix(f"error: {tmp_path}")


def test_runs_a_model_on_one_npz_and_prints_values(model, tmp_path):
    np.savez(tmp_path / "all.npz", x=X, bias=BIAS)
    heading, values = tensorc("run", model, "--input", tmp_path / "all.npz").stdout.splitlines()
    assert heading == "y: float32[2, 3, 24]"
    assert_close([np.array(values.split()[:8], np.float32)], [Y.ravel()[:8]])


def test_missing_unknown_and_misshapen_inputs(library, run_on, tmp_path):
    np.save(tmp_path / "x.npy", X[0])
    assert "input 'x'" in run_on(tmp_path / "x.npy", status=1)
    assert "inputs 'x', 'bias'" in tensorc("run", library, status=1).stderr
    unknown = tensorc("run", library, "--input", f"z={tmp_path / 'x.npy'}", status=1).stderr
    assert "no input 'z'; its inputs are 'x', 'bias'" in unknown
    assert "not to a compiled library" in tensorc("run", library, "--dim=seq=2", status=2).stderr


def test_refuses_what_is_not_one_of_our_libraries(library, tmp_path):
    (tmp_path / "libcut.so").write_bytes(library.read_bytes()[:3000])
    assert "truncated" in tensorc("run", tmp_path / "libcut.so", status=1).stderr
    foreign = sys.modules["numpy._core._multiarray_umath"].__file__
    assert "not made by tensorc" in tensorc("run", foreign, status=1).stderr


def test_every_kind_of_element_round_trips_under_a_safe_name(tmp_path):
    types = [bool, np.uint64, np.int8, np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn]
    arrays = {f"x{n}": np.array([0, 1, 3]).astype(dtype) for n, dtype in enumerate(types)}
    arrays["scalar"] = np.array(2.5)
    names = ["../up", "/up", ":up", "a", "b", "c", "d"]
    nodes = [
        onnx.helper.make_node("Identity", [x], [y]) for x, y in zip(arrays, names, strict=True)
    ]
    path = save_model(make_model(nodes, arrays, names), tmp_path / "copy")
    np.savez(tmp_path / "in.npz", **arrays)
    tensorc("run", path, "--input", tmp_path / "in.npz", "--output-dir", tmp_path / "out")
    for stem, array in zip(["_._up", "_up", "_up_2", *"abcd"], arrays.values(), strict=True):
        result = np.load(tmp_path / "out" / f"{stem}.npy")
        assert (result.shape, result.tobytes()) == (array.shape, array.tobytes())


def test_bench_picks_sizes_and_pins_nothing(library):
    flags = ["--dim", "batch=3", "--dim", "seq=9", "--threads", "2", "--runs", "7", "--json"]
    report = json.loads(tensorc("bench", library, *flags).stdout)
    assert [entry["shape"] for entry in report["inputs"]] == [[3, 9, 5], [24]]
    assert (report["runs"], report["threads"]) == (7, 2)
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["max_ms"]
    assert "batch, seq" in tensorc("bench", library, "--dim", "len=2", status=1).stderr
    assert "512" in tensorc("bench", library, "--dim", "seq=513", status=1).stderr


def test_bench_adds_up_a_dimension_named_as_a_sum(tmp_path):
    text = """g (float[1, "past + seq"] mask, float[1, past] old, float[1, seq] new)
    => (float[1, ?] y) {
        both = Concat<axis = 1>(old, new)
        y = Mul(both, mask)
    }"""
    path = save_model(text, tmp_path / "cache")
    report = json.loads(tensorc("bench", path, "--dim", "seq=1", "--runs", "1", "--json").stdout)
    assert [entry["shape"] for entry in report["inputs"]] == [[1, 33], [1, 32], [1, 1]]


def test_profile_gives_each_kernel_its_nodes_and_arithmetic(model, library):
    flags = ["--dim", "batch=3", "--dim", "seq=9", "--runs", "3", "--profile"]
    report = json.loads(tensorc("bench", model, *flags, "--json").stdout)
    (kernel,) = report["kernels"]
    assert sorted(kernel["nodes"]) == ["project", "shift"]
    assert (kernel["calls"], kernel["flops"]) == (1, 2 * 3 * 9 * 5 * 24)
    assert 0 < kernel["time_ms"] <= report["mean_ms"]
    assert report["peak_gflops"] > 0
    assert "needs the model" in tensorc("bench", library, *flags, status=2).stderr


def test_inspect_model(model):
    report = json.loads(tensorc("inspect", model, "--json").stdout)
    assert [port["shape"] for port in report["inputs"]] == [["batch", "seq", 5], [24]]
    assert report["outputs"][0]["shape"] == ["batch", "seq", 24]
    assert report["ops"] == {"Add": 1, "MatMul": 1}
    assert (report["parameters"], report["parameter_bytes"]) == (120, 480)
    assert sorted(report["flops_formula"].replace(" ", "").split("*")) == ["240", "batch", "seq"]
    assert (report["compiles"], report["problems"]) == (True, [])

    pinned = tensorc("inspect", model, "--dim", "batch=2", "--dim", "seq=10").stdout
    assert "x: float32[2, 10, 5]" in pinned and "4.80 k" in pinned


def test_inspect_folds_numbered_ports(tmp_path):
    caches = [f"float[n] past{layer}_{kind}" for layer in range(12) for kind in "kv"]
    text = f"g ({', '.join(caches)}, int32 past12_k, float x0, float x1) => (y) {{ y = Neg(x0) }}"
    path = save_model(text, tmp_path / "caches")
    rows = [line.split(maxsplit=1) for line in tensorc("inspect", path).stdout.splitlines()]
    assert [row[1] for row in rows if row[0] == "input"] == [
        "past{0..11}_k: float32[n]",
        "past{0..11}_v: float32[n]",
        "past12_k: int32[]",
        "x0: float32[]",
        "x1: float32[]",
    ]
    assert len(json.loads(tensorc("inspect", path, "--json").stdout)["inputs"]) == 27


def test_inspect_lists_all_that_is_unsupported(tmp_path):
    text = "g (float[n] x) => (float[n] y) { a = my.Warp(x)  b = Relu(a)  y = my.Weft(b) }"
    path = save_model(text, tmp_path / "odd")
    report = json.loads(tensorc("inspect", path, "--json").stdout)
    assert report["ops"] == {"my.Warp": 1, "Relu": 1, "my.Weft": 1}
    assert report["inputs"][0]["shape"] == ["n"]
    assert not report["compiles"]
    assert all(op in "".join(report["problems"]) for op in ("Warp", "Weft"))
    path.write_bytes(b"\xff" * 9)
    assert "odd.onnx" in tensorc("inspect", path, status=1).stderr


def test_inspect_library(library):
    report = json.loads(tensorc("inspect", library, "--json").stdout)
    assert report["inputs"][0]["bounds"] == {"seq": [1, 512]}
    assert (report["name"], report["flags"]) == ("dense", "--dim seq=1..512")
    assert f"tensorc {report['version']}\n" == tensorc("--version").stdout
    assert report["weight_bytes"] >= WEIGHTS.nbytes
    assert report["arena_bytes"] == 0
    assert "x: float32[batch, seq=1..512, 5]" in tensorc("inspect", library).stdout


def test_inspect_library_of_another_architecture(model, tmp_path):
    other = "x86_64" if platform.machine() == "aarch64" else "aarch64"
    path = tmp_path / "libother.so"
    tensorc("compile", model, "-o", path, "--target", f"{other}-linux-gnu")
    report = json.loads(tensorc("inspect", path, "--json").stdout)
    assert report["target"].startswith(other) and report["arena_bytes"] is None
    assert [port["shape"] for port in report["inputs"]] == [["batch", "seq", 5], [24]]
    assert f"the library is for {other}" in tensorc("inspect", path).stdout


def test_ops_lists_operators():
    assert ["ai.onnx", "MatMul", "1"] in map(str.split, tensorc("ops").stdout.splitlines())
