"""The Python package's cache of compiled libraries."""

import errno
import mmap
import multiprocessing
import os
import pwd
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
from support import BIN, ROOT, parse_model, save_model

import tensorc
from tensorc import claims, compiler, digest

SCALE = "g (float[n, 400] x) => (float[n, 400] y) { y = Mul(x, w) }"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TENSORC_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def count_compiles(tmp_path, monkeypatch):
    """Counts in a file, so that child processes count too."""
    tally = tmp_path / "tally"
    tally.touch()
    original = compiler.compile

    def counting(*arguments, **options):
        with tally.open("a") as file:
            file.write("x")
        return original(*arguments, **options)

    monkeypatch.setattr(compiler, "compile", counting)
    return lambda: tally.stat().st_size


def scale_by(factor):
    return parse_model(SCALE, {"w": np.full(400, factor, "f")})


def factor_of(model, **options):
    session = tensorc.InferenceSession(model, **options)
    return session.run(None, {"x": np.ones((1, 400), "f")})[0][0, 0]


def test_compiles_once_for_each_model_and_flags(tmp_path, count_compiles):
    path = save_model(scale_by(2), tmp_path / "model")
    assert (factor_of(path), factor_of(path, threads=1), count_compiles()) == (2, 2, 1)
    assert (factor_of(path, dims={"n": 1}), count_compiles()) == (2, 2)
    before = path.stat()
    save_model(scale_by(3), tmp_path / "model")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert factor_of(path) == 3


def test_notices_a_change_in_external_data(tmp_path):
    path, name = tmp_path / "model.onnx", "w" * 200
    onnx.save(scale_by(2), path, save_as_external_data=True, location=name, size_threshold=0)
    assert factor_of(path) == 2
    (tmp_path / name).write_bytes(np.full(400, 5, "f").tobytes())
    assert factor_of(path) == 5


def test_notices_a_change_in_data_beside_the_target_of_a_link(tmp_path):
    (tmp_path / "real").mkdir()
    path, link = tmp_path / "real" / "model.onnx", tmp_path / "link.onnx"
    onnx.save(scale_by(2), path, save_as_external_data=True, location="w", size_threshold=0)
    link.symlink_to(path)
    assert factor_of(link) == 2
    path.with_name("w").write_bytes(np.full(400, 5, "f").tobytes())
    assert factor_of(link) == 5


SCALE_IR = """<net version="11"><layers>
<layer id="0" name="x" type="Parameter" version="opset1"><data shape="1,400" element_type="f32"/>
  <output><port id="0" names="x"/></output></layer>
<layer id="1" name="w" type="Const" version="opset1">
  <data element_type="f32" shape="400" offset="0" size="1600"/><output><port id="0"/></output>
</layer>
<layer id="2" name="y" type="Multiply" version="opset1">
  <input><port id="0"/><port id="1"/></input><output><port id="2"/></output></layer>
<layer id="3" name="end" type="Result" version="opset1"><input><port id="0"/></input></layer>
</layers><edges>
<edge from-layer="0" from-port="0" to-layer="2" to-port="0"/>
<edge from-layer="1" from-port="0" to-layer="2" to-port="1"/>
<edge from-layer="2" from-port="2" to-layer="3" to-port="0"/>
</edges></net>"""
SCALE_TEXT = """<ir_version: 10, opset_import: ["" : 21]>
g (float[n, 400] x) => (float[n, 400] y) <float[400] w = ["location": "poids-é"]> { y = Mul(x, w) }
"""


@pytest.mark.parametrize(
    ("name", "contents", "weights"),
    [
        ("m.xml", SCALE_IR.encode(), "m.bin"),
        ("M.XML", SCALE_IR.encode(), "M.BIN"),
        ("m.onnxtxt", SCALE_TEXT.encode(), "poids-é"),
        ("m.onnxtxt", SCALE_TEXT.encode("utf-16"), "poids-é"),
    ],
    ids=["xml", "upper case", "text", "utf-16"],
)
def test_notices_a_change_in_the_weights_of_a_text_file(name, contents, weights, tmp_path):
    (tmp_path / name).write_bytes(contents)
    for factor in (2, 5):
        (tmp_path / weights).write_bytes(np.full(400, factor, "f").tobytes())
        assert factor_of(tmp_path / name) == factor


def test_takes_bytes_of_a_model_or_a_library(tmp_path):
    assert factor_of(scale_by(2).SerializeToString()) == 2
    assert factor_of(tensorc.compile(scale_by(3), tmp_path / "lib.so").read_bytes()) == 3


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_processes_share_one_compile(tmp_path, cache, count_compiles):
    path = save_model(scale_by(2), tmp_path / "model")
    with multiprocessing.get_context("fork").Pool(4) as pool:
        assert pool.map(factor_of, [path] * 4, chunksize=1) == [2] * 4
    assert count_compiles() == 1
    assert [entry.suffix for entry in cache.iterdir()] == [".so"]


def test_replaces_a_damaged_entry(cache):
    factor_of(scale_by(2))
    (entry,) = cache.iterdir()
    entry.unlink()
    entry.write_bytes(b"\x7fELF")
    assert factor_of(scale_by(2)) == 2


def test_keeps_nothing_of_a_failed_compile(cache):
    with pytest.raises(tensorc.CompileError):
        tensorc.InferenceSession(b"not a model")
    assert list(cache.iterdir()) == []


def test_evicts_what_was_used_least_recently(cache, monkeypatch):
    monkeypatch.setenv("TENSORC_CACHE_BYTES", "1")
    factor_of(scale_by(2))
    (old,) = cache.iterdir()
    os.utime(old, (0, 0))
    factor_of(scale_by(3))
    (new,) = cache.iterdir()
    assert new != old


def test_works_without_a_writable_folder(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("TENSORC_CACHE_DIR", str(tmp_path / "file" / "cache"))
    assert factor_of(scale_by(2)) == 2


def test_threads_share_one_compile(tmp_path, cache, count_compiles):
    path = save_model(scale_by(2), tmp_path / "model")
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(factor_of, [path] * 8)) == [2] * 8
    assert count_compiles() == 1
    assert [entry.suffix for entry in cache.iterdir()] == [".so"]


def test_notices_a_change_where_files_cannot_be_mapped(tmp_path, monkeypatch):
    def refuse(*arguments, **options):
        raise OSError(errno.ENODEV, "No such device")

    monkeypatch.setattr(mmap, "mmap", refuse)
    for factor in (2, 3):
        assert factor_of(save_model(scale_by(factor), tmp_path / "model")) == factor


def test_finds_external_data_whose_name_spans_two_reads(tmp_path, monkeypatch):
    monkeypatch.setattr(digest, "_BLOCK_BYTES", 7)
    test_notices_a_change_in_external_data(tmp_path)


def test_notices_a_change_in_what_a_pipe_holds(tmp_path):
    path = tmp_path / "model.onnx"
    os.mkfifo(path)
    for factor in (2, 3):
        contents = scale_by(factor).SerializeToString()
        threading.Thread(target=path.write_bytes, args=(contents,), daemon=True).start()
        assert factor_of(path) == factor


def test_keeps_nothing_of_a_model_that_changes_meanwhile(tmp_path, cache, monkeypatch):
    path, original = save_model(scale_by(2), tmp_path / "model"), compiler.compile

    def change_first(*arguments):
        save_model(scale_by(3), tmp_path / "model")
        original(*arguments)

    monkeypatch.setattr(compiler, "compile", change_first)
    with pytest.raises(tensorc.CompileError, match="changed while"):
        factor_of(path)
    assert list(cache.iterdir()) == []


def test_knows_a_compiler_by_its_bytes(tmp_path, monkeypatch, count_compiles):
    command = tmp_path / "tensorc"
    monkeypatch.setattr(compiler, "find_command", lambda: str(command))
    for build, seconds, compiles in [(1, 0, 1), (1, 100, 1), (2, 100, 2)]:
        command.write_text(f'#!/bin/sh\nexec "{BIN}/tensorc" "$@" # {build}\n')
        command.chmod(0o755)
        os.utime(command, (seconds, seconds))
        assert (factor_of(scale_by(2)), count_compiles()) == (2, compiles)


def test_an_entry_is_on_disk_before_it_has_its_name(cache, monkeypatch):
    synced = []
    monkeypatch.setattr(
        os, "fsync", lambda file: synced.append((os.fstat(file).st_ino, list(cache.glob("*.so"))))
    )
    factor_of(scale_by(2))
    (entry,) = cache.iterdir()
    assert synced == [(entry.stat().st_ino, [])]


def test_reads_a_folder_that_it_cannot_write(cache, monkeypatch, count_compiles):
    factor_of(scale_by(2))
    (entry,) = cache.iterdir()
    # Permissions would not stop the superuser.
    access = os.access
    monkeypatch.setattr(os, "access", lambda path, mode: path != cache and access(path, mode))
    assert tensorc.InferenceSession(scale_by(2)).get_info()["path"] == entry
    assert (factor_of(scale_by(71)), factor_of(scale_by(71)), count_compiles()) == (71, 71, 2)
    assert list(cache.iterdir()) == [entry]


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.001)
    return result


def has_ended(process):
    try:
        return "zombie" in Path(f"/proc/{process}/status").read_text()
    except OSError:
        return True


@pytest.mark.parametrize("stop", ["terminate", "kill"])
def test_a_stopped_process_leaves_no_compiler_and_its_files_go(tmp_path, cache, stop):
    # This model takes the compiler far longer than the signal takes.
    body = " ".join(f"y{n + 1} = Softmax<axis = {n % 2}>(y{n})" for n in range(300))
    path = save_model(f"g (float[n, m] y0) => (float[n, m] y300) {{ {body} }}", tmp_path / "slow")
    script = f"import tensorc; tensorc.InferenceSession({str(path)!r})"
    parent = subprocess.Popen([sys.executable, "-c", script], cwd=ROOT / "build" / "python")
    child = int(wait_until(Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text))
    getattr(parent, stop)()
    parent.wait()
    wait_until(lambda: has_ended(child))
    assert list(cache.glob("*/*")) == []
    factor_of(scale_by(2))
    assert [entry.suffix for entry in cache.iterdir()] == [".so"]


def test_leaves_the_files_of_a_running_compile_alone(cache):
    cache.mkdir()
    with claims.claim(cache, "0" * 64) as scratch:
        factor_of(scale_by(2))
        assert scratch.exists()


@pytest.mark.parametrize("folder", ["", "~/libraries"])
def test_makes_no_folder_named_tilde_without_a_home(tmp_path, monkeypatch, folder):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TENSORC_CACHE_DIR", folder)
    monkeypatch.delenv("XDG_CACHE_HOME")
    monkeypatch.delenv("HOME", raising=False)
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    assert factor_of(scale_by(2)) == 2
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("limit", "is_kept"),
    [("20G", True), ("1.5 gib", True), ("5M", True), ("5MB", False), ("5000000", False)],
)
def test_the_limit_may_have_a_unit(cache, monkeypatch, limit, is_kept):
    monkeypatch.setenv("TENSORC_CACHE_BYTES", limit)
    cache.mkdir()
    old = cache / f"{'0' * 64}.so"
    old.write_bytes(bytes(5_000_000))
    os.utime(old, (0, 0))
    factor_of(scale_by(2))
    assert old.exists() == is_kept


@pytest.mark.parametrize("limit", ["lots", "-1", "20X", "1,5G"])
def test_explains_a_limit_that_is_no_size(monkeypatch, count_compiles, limit):
    monkeypatch.setenv("TENSORC_CACHE_BYTES", limit)
    with pytest.raises(tensorc.Error, match=f"TENSORC_CACHE_BYTES is '{limit}', but must be"):
        factor_of(scale_by(2))
    assert count_compiles() == 0
