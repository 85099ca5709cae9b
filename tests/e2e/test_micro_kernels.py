"""Each micro-kernel is chosen where it should be, and gives its instructions."""

import re

import numpy as np
import pytest
from onnx.helper import make_node
from onnx.reference import ReferenceEvaluator
from support import (
    ROOT,
    assert_close,
    make_model,
    on_x86,
    random,
    reference_session,
    save_model,
    tensorc,
)

X86, ARM = "x86_64-linux-gnu", "aarch64-linux-gnu"
TARGETS = {
    "avx512bf16": (X86, "sapphirerapids"),
    "avx512vnni": (X86, "cascadelake"),
    "avx512": (X86, "x86-64-v4"),
    "avxvnni": (X86, "alderlake"),
    "avx": (X86, "x86-64-v3"),
    "sse": (X86, "x86-64-v2"),
    "bf16": (ARM, "neoverse-v1"),
    "fp16fml": (ARM, "neoverse-v1"),
    "i8mm": (ARM, "neoverse-v1"),
    "dotprod": (ARM, "neoverse-n1"),
    "neon": (ARM, "generic"),
    "relaxed": ("wasm32", "relaxed-simd"),
    "wasm": ("wasm32", "generic"),
}
INSTRUCTIONS = {
    "avx512bf16-bf16-w": r"vdpbf16ps.*zmm",
    "avx512bf16-bf16": r"vdpbf16ps.*zmm",
    "avx512vnni-u8-i8-w": r"vpdpbusd.*zmm",
    "avx512vnni-u8-i8": r"vpdpbusd.*zmm",
    "avx512vnni-i8-u8": r"vpdpbusd.*zmm",
    "avx512vnni-i8-u4": r"vpdpbusd.*zmm",
    "avx512-u8-i8-x2": r"vpmaddubsw.*zmm",
    "avx512-u8-i8": r"vpmaddubsw.*zmm",
    "avx512-i8-u4": r"vpmaddubsw.*zmm",
    "avxvnni-u8-i8": r"vpdpbusd.*ymm",
    "avxvnni-i8-u8": r"vpdpbusd.*ymm",
    "avxvnni-i8-u4": r"vpdpbusd.*ymm",
    "avx-u8-i8-x2": r"vpmaddubsw.*ymm",
    "avx-u8-i8": r"vpmaddubsw.*ymm",
    "avx-i8-u4": r"vpmaddubsw.*ymm",
    "avx512-f32-cross": r"vpbroadcastd.*\), %zmm",
    "avx512-f32-fma-w": r"vfmadd\d+ps.*zmm",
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
    "bf16-bf16": r"bfdot\tv\d+\.4s",
    "fp16fml-f16": r"fmlal2?\tv\d+\.4s",
    "i8mm-i8-i8": r"smmla\tv\d+\.4s",
    "dotprod-i8-i8": r"sdot\tv\d+\.4s",
    "dotprod-i8-u4": r"sdot\tv\d+\.4s",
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
    "wasm-i16-i8": r"i32x4\.dot_i16x8_s",
    "wasm-i16": r"i32x4\.dot_i16x8_s",
    "wasm-i32": r"i32x4\.mul",
    "wasm-i64": r"i64x2\.mul",
}


def byte_product(kind, columns):
    """The larger the weights, the fewer products of bytes fit in 16 bits."""
    reach = {"u8-i8-x2": 32, "u8-i8": 64}.get(kind, 127)
    generator = np.random.default_rng(0)
    is_image = kind == "i16"  # Winograd's transform makes bytes wider.
    w = generator.choice(np.int8([-reach, reach]), (32, 16, 3, 3) if is_image else (64, columns))
    x = generator.integers(0, 256, (1, 16, 8, 8) if is_image else (13, 64), np.uint8)
    node = make_node("ConvInteger" if is_image else "MatMulInteger", "xwz", "y")
    return make_model([node], {"x": x}, None, {"w": w, "z": np.uint8(3)}), x


def block_product(bits):
    """Each block of activations is whole numbers up to 127, so rounding changes nothing."""
    generator = np.random.default_rng(0)
    x = generator.integers(-127, 128, (13, 64)).astype("f")
    x[:, ::32] = 127
    weights = {"w": generator.integers(0, 256, (32, 2, 4 * bits), np.uint8), "s": random((32, 2))}
    options = {"K": 64, "N": 32, "bits": bits, "block_size": 32, "accuracy_level": 4}
    node = make_node("MatMulNBits", "xws", "y", domain="com.microsoft", **options)
    return make_model([node], {"x": x}, None, weights), x


def product(kind):
    """A model whose product has the types that a row's name ends in, and an input for it."""
    columns, kind = 64 if kind.endswith("-w") else 32, kind.removesuffix("-w")
    if kind in ("i8-u4", "i8-u8"):
        return block_product(int(kind[-1]))
    if kind.startswith(("i16", "u8", "i8")):
        return byte_product(kind, columns)
    if kind == "f32-cross":
        x = random((13, 64))
        return make_model(
            [make_node("MatMul", "xw", "y")], {"x": x}, None, {"w": random((64, 64))}
        ), x
    dtype = {"f64": np.float64, "i32": np.int32, "i64": np.int64}.get(kind[:3], np.float32)
    # Small integers are exact in every type. An odd depth leaves half of a last pair.
    x, w = (random(shape, np.int8).astype(dtype) for shape in ((13, 9), (9, columns)))
    if kind in ("f32", "f64"):
        nodes = [make_node("Mul", "xw", "p"), make_node("ReduceSum", ["p", "depth"], "y")]
        x = x[..., None]
        return make_model(nodes, {"x": x}, None, {"w": w, "depth": np.int64([1])}), x
    return make_model([make_node("MatMul", "xw", "y")], {"x": x}, None, {"w": w}), x


def prepare(tmp_path, name):
    family, kind = name.split("-", 1)
    triple, cpu = TARGETS[family]
    model, x = product(kind)
    precision = "bf16" if "bf16" in kind else "f16" if kind == "f16" else "f32"
    flags = [
        "--target",
        triple,
        "--cpu",
        "znver4" if "cross" in kind else cpu,
        "--precision",
        precision,
    ]
    return save_model(model, tmp_path / "product"), x, flags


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
    path, _, flags = prepare(tmp_path, name)
    command = ["compile", path, *flags, "-o", "-"]
    assert f'micro_kernel = "{name}"' in tensorc(*command, "--stop-after", "tile").stdout
    kernel = function_bodies(tensorc(*command, "--emit", "asm").stdout, r"(?:matmul|conv|gemm)_")
    # There is one for each register of the tile.
    assert len(re.findall(INSTRUCTIONS[name], kernel)) >= (8 if "wasm32" in str(flags) else 12)


@on_x86
@pytest.mark.parametrize(
    "name", [name for name in INSTRUCTIONS if re.match(r"(?!wasm).*-(.8|i16|b?f16)", name)]
)
def test_row_of_narrow_types_gives_the_right_sums(tmp_path, name):
    """Arm's rows run under QEMU. Those that this CPU lacks run in plain arithmetic."""
    path, x, flags = prepare(tmp_path, name)
    # ONNX Runtime's MatMulInteger saturates on large weights.
    is_bytes = x.dtype == np.uint8
    reference = ReferenceEvaluator(str(path)) if is_bytes else reference_session(path)
    (expected,) = reference.run(None, {"x": x})
    if X86 in flags:
        tensorc("compile", path, *flags, "--stop-after", "tile", "-o", path := tmp_path / "t.mlir")
        flags = ["--cpu", "native"]
    np.save(tmp_path / "x.npy", x)
    tensorc("run", path, *flags, "-i", tmp_path / "x.npy", "--output-dir", tmp_path)
    assert_close([np.load(tmp_path / "y.npy")], [expected], atol=1e-6 * np.abs(expected).max())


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


@pytest.mark.parametrize(
    ("bounds", "algorithm"), [("1..999", "winograd4"), ("1..8", "winograd2"), ("1..3", "gemm")]
)
def test_the_schedule_follows_the_bounds_of_a_dimension(compile_model, bounds, algorithm):
    node = make_node("Conv", "xw", "y", pads=[1] * 4)
    inputs, weights = {"x": (np.float32, [1, 16, "n", "n"])}, {"w": random((16, 16, 3, 3))}
    flags = ["--dim", f"n={bounds}"]
    model = compile_model(make_model([node], inputs, None, weights), *flags)
    text = tensorc("compile", model.path, *flags, "--stop-after", "tile", "-o", "-").stdout
    assert f"#tensorc.schedule<{algorithm}" in text
    model.check(x=random((1, 16, 3, 3)), atol=1e-3)
