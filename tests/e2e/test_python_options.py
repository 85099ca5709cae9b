"""A setting that changes results is obeyed or refused, in ONNX Runtime's objects and in ours."""

import numpy as np
import onnx
import onnxruntime
import pytest
from support import parse_model, save_model

import tensorc

SCALE = "g (float[n, 400] x) => (float[n, 400] y) { y = Mul(x, w) }"
FEED = {"x": np.ones((3, 400), "f")}
OTHER = np.full(400, 5, "f")

in_both = pytest.mark.parametrize("package", [onnxruntime, tensorc], ids=["theirs", "ours"])


@pytest.fixture
def model(tmp_path):
    path, proto = tmp_path / "model.onnx", parse_model(SCALE, {"w": np.full(400, 2, "f")})
    onnx.save(proto, path, save_as_external_data=True, location="w.data")
    return path


def as_value(array):
    return onnxruntime.OrtValue.ortvalue_from_numpy(array)


@in_both
@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("add_initializer", lambda: ("w", as_value(OTHER)), "add_initializer"),
        ("add_external_initializers", lambda: (["w"], [as_value(OTHER)]), "add_external_init"),
        (
            "add_external_initializers_from_files_in_memory",
            lambda: (["w.data"], [OTHER], [OTHER.nbytes]),
            "add_external_init",
        ),
        ("add_session_config_entry", lambda: ("session.set_denormal_as_zero", "1"), "denormal"),
        (
            "add_session_config_entry",
            lambda: ("session.model_external_initializers_file_folder_path", "other"),
            "folder_path",
        ),
    ],
)
def test_refuses_a_setting_that_it_cannot_obey(model, package, method, arguments, message):
    options, held = package.SessionOptions(), arguments()
    with pytest.raises(tensorc.Error, match=message):
        getattr(options, method)(*held)
        tensorc.InferenceSession(model, options)


def test_refuses_weights_for_a_constant_in_a_branch_and_for_a_library(tmp_path):
    text = """g (bool p) => (float[1] y) {
      y = If(p) <then_branch = a () => (float[1] w) { w = Constant<value = float[1] {1}>() },
                 else_branch = b () => (float[1] v) { v = Constant<value = float[1] {2}>() }>
    }"""
    options, value = onnxruntime.SessionOptions(), as_value(OTHER[:1])
    options.add_initializer("w", value)
    with pytest.raises(tensorc.Error, match="add_initializer, as for 'w'"):
        tensorc.InferenceSession(parse_model(text), options)
    library = tensorc.compile(parse_model(text), tmp_path / "lib.so")
    with pytest.raises(tensorc.Error, match="may replace weights"):
        tensorc.InferenceSession(library, options)


@in_both
def test_accepts_settings_that_leave_results_alone(model, package, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = set(tmp_path.iterdir())
    options = package.SessionOptions()
    options.enable_profiling = True
    options.optimized_model_filepath = "optimized.onnx"
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.set_denormal_as_zero", "0")
    run_options = package.RunOptions()
    run_options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    for _ in range(2):
        assert (tensorc.InferenceSession(model, options).run(None, FEED, run_options)[0] == 2).all()
    assert options.enable_profiling and set(tmp_path.iterdir()) == before


@in_both
def test_pins_a_dimension_by_name(model, package):
    options = package.SessionOptions()
    options.add_free_dimension_override_by_name("n", 3)
    assert tensorc.InferenceSession(model, options).get_inputs()[0].shape == [3, 400]


def test_pins_a_dimension_by_denotation_or_refuses(tmp_path):
    proto = parse_model(SCALE, {"w": OTHER})
    axis = proto.graph.input[0].type.tensor_type.shape.dim[0]
    axis.denotation = "DATA_BATCH"
    options = onnxruntime.SessionOptions()
    options.add_free_dimension_override_by_denotation("DATA_BATCH", 3)
    assert tensorc.InferenceSession(proto, options).get_inputs()[0].shape == [3, 400]
    axis.ClearField("dim_param")
    with pytest.raises(tensorc.Error, match="denotes 'DATA_BATCH' must be pinned"):
        tensorc.InferenceSession(save_model(proto, tmp_path / "unnamed"), options)


@in_both
def test_refuses_a_lora_adapter(model, package, tmp_path):
    written, value = onnxruntime.AdapterFormat(), as_value(OTHER)
    written.set_parameters({"w": value})
    written.export_adapter(str(tmp_path / "lora.onnx_adapter"))
    adapter = onnxruntime.LoraAdapter()
    adapter.Load(str(tmp_path / "lora.onnx_adapter"))
    options = package.RunOptions()
    with pytest.raises(tensorc.Error, match="LoRA"):
        options.add_active_adapter(adapter)
        tensorc.InferenceSession(model).run(None, FEED, options)


@in_both
def test_a_terminated_run_does_not_start(model, package):
    options = package.RunOptions()
    options.terminate = True
    with pytest.raises(tensorc.Error, match="terminate"):
        tensorc.InferenceSession(model).run(None, FEED, options)


def test_refuses_custom_ops_and_options_of_another_type(model):
    with pytest.raises(tensorc.Error, match="register_custom_ops_library is not supported"):
        tensorc.SessionOptions().register_custom_ops_library("libops.so")
    with pytest.raises(TypeError, match="must be SessionOptions, not dict"):
        tensorc.InferenceSession(model, {"w": OTHER})
    with pytest.raises(TypeError, match="must be RunOptions, not dict"):
        tensorc.InferenceSession(model).run(None, FEED, {"w": OTHER})


def test_accepts_settings_under_which_onnxruntime_could_not_run_alone(model):
    options, entry = onnxruntime.SessionOptions(), "session.disable_cpu_ep_fallback"
    options.use_per_session_threads = False
    options.add_session_config_entry(entry, "1")
    assert (tensorc.InferenceSession(model, options).run(None, FEED)[0] == 2).all()
    assert not options.use_per_session_threads
    assert options.get_session_config_entry(entry) == "1"
