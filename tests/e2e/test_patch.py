"""`patch_onnxruntime` gives tensorc what it can run, and leaves the rest to ONNX Runtime."""

import sys
import threading

import numpy as np
import onnxruntime as ort
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument, NoSuchFile
from support import parse_model, save_model
from test_python_interface import COSINES, ENDLESS

import tensorc

SCALE = "g (float[n, 400] x) => (float[n, 400] y) { y = Mul(x, w) }"
FEED = {"x": np.ones((3, 400), "f")}

pytestmark = pytest.mark.filterwarnings("error::tensorc.FallbackWarning")


@pytest.fixture(autouse=True)
def _patch(monkeypatch):
    for name in ("InferenceSession", "IOBinding", "RunOptions", "SessionOptions"):
        monkeypatch.setattr(ort, name, getattr(ort, name))
    tensorc.patch_onnxruntime()
    tensorc.patch_onnxruntime()


@pytest.fixture
def model(tmp_path):
    return save_model(parse_model(SCALE, {"w": np.full(400, 2, "f")}), tmp_path / "scale")


def run_bound(session, binding):
    y = np.zeros((3, 400), "f")
    binding.bind_ortvalue_input("x", ort.OrtValue.ortvalue_from_numpy(FEED["x"]))
    binding.bind_ortvalue_output("y", ort.OrtValue.ortvalue_from_numpy(y))
    session.run_with_iobinding(binding)
    (value,) = binding.get_outputs()
    assert isinstance(value, ort.OrtValue) and value.data_ptr() == y.ctypes.data
    return y


def test_a_library_s_session_is_compiled(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)

    class Session(ort.InferenceSession):
        def __init__(self):
            options = ort.SessionOptions()
            options.intra_op_num_threads = 3
            options.add_free_dimension_override_by_name("n", 3)
            providers = [("CUDAExecutionProvider", {}), "CPUExecutionProvider"]
            super().__init__(model, options, providers, unheard_of=True)

    session = Session()
    session.set_providers(ort.get_available_providers())
    assert (session.run(None, FEED, ort.RunOptions())[0] == 2).all()
    assert (run_bound(session, ort.IOBinding(session)) == 2).all()
    values = {"x": ort.OrtValue.ortvalue_from_numpy(FEED["x"])}
    assert (session.run_with_ort_values(None, values)[0].numpy() == 2).all()
    with pytest.raises(InvalidArgument, match="must be 3"):
        session.run(None, {"x": FEED["x"][:1]})
    assert session.get_providers() == ["CPUExecutionProvider"]
    assert session.get_inputs()[0].shape == [3, 400] and session._model_path == str(model)
    assert session.get_session_options().intra_op_num_threads == 3
    assert session.compiled.get_info()["threads"] == 3


def test_a_refused_model_falls_back_with_one_warning():
    text = "g (float[2, 2] x) => (uint32[2, 2] y) { y = com.microsoft.MurmurHash3(x) }"
    with pytest.warns(tensorc.FallbackWarning, match="MurmurHash3") as caught:
        session = ort.InferenceSession(parse_model(text).SerializeToString())
    assert len(caught) == 1 and caught[0].filename == __file__
    assert session.run(None, {"x": np.eye(2, dtype="f")})[0].dtype == np.uint32
    assert session.get_outputs()[0].name == "y" and session.compiled is None


def test_options_that_only_onnxruntime_obeys_go_to_it(model, tmp_path):
    options, value = ort.SessionOptions(), ort.OrtValue.ortvalue_from_numpy(np.full(400, 5, "f"))
    options.add_initializer("w", value)
    with pytest.warns(tensorc.FallbackWarning, match="add_initializer"):
        session = ort.InferenceSession(model, options)
    assert (run_bound(session, session.io_binding()) == 5).all()

    options = ort.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "optimized.onnx")
    with pytest.warns(tensorc.FallbackWarning, match="optimised model"):
        ort.InferenceSession(model, options)
    assert (tmp_path / "optimized.onnx").exists()


def test_a_method_that_tensorc_lacks_hands_the_session_over(model):
    session = ort.InferenceSession(model)
    binding = session.io_binding()
    assert not hasattr(session, "_repr_html_")
    with pytest.warns(tensorc.FallbackWarning):
        assert len(session.get_input_memory_infos()) == 1
    assert (run_bound(session, binding) == 2).all()


def test_a_model_that_both_refuse_raises_onnxruntime_s_error(tmp_path):
    with pytest.raises(NoSuchFile):
        ort.InferenceSession(tmp_path / "absent.onnx")


def test_terminate_stops_a_run(tmp_path):
    session, options = ort.InferenceSession(save_model(COSINES, tmp_path / "m")), ort.RunOptions()
    threading.Timer(0.1, setattr, (options, "terminate", True)).start()
    with pytest.raises(tensorc.Error, match=r"cancelled|terminate"):
        session.run(None, ENDLESS, options)
