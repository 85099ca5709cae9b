"""Each micro-kernel is chosen where it should be, and gives its instructions."""

import re

import numpy as np
import pytest
from onnx.helper import make_node
from support import ROOT, make_model, on_x86, random, save_model, tensorc

X86, ARM = "x86_64-linux-gnu", "aarch64-linux-gnu"
TARGETS = {
    "avx512": (X86, "x86-64-v4"),
    "avx": (X86, "x86-64-v3"),
    "sse": (X86, "x86-64-v2"),
    "neon": (ARM, "generic"),
    "relaxed": ("wasm32", "relaxed-simd"),
    "wasm": ("wasm32", "generic"),
}
INSTRUCTIONS = {
    "avx512-f32-fma": r"vfmadd\d+ps.*zmm",
    "avx512-f64-fma": r"vfmadd\d+pd.*zmm",
    "avx512-i16-i8": r"vpmaddwd.*zmm",
    "avx512-i16": r"vpmaddwd.*zmm",
    "avx512-i32": r"vpmulld.*zmm",
    "avx512-i64": r"vpmullq.*zmm",
    "avx-f32-fma": r"vfmadd\d+ps.*ymm",
    "avx-f64-fma": r"vfmadd\d+pd.*ymm",
    "avx-f32": r"vmulps.*ymm",
    "avx-f64": r"vmulpd.*ymm",
    "avx-i16-i8": r"vpmaddwd.*ymm",
    "avx-i16": r"vpmaddwd.*ymm",
    "avx-i32": r"vpmulld.*ymm",
    "avx-i64": r"vpmuludq.*ymm",
    "sse-f32": r"\tmulps",
    "sse-f64": r"\tmulpd",
    "sse-i16-i8": r"\tpmaddwd",
    "sse-i16": r"\tpmaddwd",
    "sse-i32": r"\tpmulld",
    "sse-i64": r"\tpmuludq",
    "neon-f32-fma": r"fmla\tv\d+\.4s",
    "neon-f64-fma": r"fmla\tv\d+\.2d",
    "neon-f32": r"fmul\tv\d+\.4s",
    "neon-f64": r"fmul\tv\d+\.2d",
    "neon-i16-i8": r"smull2?\tv\d+\.4s",
    "neon-i16": r"smull2?\tv\d+\.4s",
    "neon-i32": r"mla\tv\d+\.4s",
    "neon-i64": r"\t(mul|madd)\tx",
    "relaxed-f32-fma": r"f32x4\.relaxed_madd",
    "relaxed-f64-fma": r"f64x2\.relaxed_madd",
    "wasm-f32": r"f32x4\.mul",
    "wasm-f64": r"f64x2\.mul",
    "wasm-i16-i8": r"i32x4\.(ext)?mul",
    "wasm-i16": r"i32x4\.(ext)?mul",
    "wasm-i32": r"i32x4\.mul",
    "wasm-i64": r"i64x2\.mul",
}


def product(kind):
    """A model whose product has the types that a row's name ends in."""
    if kind.startswith("i16"):
        # Weights leave the range of a byte when their zero point is far from their middle.
        weights = {"w": random((8, 32), np.int8), "z": np.int8(0 if kind == "i16-i8" else 127)}
        nodes = [make_node("MatMulInteger", ["x", "w", "", "z"], "y")]
        return make_model(nodes, {"x": (np.uint8, [12, 8])}, None, weights)
    dtype = {"f32": np.float32, "f64": np.float64, "i32": np.int32, "i64": np.int64}[kind[:3]]
    weights = {"w": random((8, 32), dtype), "depth": np.int64([1])}
    if kind in ("f32", "f64"):
        nodes = [make_node("Mul", "xw", "p"), make_node("ReduceSum", ["p", "depth"], "y")]
        return make_model(nodes, {"x": (dtype, [12, 8, 1])}, None, weights)
    return make_model([make_node("MatMul", "xw", "y")], {"x": (dtype, [12, 8])}, None, weights)


def test_every_row_is_listed_here():
    table = (ROOT / "compiler" / "Target" / "MicroKernelTable.cpp").read_text()
    assert re.findall(r'^  \{"([^"]+)"', table, re.MULTILINE) == list(INSTRUCTIONS)


def function_bodies(assembly, prefix):
    return "".join(
        re.findall(
            rf"^{prefix}\w*:.*?(?:\.cfi_endproc|end_function)", assembly, re.MULTILINE | re.DOTALL
        )
    )


@pytest.mark.parametrize("name", INSTRUCTIONS)
def test_row_gives_its_instructions(tmp_path, name):
    family, kind = name.split("-", 1)
    triple, cpu = TARGETS[family]
    path = save_model(product(kind), tmp_path / "product")
    command = ["compile", path, "--target", triple, "--cpu", cpu, "-o", "-"]
    assert f'micro_kernel = "{name}"' in tensorc(*command, "--stop-after", "tile").stdout
    kernel = function_bodies(tensorc(*command, "--emit", "asm").stdout, r"(?:matmul|gemm)_")
    assert len(re.findall(INSTRUCTIONS[name], kernel)) >= 12


def dense_layer():
    nodes = [make_node("MatMul", "xw", "p"), make_node("Relu", "p", "y")]
    return make_model(nodes, {"x": (np.float32, ["n", 512])}, None, {"w": random((512, 512))})


@on_x86
def test_each_cpu_of_a_library_has_the_code_that_it_would_have_alone(tmp_path):
    path = save_model(dense_layer(), tmp_path / "dense")

    def multiplications(cpus):
        text = tensorc("compile", path, "--cpu", cpus, "--emit", "asm", "-o", "-").stdout
        return sorted(re.findall(r"^\t(?:vfmadd\d+ps|mulps)\t.*$", text, re.MULTILINE))

    cpus = ["x86-64-v2", "x86-64-v3", "x86-64-v4"]
    alone = sorted(line for cpu in cpus for line in multiplications(cpu))
    assert any("zmm" in line for line in alone)
    assert multiplications(",".join(cpus)) == alone


@on_x86
@pytest.mark.parametrize(("cpus", "copies"), [("v2,v3", 1), ("v2,v3,v4", 2)])
def test_cpus_share_weights_where_their_panels_agree(compile_model, cpus, copies):
    model = compile_model(dense_layer(), "--cpu", cpus.replace("v", "x86-64-v"))
    assert model.library.stat().st_size // 2**20 == copies
    model.check(x=random((13, 512)), atol=1e-4)
