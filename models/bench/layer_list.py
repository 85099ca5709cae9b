"""Single layers at the sizes that real models use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import onnx
import onnx.parser

from models.runners import Array, Tensors

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Layer:
    """`nodes` compute `y` from `x`. A shape in `constants` stands for random floats."""

    name: str
    shape: Shape
    nodes: str
    constants: Mapping[str, Shape | Array] = field(default_factory=dict)
    dynamic_axes: Sequence[int] = (0,)
    dtype: str = "float32"

    def make_inputs(self) -> Tensors:
        return {"x": np.random.default_rng(1).standard_normal(self.shape).astype(self.dtype)}

    def make_model(self) -> onnx.ModelProto:
        axes = [f"d{i}" if i in self.dynamic_axes else str(n) for i, n in enumerate(self.shape)]
        element = {"float32": "float", "float64": "double"}.get(self.dtype, self.dtype)
        model = onnx.parser.parse_model(
            f"""<ir_version: 10, opset_import: ["": 20]>
            layer ({element}[{", ".join(axes)}] x) => (y) {{ {self.nodes} }}"""
        )
        generator = np.random.default_rng(0)
        for name, value in self.constants.items():
            array = (
                (generator.standard_normal(value) / 16).astype(self.dtype)
                if isinstance(value, tuple)
                else value
            )
            model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
        return model


def _integers(*values: int) -> Array:
    return np.array(values, np.int64)


def _conv(
    shape: Shape, filters: int, size: int, *, stride: int = 1, dilation: int = 1, groups: int = 1
) -> Layer:
    rank = len(shape) - 2
    options = {"s": stride, "d": dilation, "g": groups}
    name = f"conv{rank}d {shape[1]}>{filters} k{size}"
    name += "".join(f" {key}{value}" for key, value in options.items() if value > 1)
    nodes = f"""y = Conv<group = {groups}, strides = {[stride] * rank},
        dilations = {[dilation] * rank}, pads = {[size // 2 * dilation] * 2 * rank}>(x, w)"""
    return Layer(name, shape, nodes, {"w": (filters, shape[1] // groups, *[size] * rank)})


def _pool(op: str, shape: Shape, size: int, stride: int) -> Layer:
    nodes = f"y = {op}<kernel_shape = {[size] * 2}, strides = {[stride] * 2}>(x)"
    return Layer(f"{op} {shape[1]} k{size} s{stride}", shape, nodes)


def _matmul(rows: int, depth: int, columns: int, dtype: str = "float32") -> Layer:
    name = f"matmul {rows}x{depth}x{columns}{'' if dtype == 'float32' else ' f64'}"
    return Layer(name, (rows, depth), "y = MatMul(x, w)", {"w": (depth, columns)}, dtype=dtype)


_IMAGE, _TOKENS = (1, 64, 112, 112), (8, 384, 768)
_GRID = np.random.default_rng(0).uniform(-1, 1, (1, 96, 96, 2)).astype("f")

LAYERS = [
    _conv((1, 3, 224, 224), 64, 7, stride=2),
    _conv((1, 64, 56, 56), 64, 3),
    _conv((1, 128, 57, 57), 128, 3, stride=2),
    _conv((1, 960, 33, 33), 256, 3, dilation=24),
    _conv((1, 64, 256, 256), 3, 3),
    _conv((1, 32, 256, 256), 1, 1),
    _conv((1, 128, 56, 56), 128, 3, groups=32),
    _conv((1, 96, 56, 56), 96, 7, groups=96),
    _conv((1, 16, 16, 48, 48), 32, 3),
    _conv((1, 1, 64000), 512, 10, stride=5),
    _conv((1, 128, 4000), 128, 11, dilation=5),
    _conv((1, 1, 64000), 1, 255),
    Layer(
        "deconv 128>64 k2 s2",
        (1, 128, 64, 64),
        "y = ConvTranspose<strides = [2, 2]>(x, w)",
        {"w": (128, 64, 2, 2)},
    ),
    _pool("MaxPool", _IMAGE, 3, 2),
    _pool("MaxPool", (1, 1, 1024, 1024), 3, 1),
    _pool("AveragePool", _IMAGE, 2, 2),
    _matmul(1024, 1024, 1024),
    _matmul(100_000, 16, 4),
    _matmul(4, 50_000, 64),
    _matmul(512, 512, 512, "float64"),
    Layer("matmul 10000 of 4x4", (10_000, 4, 4), "y = MatMul(x, x)"),
    Layer("Softmax, last axis", _TOKENS, "y = Softmax(x)"),
    Layer("Softmax, channels", (1, 21, 256, 256), "y = Softmax<axis = 1>(x)"),
    Layer("LayerNormalization", _TOKENS, "y = LayerNormalization(x, w)", {"w": (768,)}),
    Layer("InstanceNormalization", _IMAGE, "y = InstanceNormalization(x, w, w)", {"w": (64,)}),
    Layer("ReduceSum, outer axis", _TOKENS, "y = ReduceSum(x, a)", {"a": _integers(1)}),
    Layer("ArgMax, last axis", (64, 50_000), "y = ArgMax<axis = 1>(x)"),
    Layer("ArgMax, channels", (1, 21, 256, 256), "y = ArgMax<axis = 1>(x)"),
    Layer("Transpose", _IMAGE, "y = Transpose<perm = [0, 2, 3, 1]>(x)"),
    Layer("DepthToSpace", _IMAGE, 'y = DepthToSpace<blocksize = 2, mode = "CRD">(x)'),
    Layer(
        "Pad, reflecting",
        _IMAGE,
        'y = Pad<mode = "reflect">(x, p)',
        {"p": _integers(0, 0, 3, 3, 0, 0, 3, 3)},
    ),
    *(
        Layer(
            f"Resize, {mode}",
            (1, 64, 64, 64),
            f'y = Resize<mode = "{mode}">(x, , s)',
            {"s": np.array([1, 1, 2, 2], "f")},
        )
        for mode in ("nearest", "linear")
    ),
    Layer("GridSample", (1, 32, 96, 96), "y = GridSample(x, grid)", {"grid": _GRID}, ()),
    *(Layer(op, _IMAGE, f"y = {op}(x)") for op in ("Gelu", "Sin", "Atan", "Softplus")),
    *(Layer(f"{op} f64", _IMAGE, f"y = {op}(x)", dtype="float64") for op in ("Exp", "Tanh")),
    Layer("CumSum, outer axis", _TOKENS, "y = CumSum(x, a)", {"a": np.array(1)}),
    Layer("TopK 50 of 50000", (8, 50_000), "y, i = TopK(x, k)", {"k": _integers(50)}),
    Layer("TopK, all of 20000", (1, 20_000), "y, i = TopK(x, k)", {"k": _integers(20_000)}),
    Layer("Unique", (50_000,), "y = Unique(x)", dtype="int64"),
    Layer("NonZero", (512, 512), "y = NonZero(x)", dtype="int64"),
    Layer(
        "STFT",
        (1, 64_000, 1),
        "y = STFT(x, step, window)",
        {"step": np.array(160), "window": (512,)},
        (1,),
    ),
]
