"""Work on constants is done while compiling, also where it is too large for the interpreter."""

import re

import numpy as np
import pytest
from onnx_text import graph, ints
from support import random, save_model, tensorc

SIDE = 400
WEIGHTS = {name: random((SIDE, SIDE), seed=seed) / 20 for seed, name in enumerate("uvw")}


def kernels(model):
    text = tensorc("compile", model.path, "--stop-after", "fuse", "-o", "-").stdout
    return re.findall(r"call @([a-z_]+)_\d+", text)


def test_a_chain_of_large_products_becomes_one_weight(compile_model):
    nodes = """
        p = MatMul(u, v)
        q = Tanh(p)
        r = MatMul(q, w)
        s = Add(r, q)
        t = Transpose(s)
        y0 = MatMul(x, t)
        y1 = MatMul(x, p)"""
    model = compile_model(graph(f"float[n, {SIDE}] x", nodes, WEIGHTS))
    assert kernels(model) == ["matmul", "matmul"]
    assert model.session.get_info()["weight_bytes"] // (4 * SIDE**2) == 2
    model.check(x=random((7, SIDE)), atol=1e-4)


def test_a_large_product_in_a_branch_and_as_an_output(compile_model):
    nodes = """
        y0 = MatMul(u, w)
        y1 = If(c) <then_branch = a () => (t) { p = MatMul(u, v)  t = Add(p, x) },
                    else_branch = b () => (e) { e = Identity(x) }>"""
    model = compile_model(graph(f"bool c, float[n, {SIDE}] x", nodes, WEIGHTS))
    assert "matmul" not in kernels(model)
    for c in (True, False):
        model.check(c=np.array(c), x=random((1, SIDE)))


def test_a_result_far_larger_than_its_sources_is_not_stored(compile_model):
    given = {"u": random((3000, 8)), "v": random((8, 3000), seed=1)}
    model = compile_model(graph("float[1] x", "p = MatMul(u, v)  y = Mul(p, x)", given))
    assert model.library.stat().st_size < 2**20
    model.check(x=np.float32([2]))


def test_the_basis_of_an_stft_is_stored(compile_model):
    given = {"step": np.int64(160), "window": random(400)}
    model = compile_model(graph("float[1, n, 1] x", "y = STFT(x, step, window)", given))
    assert (
        "math.cos" not in tensorc("compile", model.path, "--stop-after", "fuse", "-o", "-").stdout
    )
    x = random((1, 900, 1))
    frames = np.lib.stride_tricks.sliding_window_view(x.ravel().astype("d"), 400)[::160]
    spectra = np.fft.rfft(frames * given["window"])
    model.check(
        x=x, expected=[np.float32(np.stack([spectra.real, spectra.imag], -1)[None])], atol=1e-4
    )


def test_a_small_file_cannot_ask_for_endless_work(compile_model):
    nodes = """
        column = Expand(row, sides)
        p = MatMul(column, column)
        top = ReduceMax(p)
        y = Add(top, x)"""
    given = {"row": random(30_000), "sides": ints(30_000, 30_000)}
    assert "matmul" in kernels(compile_model(graph("float[1] x", nodes, given)))


def test_scatters_and_scans_of_constants(compile_model):
    given = {
        "w": random((40, 30)),
        "rows": random((2, 3, 30), seed=1),
        "at": np.int64([[[5], [-1], [0]], [[7], [9], [11]]]),
        "axis": np.int64(0),
    }
    nodes = """
        p = ScatterND(w, at, rows)
        q = ScatterND<reduction = "add">(p, at, rows)
        r = CumSum(q, axis)
        t = Transpose(r)
        y0 = Add(x, p)
        y1 = MatMul(x, t)"""
    model = compile_model(graph("float[40, 30] x", nodes, given))
    text = tensorc("compile", model.path, "--stop-after", "fuse", "-o", "-").stdout
    assert not re.search(r"tensorc\.(scatter|scan)", text)
    assert kernels(model) == ["map", "matmul"]
    model.check(x=random((40, 30)), atol=1e-3)


def test_a_mask_that_would_be_a_kernel_is_stored_if_the_weights_dwarf_it(compile_model):
    given = {"u": random((90, 1)), "v": random((1, 90), seed=1), "w": random((90, 4000), seed=2)}
    nodes = "mask = Sub(u, v)  p = MatMul(x, mask)  y = MatMul(p, w)"
    model = compile_model(graph("float[n, 90] x", nodes, given))
    assert kernels(model) == ["matmul", "matmul"]
    model.check(x=random((3, 90)), atol=1e-3)


@pytest.mark.parametrize(("stored", "element_bytes"), [("f", 4), ("e", 2)])
def test_tied_embeddings_are_stored_once(compile_model, stored, element_bytes):
    table = random((3001, 70)).astype(stored).astype("f")
    nodes = "y0 = Gather(table, ids)  t = Transpose(table)  y1 = MatMul(y0, t)"
    model = compile_model(graph("int64[n] ids", nodes, {"table": table}))
    assert model.session.get_info()["weight_bytes"] // table.size == element_bytes
    ids = np.int64([0, 1, 15, 16, 63, 64, 2999, 3000, -1, 1234])
    np.testing.assert_array_equal(model.check(ids=ids, atol=1e-4)[0], table[ids])


def test_embeddings_stay_exact_beside_a_product_that_rounds_them(tmp_path):
    nodes = "y0 = Gather(table, ids)  t = Transpose(table)  y1 = MatMul(y0, t)"
    path = save_model(graph("int64[n] ids", nodes, {"table": random((3001, 70))}), tmp_path / "m")
    flags = ["--target", "aarch64-linux-gnu", "--cpu", "neoverse-v1", "--precision", "f16"]
    text = tensorc("compile", path, *flags, "--stop-after", "tile", "-o", "-").stdout
    assert "fp16fml-f16" in text
    assert set(re.findall(r"memref\.load .*: memref<\?x(f\d+)>", text)) == {"f32"}
