"""The Python package: sessions, their errors, and their use from threads and processes."""

import ctypes
import gc
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
from support import ROOT, assert_close, parse_model, random, save_model

import tensorc
from tensorc.compiler import spell_flags

WEIGHT = random((64, 96))
TWO_OUTPUTS = """g (float[n, 64] x, int64[n] i) => (float[n, 96] y, int64[n] j) {
  y = MatMul(x, w)
  j = Neg(i)
}"""
RUNNING_SUM = """
module attributes {tensorc.signature = {
    inputs = [{name = "x", type = f32, axes = ["n"]}, {name = "old", type = f32, axes = ["n"]}],
    outputs = [{name = "new", type = f32, axes = ["n"]}, {name = "y", type = f32, axes = ["n"]}],
    states = [{name = "sum", input = 1, output = 0}]}} {
  func.func @main(%x: tensor<?xf32>, %old: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
    %c0 = arith.constant 0 : index
    %n = tensor.dim %x, %c0 : tensor<?xf32>
    %empty = tensor.empty(%n) : tensor<?xf32>
    %new = linalg.add ins(%x, %old : tensor<?xf32>, tensor<?xf32>)
                      outs(%empty : tensor<?xf32>) -> tensor<?xf32>
    return %new, %new : tensor<?xf32>, tensor<?xf32>
  }
}"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    model = parse_model(TWO_OUTPUTS, {"w": WEIGHT})
    return tensorc.compile(
        model, tmp_path_factory.mktemp("python") / "lib.so", dims={"n": (0, 999)}
    )


@pytest.fixture
def session(library):
    return tensorc.InferenceSession(library, threads=2)


def feed(rows=3, seed=0):
    return {"x": random((rows, 64), seed=seed), "i": np.arange(rows)}


def check(session, rows=3, seed=0):
    inputs = feed(rows, seed)
    assert_close(session.run(None, inputs), [inputs["x"] @ WEIGHT, -inputs["i"]], atol=1e-4)
    return True


def test_describes_ports_as_onnx_runtime_does(session):
    assert [(port.name, port.type, port.shape) for port in session.get_inputs()] == [
        ("x", "tensor(float)", ["n", 64]),
        ("i", "tensor(int64)", ["n"]),
    ]
    assert session.get_inputs()[1].bounds == [(0, 999)]
    assert [port.name for port in session.get_outputs()] == ["y", "j"]
    assert session.get_info()["weight_bytes"] >= WEIGHT.nbytes


def test_picks_outputs_which_outlive_runs_and_the_session(library):
    session = tensorc.InferenceSession(library)
    j, y = session.run(["j", "y"], feed())
    session.run(None, feed(seed=1))
    del session
    gc.collect()
    assert_close([y, j], [feed()["x"] @ WEIGHT, -np.arange(3)], atol=1e-4)


def test_takes_any_layout_and_lists(session):
    x = feed()["x"]
    expected = session.run(None, feed())
    unaligned = np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1).reshape(x.shape)
    for variant in (np.asfortranarray(x), x.astype(">f4"), unaligned, x.tolist()):
        assert_close(session.run(None, {"x": variant, "i": [0, 1, 2]}), expected, 0, 0)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"x": np.zeros((3, 64))}, "input 'x': the element type is float64, but must be float32"),
        ({"i": [0.5, 1, 2]}, "input 'i': the element type is float64, but must be int64"),
        ({"x": np.zeros(64, "f")}, r"input 'x': the rank is 1, but must be 2, as in \[n, 64\]"),
        ({"x": np.zeros([1] * 20, "f")}, "input 'x': the rank is 20"),
        (feed(1000), "'n' must be from 0 to 999"),
        ({"z": 1}, "the model has no input 'z'; it has 'x', 'i'"),
        ({"i": None}, "no value for the input 'i'"),
    ],
)
def test_explains_bad_inputs_and_stays_usable(session, changes, message):
    inputs = {name: value for name, value in (feed() | changes).items() if value is not None}
    with pytest.raises(tensorc.InputError, match=message):
        session.run(None, inputs)
    check(session)


@pytest.mark.parametrize(
    ("element", "held", "beyond"),
    [
        ("uint8", [0, np.int64(255)], [[np.int64(300)], [-1], [np.array(256)]]),
        ("int64", [-(2**63), 2**63 - 1], [[2**63], [np.uint64(2**63)]]),
        ("uint64", [2**64 - 1], [[np.int8(-1)]]),
        ("int4", [-8, 7], [[8]]),
        ("float16", [65504, -np.inf], [[65520], [-1e9]]),
        ("float", [0.5, np.inf], [[1e39]]),
        ("float8e4m3fn", [448], [[500.0], [np.inf]]),
    ],
)
def test_refuses_a_number_that_the_inputs_type_cannot_hold(compile_model, element, held, beyond):
    model = compile_model(f"g ({element}[n] x) => ({element}[n] y) {{ y = Identity(x) }}")
    assert model.run(x=held)[0].tolist() == held
    for numbers in beyond:
        with pytest.raises(tensorc.InputError, match=r"input 'x': \S+ does not fit in"):
            model.run(x=numbers)


def test_names_an_unknown_output(session):
    with pytest.raises(tensorc.InputError, match="no output 'z'; it has 'y', 'j'"):
        session.run(["z"], feed())


def test_warm_runs_allocate_nothing(session):
    check(session, 300)
    allocations = session.get_info()["allocations"]
    for rows in (300, 0, 1, 77):
        check(session, rows)
    assert session.get_info()["allocations"] == allocations


def test_returns_outputs_sized_by_data(compile_model):
    model = compile_model("g (float[n] x) => (int64[1, k] y) { y = NonZero(x) }")
    first = model.run(x=np.array([0, 1, 1], "f"))
    model.check(x=np.zeros(3, "f"))
    assert_close(first, [np.array([[1, 2]])])


def test_uses_ml_dtypes_for_types_that_numpy_lacks(compile_model):
    model = compile_model("g (bfloat16[n] x) => (int4[n] y) { y = Cast<to = 22>(x) }")
    assert model.session.get_outputs()[0].type == "tensor(int4)"
    (y,) = model.run(x=np.array([-8, 7], ml_dtypes.bfloat16))
    assert (y.dtype, y.tolist()) == (ml_dtypes.int4, [-8, 7])


def test_accepts_onnx_runtimes_arguments(library):
    import onnxruntime

    for options in (onnxruntime.SessionOptions(), tensorc.SessionOptions()):
        options.intra_op_num_threads = 3
        session = tensorc.InferenceSession(library, options, providers=["CPUExecutionProvider"])
        assert session.get_info()["threads"] == 3


def test_carries_state_until_reset_and_through_a_pickle(tmp_path):
    (tmp_path / "sum.mlir").write_text(RUNNING_SUM)
    session = tensorc.InferenceSession(tmp_path / "sum.mlir")
    assert [port.name for port in session.get_inputs() + session.get_states()] == ["x", "sum"]
    assert session.get_state() == {}
    session.run(None, {"x": [1, 2]})
    copy = pickle.loads(pickle.dumps(session))
    for each in (session, copy):
        assert each.run(None, {"x": [10, 20]})[0].tolist() == [11, 22]
    session.reset_state()
    assert session.run(None, {"x": [5]})[0].tolist() == [5]


def test_serves_several_threads_at_once(session):
    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(lambda seed: check(session, 200 + seed, seed), range(120)))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_survives_fork(session):
    check(session, 900)
    child = multiprocessing.get_context("fork").Process(target=check, args=(session, 900))
    child.start()
    child.join()
    assert child.exitcode == 0
    check(session, 900)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fork_waits_for_a_stateful_run(tmp_path):
    (tmp_path / "sum.mlir").write_text(RUNNING_SUM)
    session, has_begun = tensorc.InferenceSession(tmp_path / "sum.mlir"), threading.Event()

    class SlowInput:
        def __array__(self, dtype=None, copy=None):
            has_begun.set()
            time.sleep(0.2)
            return np.float32([1])

    def add_ten():
        assert session.run(None, {"x": [10]})[0].tolist() == [11]

    runner = threading.Thread(target=session.run, args=(None, {"x": SlowInput()}))
    runner.start()
    has_begun.wait()
    child = multiprocessing.get_context("fork").Process(target=add_ten, daemon=True)
    child.start()
    child.join(300)
    assert child.exitcode == 0
    add_ten()


def test_pickles_after_its_file_is_gone(library, tmp_path):
    path = tmp_path / "libcopy.so"
    path.write_bytes(library.read_bytes())
    session = tensorc.InferenceSession(path, threads=3)
    path.unlink()
    copy = pickle.loads(pickle.dumps(session))
    assert copy.get_info()["threads"] == 3
    check(copy)


def test_loads_a_recompiled_library_beside_the_old_one(tmp_path):
    path = tmp_path / "libmodel.so"
    sessions = []
    for op in ("Neg", "Abs"):
        tensorc.compile(parse_model(f"g (float[1] x) => (float[1] y) {{ y = {op}(x) }}"), path)
        ctypes.CDLL(path)
        sessions.append(tensorc.InferenceSession(path))
    assert [each.run(None, {"x": [2]})[0].tolist() for each in sessions] == [[-2], [2]]


def test_explains_a_bad_library(library, tmp_path):
    path = tmp_path / "libbad.so"
    whole = library.read_bytes()
    with pytest.raises(tensorc.Error, match="No such file"):
        tensorc.InferenceSession(path)
    for contents, message in [
        (b"", "not a shared library"),
        (whole[: len(whole) // 2], "truncated"),
        (whole[:18] + b"\x28" + whole[19:], "compiled for another architecture"),
    ]:
        path.write_bytes(contents)
        with pytest.raises(tensorc.Error, match=message):
            tensorc.InferenceSession(path)
    with pytest.raises(tensorc.Error, match="not compiled by tensorc"):
        tensorc.InferenceSession(tensorc._native.__file__)
    with pytest.raises(TypeError, match="compiled already"):
        tensorc.InferenceSession(library, dims={"n": 1})


def test_compile_names_its_output_and_raises_the_compilers_message(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = save_model("g (float[1] x) => (float[1] y) { y = Neg(x) }", tmp_path / "négatif 1")
    assert tensorc.compile(model) == tmp_path / "libnégatif 1.so"
    with pytest.raises(tensorc.CompileError, match=r"absent\.onnx"):
        tensorc.compile("absent.onnx")
    with pytest.raises(TypeError, match="unknown option 'dim'"):
        tensorc.compile(model, dim={"n": 1})


def test_spells_options_as_flags():
    options = {
        "dims": {"b": 0, "s": (1, 512)},
        "shapes": {"x": ["n", 3, None]},
        "outputs": ["y", "z"],
        "vmap": [{"x": 1}, "all"],
        "vmap_out": [None, {"y": 2}],
        "cpu": ["x86-64-v2", "x86-64-v3"],
        "strict_math": True,
        "no_raise": False,
    }
    assert " ".join(spell_flags(options)) == (
        "--dim b=0 --dim s=1..512 --shape x=n,3,? --output=y --output=z --vmap=x=1 --vmap=all "
        "--vmap-out=y=2 --cpu=x86-64-v2,x86-64-v3 --strict-math"
    )


def test_imports_the_backend_only_on_first_use():
    script = "import sys, tensorc; assert 'onnx' not in sys.modules; tensorc.backend.prepare"
    subprocess.run([sys.executable, "-c", script], cwd=ROOT / "build" / "python", check=True)


def test_dask_example():
    environment = os.environ | {"PYTHONPATH": str(ROOT / "build" / "python")}
    command = [sys.executable, "-m", "models.dask_batch"]
    output = subprocess.check_output(command, cwd=ROOT, env=environment, text=True, timeout=300)
    right, _, total, *_ = output.split()
    assert int(right) >= 0.97 * int(total) > 0
