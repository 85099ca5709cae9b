"""What `tensorc compile` writes, as C programs on this and other machines use it."""

import json
import os
import re
import resource
import struct
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from onnx import helper
from support import ROOT, make_model, on_x86, parse_model, random, save_model, tensorc
from two_models import CALLER, NAMES, run_caller, save_layer

from tensorc import InferenceSession

STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic"]


def output_of(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def compile_both(folder, pattern, *flags):
    outputs = [folder / pattern.format(name) for name in NAMES]
    for seed, (name, output) in enumerate(zip(NAMES, outputs, strict=True)):
        tensorc("compile", save_layer(folder / name, seed), "-o", output, *flags)
    return outputs


def link(folder, models, *flags, language=("-std=c99", "-xc")):
    command = ["clang", *flags, *STRICT, "-I.", *language, CALLER, "-xnone", *models]
    subprocess.run([*command, "-lm", "-lpthread", "-o", "caller"], cwd=folder, check=True)
    return folder / "caller"


def defined_symbols(path, *flags):
    listing = output_of("nm", "--defined-only", "--extern-only", "-j", *flags, path)
    return {line for line in listing.split() if not line.endswith(":")}


@pytest.mark.parametrize("pattern", ["lib{}.so", "lib{}.a", "{}.o", "{}.s", "{}.ll"])
def test_two_models_link_into_one_program(tmp_path, pattern):
    models = compile_both(tmp_path, pattern)
    run_caller(link(tmp_path, models, "-Wno-override-module", "-Qunused-arguments"))
    if pattern.endswith((".a", ".o")):
        assert defined_symbols(models[0]) == {"first_model"}
        run_caller(link(tmp_path, models, "-static", "-fuse-ld=lld"))


def test_shared_library_is_small_and_needs_only_an_old_c_library(tmp_path):
    first, second = compile_both(tmp_path, "lib{}.so")
    assert defined_symbols(first, "--dynamic") == {"first_model", "tensorc_get_model"}
    headers = output_of("readelf", "--dynamic", "--version-info", "--segments", "--wide", first)
    assert set(re.findall(r"NEEDED.*\[(\w+)", headers)) <= {"libc", "libm", "libpthread"}
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", headers))) <= 28
    assert re.findall(r"LOAD .* (R.*?) +0x\w+$", headers, re.M)[-1] == "R"
    assert first.stat().st_size - 64 * 64 * 4 < 100_000

    subprocess.run(["strip", first], check=True)
    run_caller(link(tmp_path, [first, second], language=("-std=c++11", "-xc++")))


@on_x86
def test_only_the_weights_that_a_run_reads_take_memory(tmp_path):
    """Neither those of another CPU do, nor the filters that Winograd's method keeps in reserve."""
    text = "g (float[1, 512, 7, 7] x) => (y) { y = Conv<pads = [1, 1, 1, 1]>(x, w) }"
    model = save_model(parse_model(text, {"w": random((512, 512, 3, 3))}), tmp_path / "model")
    library = tmp_path / "libconv.so"
    tensorc("compile", model, "-o", library, "--cpu", "x86-64-v2,x86-64-v4")
    session = InferenceSession(library)
    session.run(None, {"x": random((1, 512, 7, 7))})

    point_bytes = 512 * 512 * 4
    assert session.get_info()["weight_bytes"] == 2 * (16 + 9) * point_bytes
    mappings = Path("/proc/self/smaps").read_text()
    kilobytes = re.findall(rf"{re.escape(str(library))}$.*?^Rss: +(\d+)", mappings, re.M | re.S)
    # A huge page at each end may come along.
    assert 16 <= 1024 * sum(map(int, kilobytes)) / point_bytes < 16 + 5


@on_x86
def test_one_library_picks_among_cpus_which_share_weights(tmp_path):
    models = compile_both(tmp_path, "lib{}.so", "--cpu", "x86-64-v2,x86-64-v4,x86-64-v3")
    # AVX-512 has wider panels, and so a copy of its own.
    assert InferenceSession(models[0]).get_info()["weight_bytes"] // (64 * 64 * 4) == 2
    caller = link(tmp_path, models)
    assert run_caller(caller) in ("x86-64-v3", "x86-64-v4")
    assert run_caller("qemu-x86_64", "-cpu", "Nehalem", caller) == "x86-64-v2"
    assert run_caller("qemu-x86_64", "-cpu", "Haswell", caller) == "x86-64-v3"


@on_x86
@pytest.mark.parametrize("pattern", ["lib{}.so", "{}.o"])
def test_a_cpu_that_lacks_features_gets_a_status(tmp_path, pattern):
    caller = link(tmp_path, compile_both(tmp_path, pattern, "--cpu", "x86-64-v3"))
    for cpu in ("qemu64", "SandyBridge"):
        result = subprocess.run(["qemu-x86_64", "-cpu", cpu, caller], capture_output=True)
        assert result.returncode == 3
        assert b"this CPU lacks features" in result.stdout


@on_x86
@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_carries_the_conversions_that_old_cpus_lack(compile_model, dtype):
    cast = helper.make_node(
        "Cast", ["x"], ["y"], to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    )
    x = np.append(random(99) * 100, [0, 1e-7, np.inf, np.nan]).astype("f")
    compile_model(make_model([cast], {"x": x}), "--cpu", "x86-64").check(
        x=x, expected=[x.astype(dtype)], rtol=0, atol=0
    )


@on_x86
def test_uses_no_instruction_that_the_runtime_does_not_check(tmp_path):
    """This CPU has scalar minimum and absolute value, which others with its vectors lack."""
    text = "g (int64 a, int64 b) => (int64 y) { m = Min(a, b) y = Abs(m) }"
    flags = ["--target", "aarch64-linux-gnu", "--cpu", "ampere1b", "--emit", "asm", "-o", "-"]
    code = tensorc("compile", save_model(text, tmp_path / "model"), *flags).stdout
    assert "cneg" in code and not re.search(r"\b([su]min|[su]max|abs)\s+[xw]\d", code)


@on_x86
@pytest.mark.parametrize("pattern", ["lib{}.so", "{}.s"])
@pytest.mark.parametrize("newer", ["neoverse-v1", "ampere1b"])
def test_cross_compiles_for_aarch64(tmp_path, pattern, newer):
    flags = ["--target", "aarch64-linux-gnu", "--cpu", f"generic,{newer}"]
    models = compile_both(tmp_path, pattern, *flags)
    caller = link(tmp_path, models, "--target=aarch64-linux-gnu", "-fuse-ld=lld")
    for cpu, picked in (("cortex-a53", "generic"), ("max", newer)):
        assert run_caller("qemu-aarch64", "-cpu", cpu, caller) == picked


@pytest.mark.parametrize("ending", [".so", ".a"])
def test_the_same_input_gives_the_same_bytes(tmp_path, ending):
    def one_cpu():
        os.sched_setaffinity(0, list(os.sched_getaffinity(0))[:1])

    results = []
    for name, limit in (("here", None), ("some where else", one_cpu)):
        folder = tmp_path / name
        folder.mkdir()
        output = folder / f"lib{name}{ending}"
        tensorc("compile", save_layer(folder / "model", 0), "-o", output, preexec_fn=limit)
        results.append((output.read_bytes(), (folder / "model.h").read_bytes()))
    assert results[0] == results[1]


@pytest.mark.parametrize("name", ["lib.so", "lib.a", "model.ll"])
def test_a_failed_write_leaves_the_old_files_alone(tmp_path, name):
    text = "g (float[n, 512] x) => (float[n, 512] y) { y = MatMul(x, w) }"
    model = save_model(parse_model(text, {"w": random((512, 512))}), tmp_path / "model")
    folder = tmp_path / "out"
    assert "model.onnx" in tensorc("compile", model, "-o", model / name, status=1).stderr

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    folder.mkdir()
    (folder / name).write_text("old")
    result = tensorc("compile", model, "-o", folder / name, status=1, preexec_fn=fill_disk)
    assert "cannot write" in result.stderr
    assert {path.name: path.read_text() for path in folder.iterdir()} == {name: "old"}


@pytest.mark.parametrize(
    ("own", "arguments"),
    [
        ("out/model.h", ["-o", "out/lib.so"]),
        ("out/model.h", ["-o", "out/lib.a"]),
        ("out/model.h", ["-o", "out/model.s"]),
        ("out/net.h", ["-o", "out/model.o", "--name", "net"]),
        ("out/model.weights", ["-o", "out/model.ll"]),
        ("out/index.html", ["-o", "out/lib.so", "--dump-dir", "out"]),
    ],
)
def test_never_replaces_a_file_of_the_users_beside_the_output(tmp_path, own, arguments):
    model, own = save_layer(tmp_path / "model", 0), tmp_path / own
    own.parent.mkdir()
    own.write_text("/* Calls a model compiled by tensorc. */\n")
    message = tensorc("compile", model, *arguments, cwd=tmp_path, status=1).stderr
    assert f"will not replace 'out/{own.name}', which tensorc did not write" in message
    assert list(own.parent.iterdir()) == [own]
    assert own.read_text() == "/* Calls a model compiled by tensorc. */\n"
    own.unlink()
    for _ in range(2):
        tensorc("compile", model, *arguments, cwd=tmp_path)


def test_replaces_the_header_of_an_earlier_release_unless_it_was_added_to(tmp_path):
    model, header = save_layer(tmp_path / "layer", 0), tmp_path / "layer.h"
    released = (ROOT / "tests" / "e2e" / "frozen" / "layer.h").read_text()
    header.write_text(released + "int mine(void);\n")
    tensorc("compile", model, cwd=tmp_path, status=1)
    header.write_text(released, newline="\r\n")
    tensorc("compile", model, cwd=tmp_path)
    assert "float32[n, 3]" not in header.read_text()


def test_the_header_does_not_take_the_outputs_place(tmp_path):
    model = save_layer(tmp_path / "model", 0)
    assert "both" in tensorc("compile", model, "-o", tmp_path / "model.h", status=1).stderr


def test_names_from_the_model_stay_inside_the_headers_comment(tmp_path):
    name = "*/ #error /* ??/ \\\né"
    model = make_model([helper.make_node("Neg", [name], ["y"])], {name: (np.float32, [name, 3])})
    tensorc("compile", save_model(model, tmp_path / "3d-net"), cwd=tmp_path)
    assert "y: float32[" in (tmp_path / "3d-net.h").read_text()
    source = '#include "3d-net.h"\ntensorc_entry entry = _3d_net_model;\n'
    command = ["clang", *STRICT, "-std=c99", "-fsyntax-only", "-xc", "-"]
    subprocess.run(command, input=source, text=True, cwd=tmp_path, check=True)
    assert InferenceSession(tmp_path / "lib3d-net.so").get_inputs()[0].name == name


def test_numbers_that_start_as_the_description_does_are_passed_over(tmp_path):
    source = save_model(parse_model("g (float[n] x) => (y) { y = Neg(x) }"), tmp_path / "model")
    tensorc("compile", source, "-o", library := tmp_path / "libmodel.so")
    contents = bytearray(library.read_bytes())
    # A size, the ABI's version and two addresses, over the first segment's tables for unwinding.
    first, count = struct.unpack_from("<Q", contents, 32)[0], contents[56]
    headers = dict(struct.unpack_from("<I4xQ", contents, first + 56 * i) for i in range(count))
    struct.pack_into("<5q", contents, headers[0x6474E550] + 7 & ~7, 128, 1, 8, 16, 1000)
    library.write_bytes(contents)
    assert json.loads(tensorc("inspect", library, "--json").stdout)["inputs"][0]["name"] == "x"
