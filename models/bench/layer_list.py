"""Single layers at the sizes that real models use, by family."""

from collections.abc import Iterator

import numpy as np

from models.bench.layer import Shape, Written
from models.runners import Array

_IMAGE, _TOKENS, _CLASSES = (1, 64, 112, 112), (8, 384, 768), (1, 21, 256, 256)
_PHOTO, _VOLUME, _SOUND = (1, 3, 481, 641), (1, 16, 16, 48, 48), (1, 128, 4001)


def _integers(*values: int) -> Array:
    return np.array(values, np.int64)


def _uniform(low: float, high: float, shape: Shape, dtype: str = "float32") -> Array:
    return np.random.default_rng(2).uniform(low, high, shape).astype(dtype)


def _spell(shape: Shape) -> str:
    return "x".join(map(str, shape))


def _conv(
    shape: Shape, filters: int, size: int, *, stride: int = 1, dilation: int = 1, groups: int = 1
) -> Written:
    rank = len(shape) - 2
    options = {"s": stride, "d": dilation, "g": groups}
    name = f"conv{rank}d {shape[1]}>{filters} k{size}"
    name += "".join(f" {key}{value}" for key, value in options.items() if value > 1)
    nodes = f"""y = Conv<group = {groups}, strides = {[stride] * rank},
        dilations = {[dilation] * rank}, pads = {[size // 2 * dilation] * 2 * rank}>(x, w)"""
    return Written(name, shape, nodes, {"w": (filters, shape[1] // groups, *[size] * rank)})


def _deconv(shape: Shape, filters: int, size: int, stride: int) -> Written:
    rank = len(shape) - 2
    name = f"deconv{rank}d {shape[1]}>{filters} k{size} s{stride}"
    nodes = f"y = ConvTranspose<strides = {[stride] * rank}>(x, w)"
    return Written(name, shape, nodes, {"w": (shape[1], filters, *[size] * rank)})


def _convolutions() -> Iterator[Written]:
    yield _conv((1, 3, 224, 224), 64, 7, stride=2)
    yield _conv((1, 64, 56, 56), 64, 3)
    yield _conv((1, 128, 57, 57), 128, 3, stride=2)
    yield _conv((1, 960, 33, 33), 256, 3, dilation=24)
    yield _conv((1, 64, 256, 256), 3, 3)
    yield _conv((1, 32, 256, 256), 1, 1)
    yield _conv((1, 128, 56, 56), 128, 3, groups=32)
    yield _conv((1, 96, 56, 56), 96, 7, groups=96)
    yield _conv(_VOLUME, 32, 3)
    yield _conv((1, 1, 64000), 512, 10, stride=5)
    yield _conv((1, 128, 4000), 128, 11, dilation=5)
    yield _conv((1, 1, 64000), 1, 255)
    yield _deconv((1, 128, 64, 64), 64, 2, 2)
    yield _deconv((1, 256, 400), 128, 16, 8)


def _pools() -> Iterator[Written]:
    for op, shape, size, stride in [
        ("MaxPool", _IMAGE, 3, 2),
        ("MaxPool", (1, 1, 1024, 1024), 3, 1),
        ("MaxPool", _VOLUME, 2, 2),
        ("AveragePool", _IMAGE, 2, 2),
        ("AveragePool", _SOUND, 4, 2),
    ]:
        rank = len(shape) - 2
        nodes = f"y = {op}<kernel_shape = {[size] * rank}, strides = {[stride] * rank}>(x)"
        yield Written(f"{op}{rank}d {shape[1]} k{size} s{stride}", shape, nodes)
    for shape in (_IMAGE, (8, 2048, 7, 7)):
        yield Written(f"GlobalAveragePool {_spell(shape)}", shape, "y = GlobalAveragePool(x)")


def _products() -> Iterator[Written]:
    for rows, depth, columns, dtype in [
        (1024, 1024, 1024, "float32"),
        (100_000, 16, 4, "float32"),
        (4, 50_000, 64, "float32"),
        (512, 512, 512, "float64"),
        (256, 256, 256, "int32"),
    ]:
        name, weights = f"matmul {rows}x{depth}x{columns}", {"w": (depth, columns)}
        yield Written(name, (rows, depth), "y = MatMul(x, w)", weights, dtype=dtype)
    yield Written("matmul 10000 of 4x4", (10_000, 4, 4), "y = MatMul(x, x)")
    yield Written("Einsum of pairs", (16, 128, 64), 'y = Einsum<equation = "bid,bjd->bij">(x, x)')
    for op, gates, batch, hidden in [("LSTM", 4, 1, 256), ("LSTM", 4, 16, 128), ("GRU", 3, 1, 256)]:
        yield Written(
            f"{op} {batch}x{hidden}",
            (100, batch, hidden),
            f"y = {op}<hidden_size = {hidden}>(x, w, r)",
            dict.fromkeys("wr", (1, gates * hidden, hidden)),
        )


def _norms() -> Iterator[Written]:
    for shape, axis in [(_TOKENS, 2), (_CLASSES, 1), ((100_000, 5), 1), ((4, 151_936), 1)]:
        for op in ("Softmax", "LogSoftmax"):
            yield Written(f"{op} {_spell(shape)} axis {axis}", shape, f"y = {op}<axis = {axis}>(x)")
    yield Written("Softmax", (512, 768), "y = Softmax(x)", dtype="float64")
    for shape in (_TOKENS, (20_000, 24)):
        nodes = "y = LayerNormalization(x, w)"
        yield Written(f"LayerNormalization {_spell(shape)}", shape, nodes, {"w": shape[-1:]})
    for shape in (_IMAGE, _SOUND):
        nodes = "y = InstanceNormalization(x, w, w)"
        yield Written(f"InstanceNormalization {_spell(shape)}", shape, nodes, {"w": shape[1:2]})
    statistics = {"w": _uniform(1, 2, (64,))}
    yield Written("BatchNormalization", _IMAGE, "y = BatchNormalization(x, w, w, w, w)", statistics)
    yield Written("LpNormalization", _TOKENS, "y = LpNormalization(x)")
    yield Written("LRN", (1, 96, 55, 55), "y = LRN<size = 5>(x)")


def _reductions() -> Iterator[Written]:
    for op, shape, axes, dtype in [
        *(("ReduceSum", _TOKENS, axes, "float32") for axes in [(0,), (1,), (2,), (0, 1, 2)]),
        ("ReduceSum", (300_000, 3), (0,), "float32"),
        ("ReduceSum", (300_000, 3), (1,), "float32"),
        ("ReduceSum", (1000, 1001), (1,), "float64"),
        ("ReduceSum", (1000, 1001), (1,), "int64"),
        ("ReduceMean", _IMAGE, (0, 2, 3), "float32"),
        ("ReduceMax", _CLASSES, (1,), "float32"),
        ("ReduceMax", _TOKENS, (2,), "float32"),
        ("ReduceMin", (1000, 1001), (0,), "int32"),
        ("ReduceL2", _TOKENS, (2,), "float32"),
        ("ReduceLogSumExp", (512, 1001), (1,), "float32"),
    ]:
        name = f"{op} {_spell(shape)} axes {','.join(map(str, axes))}"
        yield Written(name, shape, f"y = {op}(x, a)", {"a": _integers(*axes)}, dtype=dtype)
    for shape in [(64, 50_000), _CLASSES, (100_000, 10)]:
        yield Written(f"ArgMax {_spell(shape)} axis 1", shape, "y = ArgMax<axis = 1>(x)")
    for shape, axis, dtype in [
        (_TOKENS, 1, "float32"),
        (_TOKENS, 2, "float32"),
        ((1, 48_000, 9), 1, "float32"),
        ((64, 4096), 1, "int64"),
    ]:
        name = f"CumSum {_spell(shape)} axis {axis}"
        yield Written(name, shape, "y = CumSum(x, a)", {"a": np.array(axis)}, dtype=dtype)


def _functions() -> Iterator[Written]:
    shape = (1, 32, 111, 111)
    both = ["Exp", "Log", "Tanh", "Sigmoid", "Sin", "Sqrt"]
    singles = ["Erf", "Gelu", "Softplus", "Mish", "Elu", "HardSwish", "Tan", "Atan", "Asin"]
    for dtype, ops in [("float32", [*both, *singles, "Sinh", "Round"]), ("float64", both)]:
        for op in ops:
            x = _uniform(0 if op in ("Log", "Sqrt") else -1, 1, shape, dtype)
            yield Written(op, x, f"y = {op}(x)", dtype=dtype)
        x = _uniform(0, 9, shape, dtype)
        yield Written("Pow", x, "y = Pow(x, e)", {"e": np.array(0.3, dtype)}, dtype=dtype)
    snake = "a = Mul(x, w) s = Sin(a) p = Pow(s, two) q = Div(p, w) y = Add(x, q)"
    yield Written("Snake", _SOUND, snake, {"w": (128, 1), "two": np.array(2, "f")})
    for op, dtype in [("Add", "float32"), ("Div", "int32"), ("Mod", "int64"), ("Mul", "float16")]:
        yield Written(op, shape, f"y = {op}(x, z)", inputs={"z": shape}, dtype=dtype)
    yield Written("Mod of floats", shape, "y = Mod<fmod = 1>(x, z)", inputs={"z": shape})
    yield Written("Mul by 3 channels", (481, 641, 3), "y = Mul(x, w)", {"w": (3,)})
    yield Written("PRelu", _IMAGE, "y = PRelu(x, w)", {"w": (64, 1, 1)})
    yield Written(
        "Where", shape, "y = Where(c, x, w)", {"w": ()}, {"c": _uniform(0, 1, shape) > 0.5}
    )
    yield Written("Cast to float", _PHOTO, "y = Cast<to = 1>(x)", dtype="uint8")
    yield Written("Cast to int64", shape, "y = Cast<to = 7>(x)")


def _moves() -> Iterator[Written]:
    for shape, order, dtype in [
        (_IMAGE, [0, 2, 3, 1], "float32"),
        (_PHOTO, [0, 2, 3, 1], "float32"),
        ((1, 481, 641, 3), [0, 3, 1, 2], "uint8"),
        ((8, 384, 12, 64), [0, 2, 1, 3], "float32"),
        ((1001, 999), [1, 0], "float64"),
    ]:
        nodes = f"y = Transpose<perm = {order}>(x)"
        yield Written(f"Transpose {_spell(shape)}", shape, nodes, dtype=dtype)
    yield Written("DepthToSpace", _IMAGE, 'y = DepthToSpace<blocksize = 2, mode = "CRD">(x)')
    yield Written("SpaceToDepth", _IMAGE, "y = SpaceToDepth<blocksize = 2>(x)")
    for mode, shape in [
        *((mode, _IMAGE) for mode in ("constant", "reflect", "edge", "wrap")),
        ("reflect", _SOUND),
    ]:
        pads = {"p": _integers(*([0, 0] + [3] * (len(shape) - 2)) * 2)}
        yield Written(f"Pad {_spell(shape)} {mode}", shape, f'y = Pad<mode = "{mode}">(x, p)', pads)
    for shape, axis in [(_IMAGE, 1), ((200_000, 2), 1)]:
        nodes = f"y = Concat<axis = {axis}>(x, z)"
        yield Written(f"Concat {_spell(shape)}", shape, nodes, inputs={"z": shape})
    for start, end, step in [(0, 768, 2), (-1, -769, -1)]:
        bounds = dict(zip("beas", map(_integers, (start, end, 2, step)), strict=True))
        yield Written(f"Slice, step {step}", _TOKENS, "y = Slice(x, b, e, a, s)", bounds)
    yield Written("Tile", (64, 100, 7), "y = Tile(x, r)", {"r": _integers(2, 3, 4)})
    yield Written("Expand", (8, 1, 768), "y = Expand(x, s)", {"s": _integers(1, 384, 1)})
    yield Written("Trilu", (4, 512, 512), "y = Trilu(x)")
    sizes = {"image": _integers(56, 56), "block": _integers(3, 3)}
    yield Written("Col2Im", (1, 288, 54 * 54), "y = Col2Im(x, image, block)", sizes)


def _indexing() -> Iterator[Written]:
    def indices(limit: int, *shape: int) -> Array:
        return _uniform(0, limit, shape, "int64")

    yield Written("Gather rows", indices(30_000, 8, 384), "y = Gather(w, x)", {"w": (30_000, 384)})
    picked = {"i": indices(768, 300)}
    yield Written("Gather columns", _TOKENS, "y = Gather<axis = 2>(x, i)", inputs=picked)
    picked = {"i": indices(512, 12, 128, 128)}
    yield Written(
        "GatherElements", (12, 128, 512), "y = GatherElements<axis = 2>(x, i)", {}, picked
    )
    yield Written(
        "GatherND", (200, 200, 16), "y = GatherND(x, i)", {}, {"i": indices(200, 9999, 2)}
    )
    nodes = 'y = ScatterND<reduction = "add">(x, i, u)'
    edges: dict[str, Shape | Array] = {"i": indices(2708, 10_556, 1), "u": (10_556, 64)}
    yield Written("ScatterND, adding rows", (2708, 64), nodes, inputs=edges)
    edges = {"i": indices(2708, 10_556, 1).repeat(64, 1), "u": (10_556, 64)}
    for reduction in ("add", "max"):
        nodes = f'y = ScatterElements<reduction = "{reduction}">(x, i, u)'
        yield Written(f"ScatterElements, {reduction}", (2708, 64), nodes, inputs=edges)
    table = {"n": np.array(100), "v": np.array([0, 1], "f")}
    yield Written("OneHot", indices(100, 5000), "y = OneHot(x, n, v)", table)
    mask = _uniform(0, 1, (512, 512)) > 0.7
    yield Written("NonZero", mask, "y = NonZero(x)", dynamic_axes=(0, 1))
    yield Written("Compress", (512 * 512,), "y = Compress(x, c)", inputs={"c": mask.ravel()})


def _sampling() -> Iterator[Written]:
    for mode, shape, scale in [
        *((mode, (1, 64, 64, 64), 2) for mode in ("nearest", "linear", "cubic")),
        *((mode, _PHOTO, 0.6) for mode in ("nearest", "linear")),
        ("linear", (1, 21, 65, 65), 8),
        ("nearest", (1, 128, 1000), 4),
        ("linear", (1, 8, 16, 24, 24), 2),
    ]:
        scales = {"s": np.array([1, 1] + [scale] * (len(shape) - 2), "f")}
        name = f"Resize {_spell(shape)} {mode} by {scale}"
        yield Written(name, shape, f'y = Resize<mode = "{mode}">(x, , s)', scales)
    for shape in [(1, 32, 96, 96), (1, 3, 256, 256)]:
        grid = {"grid": _uniform(-1, 1, (1, *shape[2:], 2))}
        yield Written(f"GridSample {_spell(shape)}", shape, "y = GridSample(x, grid)", {}, grid)
    nodes = "y = RoiAlign<output_height = 7, output_width = 7, sampling_ratio = 2>(x, r, i)"
    regions = {"r": _boxes(100, 50), "i": np.zeros(100, np.int64)}
    yield Written("RoiAlign", (1, 256, 50, 50), nodes, inputs=regions)
    framing: dict[str, Shape | Array] = {"step": np.array(160), "window": (512,)}
    yield Written("STFT", (1, 64_000, 1), "y = STFT(x, step, window)", framing, dynamic_axes=(1,))
    yield Written("DFT of 4096", (16, 4096, 2), "y = DFT(x)")


def _boxes(count: int, side: int) -> Array:
    corners = _uniform(0, side / 2, (count, 4))
    return np.concatenate([corners[:, :2], corners[:, :2] + corners[:, 2:] / 2 + 1], 1)


def _ordering() -> Iterator[Written]:
    for shape, axis, count, dtype in [
        ((8, 50_000), 1, 50, "float32"),
        ((1, 100_000), 1, 1000, "float32"),
        ((1, 20_000), 1, 20_000, "float32"),
        ((1, 20_000), 1, 20_000, "float64"),
        ((4096, 64), 1, 4, "float32"),
        ((512, 512), 1, 512, "float32"),
        ((1024, 1024), 1, 20, "float32"),
        ((3234, 90), 0, 100, "float32"),
    ]:
        name, nodes = f"TopK {count} of {_spell(shape)}", f"y, i = TopK<axis = {axis}>(x, k)"
        yield Written(name, shape, nodes, {"k": _integers(count)}, dtype=dtype)
    for limit in (8, 30_000):
        x = _uniform(0, limit, (50_000,), "int64")
        yield Written(f"Unique of {limit} values", x, "y = Unique(x)")
    for classes, count, limit, floor in [(1, 3000, 3000, 0), (80, 8400, 100, 0.99)]:
        limits = {"n": _integers(limit), "iou": np.array([0.5], "f"), "t": np.array([floor], "f")}
        yield Written(
            f"NonMaxSuppression {classes}x{count}",
            _boxes(count, 640)[None],
            "y = NonMaxSuppression(x, s, n, iou, t)",
            limits,
            {"s": _uniform(0, 1, (1, classes, count))},
            dynamic_axes=(1, 2) if classes == 1 else (),
        )


FAMILIES = {
    "convolutions": _convolutions,
    "pools": _pools,
    "products": _products,
    "norms": _norms,
    "reductions": _reductions,
    "functions": _functions,
    "moves": _moves,
    "indexing": _indexing,
    "sampling": _sampling,
    "ordering": _ordering,
}
