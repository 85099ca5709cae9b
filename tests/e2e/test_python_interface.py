"""The parts of ONNX Runtime's Python interface that libraries use, beyond `run`."""

import pickle
import queue
import shutil
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import onnx
import onnxruntime
import pytest
from support import parse_model, save_model

import tensorc
from tensorc import progress
from tensorc.library import Library

GROW = """g (float[rows, 2] x, float[old, 2] past, float[400, 2] bias)
    => (float[rows, 2] y, float["old + rows", 2] present) <int64[1] first = {0}> {
  offset = ReduceSum(bias, first)
  y = Add(x, offset)
  present = Concat<axis = 0>(past, y)
}"""
COSINES = """g (float x, int64 trips) => (float y) <bool go = {1}> {
  y = Loop(trips, go, x) <body = b (int64 i, bool c, float h) => (bool c, float next) {
    next = Cos(h)
  }>
}"""
ENDLESS = {"x": 1.0, "trips": 2**62}
FEED = {"x": np.float32([[1, 2]]), "past": np.float32([[7, 8], [9, 10]])}
Y, PRESENT = [[401, 402]], [[7, 8], [9, 10], [401, 402]]

in_both = pytest.mark.parametrize("package", [onnxruntime, tensorc], ids=["theirs", "ours"])


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    proto = parse_model(GROW, {"bias": np.ones((400, 2), "f")})
    proto.producer_name, proto.domain, proto.model_version = "maker", "org.example", 2**40
    proto.doc_string, proto.graph.doc_string = "Grows.", "A graph."
    onnx.helper.set_model_props(proto, {"characters": "a\nß\n字", "empty": ""})
    path = tmp_path_factory.mktemp("grow") / "grow.onnx"
    onnx.save(proto, path, save_as_external_data=True, location="grow.data")
    return path


@pytest.fixture(scope="module")
def session(model):
    return tensorc.InferenceSession(model)


@pytest.fixture(scope="module")
def cosines(tmp_path_factory):
    return tensorc.compile(parse_model(COSINES), tmp_path_factory.mktemp("loop") / "libloop.so")


def as_lists(values):
    return [np.asarray(value).tolist() for value in values]


def test_describes_a_model_as_onnxruntime_does(model, session):
    def describe(each):
        meta = each.get_modelmeta()
        ports = each.get_inputs(), each.get_outputs(), each.get_overridable_initializers()
        return (
            [[(port.name, port.type, port.shape) for port in group] for group in ports],
            {name: getattr(meta, name) for name in dir(meta) if name[0] != "_"},
            each.get_provider_options(),
            each.get_session_options().enable_cpu_mem_arena,
        )

    theirs = describe(onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"]))
    assert describe(session) == describe(pickle.loads(pickle.dumps(session))) == theirs
    assert session.run(["y"], FEED | {"bias": np.zeros((400, 2), "f")})[0].tolist() == [[1, 2]]


@pytest.mark.parametrize("name", ["ExecutionMode", "ExecutionOrder", "GraphOptimizationLevel"])
def test_has_onnxruntime_s_enums(name):
    theirs = {key: int(value) for key, value in getattr(onnxruntime, name).__members__.items()}
    assert theirs == dict(getattr(tensorc, name).__members__)


@in_both
def test_lets_harmless_options_pass(model, package, tmp_path):
    options = package.SessionOptions()
    options.add_free_dimension_override_by_name("absent", 3)
    options.intra_op_num_threads = -1
    session = tensorc.InferenceSession(model, options, ["CUDAExecutionProvider"], enable_fallback=0)
    session.set_providers(["CPUExecutionProvider"])
    assert as_lists(session.run(None, FEED)) == [Y, PRESENT]


@in_both
def test_runs_on_ort_values(session, package):
    feed = {name: package.OrtValue.ortvalue_from_numpy(array) for name, array in FEED.items()}
    assert feed["x"].data_ptr() == FEED["x"].ctypes.data
    y, present = session.run_with_ort_values(None, feed)
    assert as_lists([y, present]) == as_lists(session.run(None, feed)) == [Y, PRESENT]
    assert (y.shape(), y.data_type(), y.element_type()) == ([1, 2], "tensor(float)", 1)


@in_both
def test_a_binding_reads_and_writes_the_caller_s_memory(model, package):
    session = package.InferenceSession(model)
    x, y, binding = FEED["x"].copy(), np.zeros((1, 2), "f"), session.io_binding()
    binding.bind_input("x", "cpu", 0, np.float32, x.shape, x.ctypes.data)
    binding.bind_ortvalue_input("past", package.OrtValue.ortvalue_from_numpy(FEED["past"]))
    binding.bind_output("present")
    binding.bind_output("y", "cpu", 0, onnx.TensorProto.FLOAT, y.shape, y.ctypes.data)
    session.run_with_iobinding(binding)
    assert as_lists(binding.copy_outputs_to_cpu()) == [PRESENT, Y] and y.tolist() == Y
    assert binding.get_outputs()[1].data_ptr() == y.ctypes.data

    x += 1
    binding.bind_output("y", "cpu", 0, np.float32, x.shape, x.ctypes.data)
    session.run_with_iobinding(binding)
    assert x.tolist() == [[402, 403]]


def test_a_binding_explains_what_is_wrong(session):
    binding = session.io_binding()
    with pytest.raises(tensorc.InputError, match="no output is bound"):
        session.run_with_iobinding(binding)
    with pytest.raises(tensorc.InputError, match="no input 'z'"):
        binding.bind_cpu_input("z", FEED["x"])
    with pytest.raises(tensorc.Error, match="'cuda'"):
        binding.bind_output("y", "cuda")
    with pytest.raises(tensorc.InputError, match="null"):
        binding.bind_input("x", "cpu", 0, np.float32, [1, 2], 0)
    for name, array in FEED.items():
        binding.bind_cpu_input(name, array)
    for array in (np.zeros((2, 2), "f"), FEED["past"]):
        binding.bind_ortvalue_output("y", tensorc.OrtValue.ortvalue_from_numpy(array))
        with pytest.raises(tensorc.InputError, match=r"output 'y'.*\[2, 2\]"):
            session.run_with_iobinding(binding)


def test_runs_asynchronously(session):
    answers = queue.Queue()
    session.run_async(["y"], FEED, lambda *answer: answers.put(answer), "mine")
    outputs, *rest = answers.get()
    assert (as_lists(outputs), rest) == ([Y], ["mine", ""])
    session.run_async(["y"], {}, lambda *answer: answers.put(answer), None)
    assert "no value for the input" in answers.get()[2]


@in_both
def test_terminate_stops_a_run(cosines, package):
    session, options = tensorc.InferenceSession(cosines), package.RunOptions()
    threading.Timer(0.1, setattr, (options, "terminate", True)).start()
    with pytest.raises(tensorc.Error, match=r"cancelled|terminate"):
        session.run(None, ENDLESS, options)
    assert session.run(None, {"x": 0.0, "trips": 1})[0] == 1


def test_ctrl_c_stops_a_run_unless_the_program_handles_it(cosines):
    code = f"""if True:
        import signal, tensorc
        session = tensorc.InferenceSession({str(cosines)!r})
        for _ in range(2):
            signal.signal(signal.SIGINT, signal.default_int_handler)
            try:
                print("running", flush=True)
                session.run(None, {ENDLESS})
            except KeyboardInterrupt:
                pass
        signal.signal(signal.SIGINT, lambda *_: None)
        print("running", flush=True)
        print(round(float(session.run(None, {{"x": 0.0, "trips": 2 * 10**7}})[0]), 3), flush=True)
        input()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as child:
        try:
            for delay in (0.3, 0.3, 0.05):
                assert child.stdout.readline() == "running\n"
                time.sleep(delay)
                child.send_signal(signal.SIGINT)
            assert child.stdout.readline() == "0.739\n"
        finally:
            child.kill()


@in_both
def test_gives_memory_back(package):
    text = "g (float[n, n] x) => (float[n, n] y) { a = MatMul(x, x)  y = MatMul(a, x) }"
    session, feed = tensorc.InferenceSession(parse_model(text)), {"x": np.eye(200, dtype="f")}
    idle = session.get_info()["total_bytes"]
    session.run(None, feed)
    assert session.get_info()["total_bytes"] >= idle + feed["x"].nbytes
    session.release_memory()
    assert session.get_info()["total_bytes"] == idle
    options = package.RunOptions()
    options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    assert (session.run(None, feed, options)[0] == feed["x"]).all()
    assert session.get_info()["total_bytes"] == idle


@pytest.mark.parametrize("other", ["cpu", "architecture"])
def test_a_pickle_runs_where_its_library_cannot(model, other, tmp_path, monkeypatch):
    is_x86 = tensorc.InferenceSession(model).get_info()["target"].startswith("x86")
    options = {"target": "aarch64-linux-gnu" if is_x86 else "x86_64-linux-gnu"}
    if other == "cpu":
        options = {"cpu": "sapphirerapids" if is_x86 else "neoverse-v2"}
    foreign = tensorc.compile(model, tmp_path / "libforeign.so", **options)
    folder = shutil.copytree(model.parent, tmp_path / "sender")
    session = tensorc.InferenceSession(folder / model.name)
    with monkeypatch.context() as sender:
        sender.setattr(Library, "read_bytes", lambda _: foreign.read_bytes())
        sent = pickle.dumps(session)
    shutil.rmtree(folder)
    received = pickle.loads(sent)
    for each in (received, pickle.loads(pickle.dumps(received))):
        assert as_lists(each.run(None, FEED)) == [Y, PRESENT]


def test_a_long_compile_says_so(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    tensorc.compile(save_model(COSINES, tmp_path / "loop"), tmp_path / "lib.so")
    lines = [line.partition(" (")[0] for line in capsys.readouterr().err.splitlines()]
    assert lines == ["tensorc: compiling loop.onnx", "tensorc: compiled loop.onnx"]
