"""Libraries for Windows, macOS, musl and Android. test_web.py has what is WebAssembly's alone."""

import hashlib
import json
import os
import re
import struct
import subprocess

import numpy as np
import onnx
import pytest
from onnx.helper import make_node
from programs import MINGW, require
from random_graphs import GENERATORS
from random_graphs.trial import Trial
from support import BIN, EXPORTS, ROOT, make_model, on_x86, random, save_model, tensorc
from test_containers import FEEDS, MIXED
from test_deploy import STRICT, compile_both, output_of
from two_models import CALLER, NAMES, run_caller, save_layer

from models.layout import DataSet, write_data_sets
from tensorc import compile

EXAMPLE = ROOT / "models" / "example"
RUNNABLE = ["x86_64-windows", "wasm32", "x86_64-linux-musl", "aarch64-linux-gnu"]
MACOS = {"arm64-apple-macos": "ARM64", "x86_64-apple-macos": "X86_64"}
UNRUNNABLE = [*MACOS, "aarch64-linux-android", "x86_64-linux-android"]

pytestmark = on_x86


def save_needy_case(folder):
    """A model that needs all that a platform supplies: libm, builtins and thread-locals."""
    text = """g (double[n, k, k] a, float[m] x) =>
        (double[n] d, float[m] r, float[m] h, float[m] b, double[m] s, float[m] t) {
      d = Det(a)
      r = Round(x)
      half = Cast<to = 10>(x)
      h = Cast<to = 1>(half)
      brain = Cast<to = 16>(x)
      b = Cast<to = 1>(brain)
      wide = Cast<to = 11>(x)
      s = Sin(wide)
      t = Atan(x)
    }"""
    folder.mkdir(parents=True)
    a, x = random((40, 20, 20), np.float64), np.append(random(50) * 9, [0.5, 1.5, -2.5]).astype("f")
    narrowed = [x.astype(onnx.helper.tensor_dtype_to_np_dtype(to)).astype("f") for to in (10, 16)]
    outputs = [np.linalg.det(a), np.round(x), *narrowed, np.sin(x.astype("d")), np.arctan(x)]
    write_data_sets(folder, [DataSet({"a": a, "x": x}, dict(zip("drhbst", outputs, strict=True)))])
    return save_model(text, folder / "model")


@pytest.mark.parametrize("target", RUNNABLE)
def test_check_runs_a_zoo_on_the_target(tmp_path, target):
    save_needy_case(tmp_path / "needy")
    # The oldest CPU has the fewest instructions, and so the most calls.
    flags = ["--target", target, "--cpu", "x86-64" if "x86" in target else "generic"]
    cases = [tmp_path / "needy", EXPORTS / "bigru_script"]
    assert "2 pass" in tensorc("check", *cases, *flags, "--threads=3", "--timeout=100").stdout


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("generator", GENERATORS)
@pytest.mark.parametrize("machine", ["windows", "wasm"])
def test_random_graph(machine, generator, seed, tmp_path):
    trial = Trial(GENERATORS[generator](seed), tmp_path, machine)
    trial.check(trial.graph.outputs)


@pytest.mark.parametrize("target", RUNNABLE[:2])
def test_run_reports_the_models_errors_from_the_target(tmp_path, target):
    require("node" if target == "wasm32" else "wine")
    model = save_model(
        "g (float[n] x, int64[1] i) => (float[1] y) { y = Gather(x, i) }", tmp_path / "m"
    )
    np.savez(tmp_path / "in", x=np.float32([1, 2]), i=np.int64([-1 << 32]))
    arguments = ["run", model, "-i", tmp_path / "in.npz"]
    message = tensorc(*arguments, "--target", target, status=1).stderr
    assert "-4294967296" in message and message == tensorc(*arguments, status=1).stderr


@pytest.mark.parametrize("target", RUNNABLE[:2])
def test_strings_and_containers_pass_to_and_from_the_target(tmp_path, target):
    np.savez(tmp_path / "images", *FEEDS["images"])
    np.savez(tmp_path / "rest", names=["", "\ufeff猫"], scores=FEEDS["scores"])
    model = save_model(MIXED, tmp_path / "model")
    arguments = ["run", model, "-i", f"images={tmp_path}/images.npz", "-i", tmp_path / "rest.npz"]
    printed = tensorc(*arguments, "--target", target).stdout
    assert "猫!" in printed and printed == tensorc(*arguments).stdout
    tensorc("bench", model, "--target", target, "--runs=1")


@pytest.mark.parametrize("target", RUNNABLE[:3])
def test_each_c_library_reads_and_writes_numerals_alike(tmp_path, target):
    text = "g (string[n] s) => (string[n] t) { x = Cast<to = 11>(s) t = Cast<to = 8>(x) }"
    np.save(tmp_path / "s", ["1e10", "-INF", "nan", "0.1", "123456.789", "4e-320"])
    arguments = ["run", save_model(text, tmp_path / "model"), "-i", tmp_path / "s.npy"]
    printed = tensorc(*arguments, "--target", target).stdout
    assert "1e+10" in printed and printed == tensorc(*arguments).stdout


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("wasm32", "node is missing; Debian has it in nodejs"),
        ("aarch64-linux-gnu", "qemu-aarch64 is missing"),
        ("arm64-apple-macos", "Linux has no runner"),
    ],
)
def test_check_says_when_the_runner_is_missing(target, cause):
    bare = os.environ | {"PATH": "/nonexistent"}
    result = tensorc("check", EXPORTS, "--target", target, env=bare, status=1)
    assert f"cannot run code for {target}: {cause}" in result.stderr and not result.stdout


@pytest.mark.parametrize("target", RUNNABLE + UNRUNNABLE)
def test_inspect_reads_a_library_back_whose_bytes_are_always_the_same(tmp_path, target):
    model = save_layer(tmp_path / "layer", 0)
    for folder in ("here", "some where else"):
        tensorc("compile", model, "--target", target, "--cpu=all", "-o", f"{tmp_path / folder}/")
    files = {path.name: path.read_bytes() for path in (tmp_path / "here").iterdir()}
    assert files == {p.name: p.read_bytes() for p in (tmp_path / "some where else").iterdir()}
    names = {
        "windows": {"layer.dll", "layer.lib", "layer.h"},
        "wasm32": {"layer.wasm", "layer.mjs", "layer.d.mts"},
        "macos": {"liblayer.dylib", "layer.h"},
    }
    assert set(files) == names.get(target.split("-")[-1], {"liblayer.so", "layer.h"})

    library = tmp_path / "here" / max(files, key=lambda name: len(files[name]))
    report = json.loads(tensorc("inspect", library, "--json").stdout)
    assert [(port["name"], port["shape"]) for port in report["inputs"]] == [("x", ["n", 64])]
    assert report["flags"] == f"--target {target} --cpu all"
    assert report["weight_bytes"] >= 64 * 64 * 4
    assert ("x86-64-v4" in report["cpus"]) == ("x86" in target)
    library.write_bytes(files[library.name][:2000])
    assert "damaged" in tensorc("inspect", library, status=1).stderr


@pytest.mark.parametrize(
    ("target", "rows"), [("wasm32", 16500), ("x86_64-windows", 8500), ("arm64-apple-macos", 16500)]
)
def test_a_model_that_is_too_large_is_refused_before_any_stage(tmp_path, target, rows):
    model = make_model([make_node("MatMul", "xw", "y")], {"x": (np.float32, [1, rows])})
    weight = model.graph.initializer.add(name="w", data_type=1, dims=[rows, 65536], data_location=1)
    weight.external_data.add(key="location", value="hole")
    with (tmp_path / "hole").open("wb") as file:
        file.truncate(rows * 65536 * 4)
    path = save_model(model, tmp_path / "large")
    flags = ["--target", target, "--stop-after=import", "-o", tmp_path / "large.mlir"]
    message = tensorc("compile", path, *flags, status=1).stderr
    assert f"too large for {target}: its weights take {rows * 65536 * 4e-9:.2f} GB" in message


def test_text_keeps_its_target_whatever_the_outputs_ending(tmp_path):
    text, model = tmp_path / "net.mlir", save_layer(tmp_path / "net", 0)
    tensorc("compile", model, "--target=wasm32", "--stop-after=llvm", "-o", text)
    tensorc("compile", text, "-o", tmp_path / "net.wasm")
    assert "is for wasm32" in tensorc("compile", text, "-o", tmp_path / "net.dll", status=2).stderr


def test_python_names_a_library_as_its_target_does(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert compile(save_layer(tmp_path / "net", 0), target="wasm32") == tmp_path / "net.wasm"
    assert (tmp_path / "net.mjs").exists()


@pytest.mark.parametrize("own", ["net.lib", "net.mjs", "net.d.mts"])
def test_never_replaces_a_file_of_the_users_beside_the_library(tmp_path, own):
    # The output's ending names the target.
    output = tmp_path / "out" / ("net.dll" if own == "net.lib" else "net.wasm")
    command = ["compile", save_layer(tmp_path / "model", 0), "-o", output]
    for _ in range(2):
        tensorc(*command)
    output.with_name(own).write_text("// Mine.\n")
    assert "will not replace" in tensorc(*command, status=1).stderr


@pytest.mark.parametrize(
    ("target", "compiler", "runner"),
    [("x86_64-windows", MINGW, ["wine"]), ("x86_64-linux-musl", "musl-gcc", [])],
)
def test_the_demos_c_program_runs(tmp_path, target, compiler, runner):
    tensorc("compile", EXAMPLE / "digits.onnx", "--target", target, cwd=tmp_path)
    flags = ["-I.", "-L.", "-ldigits", "-Wl,-rpath,$ORIGIN", "-o", "digits.exe"]
    subprocess.run([compiler, *STRICT, EXAMPLE / "main.c", *flags], cwd=tmp_path, check=True)
    printed = output_of(*runner, tmp_path / "digits.exe", EXAMPLE / "held_out.txt")
    assert int(re.search(r"(\d+) of 300 held-out digits are right", printed)[1]) > 0.97 * 300


def test_a_program_built_as_msvc_would_links_to_two_dlls(tmp_path):
    compile_both(tmp_path, "{}.dll", "--cpu", "all")
    source = """#include "first.h"
      #include "second.h"
      int start(void) {
        tensorc_context *context;
        tensorc_status status = tensorc_context_create(second_model(), NULL, &context);
        return status ? status : first_model()->name[0] + second_model()->name[0];
      }"""
    (tmp_path / "main.c").write_text(source)
    command = [
        "clang",
        "--target=x86_64-pc-windows-msvc",
        "-ffreestanding",
        "-nostdlib",
        *STRICT,
    ]
    command += ["-fuse-ld=lld", "-Wl,-entry:start,-subsystem:console", "-o", "main.exe"]
    subprocess.run([*command, "main.c", "first.lib", "second.lib"], cwd=tmp_path, check=True)
    assert subprocess.run(["wine", tmp_path / "main.exe"]).returncode == ord("f") + ord("s")


def test_windows_has_every_function_that_a_dll_may_import():
    """Wine exports some that Windows lacks. MinGW's import libraries list those of Windows.

    They leave out `__chkstk`, the one function that is taken from ntdll, since MinGW has its own.
    """
    for name in ("kernel32", "ucrtbase"):
        wanted = (BIN.parent / "runtime" / "x86_64-windows" / f"{name}.lib.def").read_text().split()
        library = output_of(MINGW, f"-print-file-name=lib{name}.a").strip()
        listed = set(re.findall(r" I __imp_(\w+)", output_of("llvm-nm", library)))
        assert set(wanted[3:]) - listed == set()


@pytest.mark.parametrize(
    ("settings", "runner"),
    [
        (["-DCMAKE_SYSTEM_NAME=Windows", f"-DCMAKE_C_COMPILER={MINGW}"], ["wine"]),
        (["-DCMAKE_C_COMPILER=musl-gcc"], []),
    ],
    ids=["windows", "musl"],
)
def test_cmake_follows_its_target_system(tmp_path, monkeypatch, settings, runner):
    require(settings[-1].partition("=")[2])
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.20)
        project(app C)
        find_package(tensorc REQUIRED)
        tensorc_add_model(first first.onnx)
        tensorc_add_model(second second.onnx SHARED)
        add_executable(app "{CALLER}")
        target_link_libraries(app PRIVATE first second)""")
    for seed, name in enumerate(NAMES):
        save_layer(tmp_path / name, seed)
    build = tmp_path / "build"
    output_of("cmake", "-S", tmp_path, "-B", build, f"-DCMAKE_PREFIX_PATH={BIN.parent}", *settings)
    output_of("cmake", "--build", build)
    monkeypatch.chdir(build / "second.tensorc")  # Where Windows looks for the DLL.
    [program] = build.glob("app*")
    assert run_caller(*runner, program) in ("x86-64-v2", "x86-64-v3")


def assert_signed(library):
    """The signature's directory has a right hash of each page of the file before it."""
    commands = output_of("llvm-objdump", "--macho", "--private-headers", library)
    start = int(re.search(r"LC_CODE_SIGNATURE\s+cmdsize 16\s+dataoff (\d+)", commands)[1])
    data = library.read_bytes()
    directory = data[start + struct.unpack_from(">I", data, start + 16)[0] :]
    magic, flags, hashes, limit, page = struct.unpack_from(">I8xII12xI3xB", directory)
    assert (magic, flags & 2, limit) == (0xFADE0C02, 2, start)
    pages = [data[at : min(at + 2**page, limit)] for at in range(0, limit, 2**page)]
    assert directory[hashes:].startswith(b"".join(hashlib.sha256(p).digest() for p in pages))


@pytest.mark.parametrize("target", MACOS)
def test_structure_of_macos_libraries(tmp_path, target):
    model = save_needy_case(tmp_path / "needy")
    flags = ["--target", target, "--cpu", "x86-64-v2" if "x86" in target else "apple-m2"]
    library, archive = tmp_path / "libm.dylib", tmp_path / "libm.a"
    for output in (library, archive):
        tensorc("compile", model, "-o", output, *flags)
    headers = output_of("llvm-objdump", "--macho", "--private-headers", library)
    assert re.search(rf"MH_MAGIC_64 +{MACOS[target]} .* DYLIB", headers) and "minos 11.0" in headers
    assert re.findall(r"\n +name (\S+)", headers) == [
        "@rpath/libm.dylib",
        "/usr/lib/libSystem.B.dylib",
    ]
    assert re.search(r"segname __TENSORC\n(.*\n){5} *initprot r--", headers)
    assert_signed(library)

    def list_exports(path):
        return re.findall(r" T (\w+)", output_of("llvm-nm", "--extern-only", path))

    assert list_exports(library) == ["_model_model", "_tensorc_get_model"]
    assert list_exports(archive) == ["_model_model"]
    stub = BIN.parent / "runtime" / "x86_64-macos" / "libSystem.tbd"
    command = [
        "ld64.lld",
        "-arch",
        target.split("-")[0],
        "-platform_version",
        "macos",
        "11",
        "11",
    ]
    output_of(
        *command, "-fatal_warnings", "-e", "_model_model", archive, stub, "-o", tmp_path / "app"
    )


@pytest.mark.parametrize("target", MACOS)
def test_a_dylib_points_to_the_weights_that_linux_would_have(tmp_path, target):
    model, arch = save_layer(tmp_path / "layer", 0), target.split("-")[0]
    tensorc("compile", model, "--target", target, cwd=tmp_path)
    tensorc("compile", model, "--target", f"{arch}-linux-musl", cwd=tmp_path)
    library = tmp_path / "liblayer.dylib"
    headers = output_of("llvm-objdump", "--macho", "--private-headers", "--rebase", library)
    pattern = r"sectname __weights\n.*\n +addr (\w+)\n +size (\w+)\n +offset (\d+)"
    address, size, offset = (int(text, 0) for text in re.search(pattern, headers).groups())
    data = library.read_bytes()
    assert address % 64 == 0 and size > 64 * 64 * 4
    assert data[offset : offset + size - 1] in (tmp_path / "liblayer.so").read_bytes()
    # Addresses are offsets in the segment of constants.
    pointers = [int(at, 16) for at in re.findall(r"__DATA_CONST +\w+ +(\w+) +pointer", headers)]
    assert [struct.unpack_from("<Q", data, at)[0] for at in pointers].count(address) == 2


@pytest.mark.parametrize("arch", ["aarch64", "x86_64"])
def test_structure_of_android_libraries(tmp_path, arch):
    library = tmp_path / "libnet.so"
    flags = ["--target", f"{arch}-linux-android", "--cpu", "x86-64" if "x86" in arch else "generic"]
    tensorc("compile", save_needy_case(tmp_path / "needy"), "-o", library, *flags)
    headers = output_of("llvm-readelf", "--dynamic", "--segments", "--version-info", library)
    assert re.findall(r"(?:NEEDED|SONAME).*\[(.+)]", headers) == ["libm.so", "libc.so", "libnet.so"]
    assert "GLIBC" not in headers and "TEXTREL" not in headers
    assert min(int(a, 16) for a in re.findall(r"LOAD .* (0x\w+)$", headers, re.M)) >= 16384
    if arch == "aarch64":  # Android keeps this register for itself.
        assert not re.search(r"\b[wx]18\b", output_of("llvm-objdump", "-d", library))


def test_android_code_runs_under_musl_whose_libraries_have_the_same_names(tmp_path):
    models = compile_both(tmp_path, "lib{}.so", "--target", "x86_64-linux-android")
    command = ["musl-gcc", "-I.", CALLER, *models, "-Wl,-rpath,$ORIGIN", "-o", "caller"]
    subprocess.run(command, cwd=tmp_path, check=True)
    run_caller(tmp_path / "caller")
