"""The wheel, the tarball, `cmake --install` and the CMake package, each outside the checkout."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from programs import SYSTEM_LIBRARIES, find_tools
from support import ROOT
from two_models import CALLER, NAMES, layer_weight, run_caller, save_layer

USE_PACKAGE = """
import sys, numpy, tensorc
assert tensorc.__file__.startswith(sys.argv[1]), tensorc.__file__
for model in ("model.onnx", "libmodel.so"):
    (y,) = tensorc.InferenceSession(model).run(None, {"x": numpy.eye(64, dtype="f")})
    assert numpy.allclose(y, numpy.load("expected.npy"), atol=1e-5)
if sys.argv[2] == "True":
    import onnxruntime
    assert tensorc.provider.get_library_path().startswith(sys.argv[3])
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    tensorc.provider.add_to(options)
    session = onnxruntime.InferenceSession("model.onnx", options, enable_fallback=False)
    assert numpy.allclose(session.run(None, {"x": numpy.eye(64, dtype="f")})[0], y, atol=1e-5)
"""
PROJECT = f"""
cmake_minimum_required(VERSION 3.20)
project(app C)
find_package(tensorc 0.1 REQUIRED)
tensorc_add_model(first first.onnx FLAGS --dim n=1..512)
tensorc_add_model(other second.onnx SHARED NAME second)
add_executable(app "{CALLER}")
target_link_libraries(app PRIVATE first other)
"""


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def check_installation(folder, command, prefix, packages):
    """Compiles and runs a model with nothing on PATH. Gives the compiler's libraries."""
    save_layer(folder / "model", 0)
    np.save(folder / "expected.npy", np.tanh(layer_weight(0)))
    bare = {"PATH": "/nonexistent", "HOME": str(folder), "PYTHONPATH": str(packages)}
    run(command, "compile", "model.onnx", cwd=folder, env=bare)
    for output in ("model.dll", "model.wasm", "libmodel.dylib"):
        run(command, "compile", "model.onnx", "-o", output, cwd=folder, env=bare)
    has_provider = str((ROOT / "build" / "lib" / "libtensorc_provider.so").exists())
    run(sys.executable, "-c", USE_PACKAGE, packages, has_provider, prefix, cwd=folder, env=bare)
    return re.findall(r"=> (.+) \(", run("ldd", prefix / "bin" / "tensorc"))


def check_self_contained(libraries, prefix):
    outside = [Path(path).name for path in libraries if not path.startswith(str(prefix))]
    assert {name.partition(".")[0] for name in outside} <= SYSTEM_LIBRARIES
    licences = prefix / "share" / "doc" / "tensorc"
    assert (licences / "LICENSE").exists()
    assert list(licences.glob("third-party/llvmdev/**/LICENSE*"))
    assert list(licences.glob("third-party/libarchive/COPYING"))
    assert (licences / "third-party" / "wasi-libc.txt").exists()
    assert list(licences.glob("third-party/onnx/LICENSE*"))


def test_wheel_and_tarball(tmp_path):
    if find_tools() != (ROOT / ".toolchain" / "bin").resolve():
        pytest.skip("packages are made only with the pinned toolchain")
    tarball, wheel = sorted(
        run(ROOT / "cmake" / "package" / "make-packages", tmp_path / "dist").splitlines(),
        key=lambda path: path.endswith(".whl"),
    )

    audit = " ".join(run(sys.executable, "-m", "auditwheel", "show", wheel).split())
    oldest = re.search(r'consistent with the following platform tag: "manylinux_2_(\d+)', audit)
    assert oldest and int(oldest[1]) <= 28 and "manylinux_2_28" in wheel, audit

    site = tmp_path / "site"
    run(sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--target", site, wheel)
    prefix = site / "tensorc"
    check_self_contained(
        check_installation(tmp_path, site / "bin" / "tensorc", prefix, site), prefix
    )

    prefix = tmp_path / "unpacked here"
    prefix.mkdir()
    run("tar", "-xf", tarball, "-C", prefix, "--strip-components=1")
    command, packages = prefix / "bin" / "tensorc", prefix / "lib" / "python"
    check_self_contained(check_installation(tmp_path, command, prefix, packages), prefix)
    run("rm", "-r", site, prefix, tmp_path / "dist")


def test_cmake_install_and_package(tmp_path):
    prefix = tmp_path / "prefix"
    run("cmake", "--install", ROOT / "build", "--prefix", prefix)
    check_installation(tmp_path, prefix / "bin" / "tensorc", prefix, prefix / "lib" / "python")

    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    for seed, name in enumerate(NAMES):
        save_layer(tmp_path / name, seed)
    build = tmp_path / "build"
    environment = os.environ | {"CMAKE_PREFIX_PATH": str(prefix)}
    run("cmake", "-GNinja", "-S", tmp_path, "-B", build, env=environment)
    run("cmake", "--build", build)
    run_caller(build / "app")

    for seed, name in enumerate(NAMES, 2):
        save_layer(tmp_path / name, seed)
    run("cmake", "--build", build)
    run_caller(build / "app", seeds=(2, 3))
