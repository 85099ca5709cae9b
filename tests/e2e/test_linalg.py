"""The domain tensorc.linalg, judged as LAPACK is: by residuals scaled by size and epsilon.

Small static shapes take the unrolled code, and dynamic ones the blocked routines.
"""

import platform
import re
import subprocess

import numpy as np
import pytest
import scipy.linalg
from guarded import run_guarded
from onnx import helper
from support import make_model, random, save_model, tensorc

THRESHOLD = 30
TYPES = pytest.mark.parametrize("dtype", [np.float32, np.float64])
DYNAMIC = ("m", "n")
SQUARE_SIZES = [0, 1, 2, 5, 17, 70, 150]
SHAPES = [(n, n) for n in SQUARE_SIZES] + [(0, 3), (3, 0), (1, 4), (9, 1), (40, 7), (60, 131)]

pytestmark = pytest.mark.filterwarnings("ignore")


def node(op, inputs, outputs, **attributes):
    return helper.make_node(
        op, inputs.split(), outputs.split(), domain="tensorc.linalg", **attributes
    )


class Model:
    """Nodes on inputs of one type, whose outputs are read by name."""

    def __init__(self, compile_model, dtype, nodes, *flags, **shapes):
        self.names = [name for each in nodes for name in each.output]
        inputs = {name: (dtype, shape) for name, shape in shapes.items()}
        self.compiled = compile_model(make_model(nodes, inputs, self.names), *flags)

    def __call__(self, **inputs):
        return dict(zip(self.names, self.compiled.run(inputs), strict=True))


def norm(x):
    return abs(x).max(axis=(-2, -1), initial=0).astype(np.longdouble)


def assert_small(error, scale, dtype, size):
    bound = THRESHOLD * max(size, 1) * np.finfo(dtype).eps * scale
    assert (norm(error) <= bound).all(), norm(error) / bound


def assert_product(a, *factors):
    """The factors multiply to `a`, up to rounding."""
    product = factors[0].astype(np.longdouble)
    for factor in factors[1:]:
        product = product @ factor
    assert_small(product - a, norm(a), a.dtype, max(a.shape[-2:]))


def assert_orthonormal(q):
    assert_small(q.mT @ q.astype("d") - np.eye(q.shape[-1]), 1, q.dtype, max(q.shape[-2:]))


def assert_solves(a, x, b):
    scale = norm(a) * norm(x) * a.shape[-1] + norm(b)
    assert_small(a.astype(np.longdouble) @ x - b, scale, a.dtype, 1)


def diagonal(values):
    return values[..., None] * np.eye(values.shape[-1], dtype=values.dtype)


def with_spectrum(m, n, values, seed):
    u, v = (np.linalg.qr(random((size, len(values)), "d", seed + size))[0] for size in (m, n))
    return u * values @ v.T


def hard_matrices(m, n, dtype):
    """Random, graded, clustered, rank-deficient, zero, and near the ends of the type's range."""
    k = min(m, n)
    info = np.finfo(dtype)
    plain = random((m, n), "d")
    return np.stack(
        [
            plain,
            with_spectrum(m, n, np.geomspace(1, info.eps, k), 1),
            with_spectrum(m, n, np.ones(k), 2),
            with_spectrum(m, n, np.arange(k) % 2.0, 3),
            np.ones((m, n)),
            np.eye(m, n, 1),
            np.eye(m, n)[::-1],
            np.zeros((m, n)),
            plain * (info.max / 2**14),
            plain * (info.tiny / info.eps),
        ]
    ).astype(dtype)


def definite(shape, dtype):
    a = random(shape, "d")
    return (a @ a.mT + np.eye(shape[-1])).astype(dtype)


def shapes_for(declared):
    return SHAPES if declared == DYNAMIC else [declared]


def sizes_for(declared):
    return SQUARE_SIZES if declared == "n" else [declared]


@TYPES
@pytest.mark.parametrize("shape", [(1, 1), (3, 3), (5, 2), (3, 4), DYNAMIC], ids=str)
def test_rectangular_factorizations(compile_model, dtype, shape):
    nodes = [
        node("SVD", "a", "u s vh info"),
        node("SVD", "a", "thin_u thin_s thin_vh", full_matrices=0),
        node("SVDVals", "a", "values"),
        node("QR", "a", "q r", mode="complete"),
        node("QR", "a", "thin_q thin_r"),
        node("LU", "a", "lu pivots singular"),
    ]
    model = Model(compile_model, dtype, nodes, a=("b", *shape))
    for m, n in shapes_for(shape):
        a, k = hard_matrices(m, n, dtype), min(m, n)
        y = model(a=a)
        assert not y["info"].any()
        assert (y["u"].shape[1:], y["vh"].shape[1:], y["q"].shape[1:]) == ((m, m), (n, n), (m, m))
        assert_product(a, y["u"][..., :k], diagonal(y["s"]), y["vh"][:, :k])
        assert_product(a, y["thin_u"], diagonal(y["thin_s"]), y["thin_vh"])
        for q in (y["u"], y["vh"].mT, y["thin_u"], y["thin_vh"].mT, y["q"], y["thin_q"]):
            assert_orthonormal(q)
        exact = np.stack([scipy.linalg.svdvals(each.astype("d")) for each in a])
        for values in (y["s"], y["values"]):
            assert (np.diff(values) <= 0).all() and (values >= 0).all()
            assert_small((values - exact)[:, None], norm(exact[:, None]), dtype, max(m, n))
        for q, r in ((y["q"], y["r"]), (y["thin_q"], y["thin_r"])):
            assert_product(a, q, np.triu(r))
            assert not np.tril(r, -1).any()

        permuted = a.copy()
        for matrix, pivots in zip(permuted, y["pivots"], strict=True):
            for row, other in enumerate(pivots - 1):
                matrix[[row, other]] = matrix[[other, row]]
        assert_product(
            permuted, np.tril(y["lu"][..., :k], -1) + np.eye(m, k), np.triu(y["lu"][:, :k])
        )
        assert (y["singular"][0], y["singular"][7]) == (0, min(k, 1))
        if k:
            np.testing.assert_array_equal(y["pivots"][0] - 1, scipy.linalg.lu_factor(a[0])[1])


@TYPES
@pytest.mark.parametrize("size", [1, 2, 4, "n"])
def test_symmetric_factorizations_read_one_triangle(compile_model, dtype, size):
    nodes = [
        node("Eigh", "lower", "w v"),
        node("Eigh", "upper", "upper_w upper_v", upper=1),
        node("Cholesky", "lower", "l info"),
        node("Cholesky", "upper", "u", upper=1),
    ]
    model = Model(compile_model, dtype, nodes, lower=("b", size, size), upper=("b", size, size))
    for n in sizes_for(size):
        hard = hard_matrices(n, n, dtype)
        a = np.concatenate([definite((3, n, n), dtype), hard + hard.mT])
        lower = np.where(np.tri(n, dtype=bool), a, dtype(np.nan))
        y = model(lower=lower, upper=lower.mT.copy())
        for w, v in ((y["w"], y["v"]), (y["upper_w"], y["upper_v"])):
            assert_product(a, v, diagonal(w), v.mT)
            assert_orthonormal(v)
            assert (np.diff(w) >= 0).all()
        assert_product(a[:3], y["l"][:3], np.tril(y["l"][:3]).mT)
        np.testing.assert_array_equal(y["u"], y["l"].mT)
        np.testing.assert_array_equal(np.isnan(y["l"]).any(axis=(1, 2)), y["info"] != 0)
        if n:
            potrf = scipy.linalg.get_lapack_funcs("potrf", [a])
            assert [*y["info"][:4]] == [potrf(each, lower=True)[1] for each in a[:4]]


def hard_bands(n, dtype):
    """Bidiagonal matrices with values that nearly meet, weak links, and entries of any size."""
    k, generator = np.arange(n), np.random.default_rng(n)
    scattered = 10.0 ** generator.uniform(np.log10(np.finfo(dtype).tiny) - 5, 0, (2, n))
    bands = [
        (abs(k - n // 2), np.ones(n)),
        (abs(k % 21 - 10), np.where(k % 21, 1, 1e-7)),
        (np.full(n, 2), np.full(n, -1)),
        (np.ones(n), 10.0 ** generator.uniform(-20, 0, n)),
        (1 + k * np.finfo(dtype).eps, np.full(n, np.finfo(dtype).eps * 5)),
        (np.r_[1, scattered[0, 1:]], scattered[1]),
    ]
    return np.stack([np.diag(d) + np.diag(e[1:], 1) for d, e in bands]).astype(dtype)


@TYPES
def test_clusters_and_sizes_past_a_block_of_the_product(compile_model, dtype):
    nodes = [
        node("Eigh", "s", "w v"),
        node("SVD", "a", "u values vh"),
        node("Solve", "a s", "x"),
        node("Cholesky", "s", "l"),
    ]
    model = Model(compile_model, dtype, nodes, a=("b", "n", "n"), s=("b", "n", "n"))
    cases = [(a := hard_bands(n, dtype), a + np.triu(a, 1).mT) for n in (3, 9, 43, 106)]
    for a, s in [*cases, (random((1, 531, 531), dtype), definite((1, 531, 531), dtype))]:
        y = model(a=a, s=s)
        wide = {name: value.astype("d") for name, value in y.items()}
        for whole, product in [
            (s, wide["v"] * wide["w"][:, None] @ wide["v"].mT),
            (a, wide["u"] * wide["values"][:, None] @ wide["vh"]),
        ]:
            assert_product(whole, product)
        for name in ("v", "u", "vh"):
            assert_orthonormal(y[name])
    assert_product(s, wide["l"] @ wide["l"].mT)
    assert_solves(a, y["x"][..., :3], s[..., :3])


SOLVES = [
    node("Solve", "a b", "x info"),
    node("Solve", "a v", "vector"),
    node("Inv", "a", "inverse"),
    node("LU", "a", "lu pivots"),
    node("LUSolve", "lu pivots b", "by_lu"),
    node("QR", "a", "q r"),
    node("QRSolve", "q r b", "by_qr"),
    node("Cholesky", "s", "u", upper=1),
    node("CholeskySolve", "u b", "by_cholesky", upper=1),
    node("SolveTriangular", "s b", "by_lower"),
    node("SolveTriangular", "lu b", "by_unit", unit_diagonal=1, transpose=1),
    node("SlogDet", "a", "sign logarithm"),
    helper.make_node("Det", ["a"], ["det"]),
]


@TYPES
@pytest.mark.parametrize("size", [3, 8, "n"])
def test_solves_broadcast(compile_model, dtype, size):
    shapes = {"a": ("p", 1, size, size), "s": (size, size), "b": ("q", size, 2), "v": (size,)}
    model = Model(compile_model, dtype, SOLVES, **shapes)
    for n in sizes_for(size):
        a, s = random((3, 1, n, n), dtype), definite((n, n), dtype)
        b, v = random((5, n, 2), dtype, 1), random(n, dtype, 2)
        y = model(a=a, s=s, b=b, v=v)
        np.testing.assert_array_equal(y["info"], np.zeros((3, 5), np.int32), strict=True)
        for name in ("x", "by_lu", "by_qr"):
            assert_solves(a, y[name], b)
        assert_solves(a, y["vector"][..., None], v[:, None])
        assert_solves(a, y["inverse"], np.eye(n))
        assert_solves(s, y["by_cholesky"], b)
        assert_solves(np.tril(s), y["by_lower"], b)
        assert_solves((np.tril(y["lu"], -1) + np.eye(n, dtype=dtype)).mT, y["by_unit"], b)
        sign, logarithm = np.linalg.slogdet(a.astype("d"))
        tolerance = np.finfo(dtype).eps * THRESHOLD * (n + 1) ** 2
        np.testing.assert_array_equal(y["sign"], sign)
        np.testing.assert_allclose(y["logarithm"], logarithm, rtol=0, atol=tolerance)
        np.testing.assert_allclose(y["det"], (sign * np.exp(logarithm)).astype(dtype), tolerance)


@TYPES
@pytest.mark.parametrize("size", [4, "n"])
def test_solves_of_badly_conditioned_and_badly_scaled_matrices(compile_model, dtype, size):
    nodes = [
        node("Solve", "a b", "x"),
        node("Cholesky", "a", "l"),
        node("CholeskySolve", "l b", "by_cholesky"),
    ]
    model = Model(compile_model, dtype, nodes, a=("p", size, size), b=("p", size, 2))
    info = np.finfo(dtype)
    for n in [4, 70] if size == "n" else [size]:
        root = with_spectrum(n, n, np.geomspace(1, (100 * info.eps) ** 0.5, n), 0)
        scales = np.float64([1, info.max / 2**14, info.tiny / info.eps**2]).reshape(3, 1, 1)
        a = (root @ root.T * scales).astype(dtype)
        b = a @ random((n, 2), dtype)
        y = model(a=a, b=b)
        assert_product(a, y["l"], y["l"].mT)
        assert_solves(a, y["x"], b)
        assert_solves(a, y["by_cholesky"], b)


def test_the_largest_unrolled_svd(compile_model):
    model = Model(compile_model, np.float32, [node("SVD", "a", "u s vh")], a=("b", 8, 8))
    a = hard_matrices(8, 8, np.float32)
    y = model(a=a)
    assert_product(a, y["u"], diagonal(y["s"]), y["vh"])
    assert_orthonormal(y["u"])
    assert_orthonormal(y["vh"])


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_the_routines_stay_in_their_memory_on_each_architecture(tmp_path, machine):
    model = make_model([node("SVD", "a", "u s vh")], {"a": ("f", ("b", *DYNAMIC))})
    library = tmp_path / "libsvd.so"
    tensorc("compile", save_model(model, tmp_path / "svd"), "-o", library, "--target", machine)
    a = random((3, 50, 19))
    [(u, s, vh)] = run_guarded(library, 3, [[a]], machine)
    assert_product(a, u[..., :19], diagonal(s), vh)


@TYPES
@pytest.mark.parametrize("shape", [(5, 3), (2, 4), DYNAMIC], ids=str)
def test_least_squares_have_least_norm(compile_model, dtype, shape):
    nodes = [
        node("LstSq", "a b", "x", rcond=1e-4),
        node("Pinv", "a", "inverse"),
        node("SVD", "a", "u s vh"),
        node("SVDSolve", "u s vh b", "by_svd"),
    ]
    model = Model(compile_model, dtype, nodes, a=("p", *shape), b=(shape[0], 2))
    for m, n in shapes_for(shape):
        k = min(m, n)
        spectra = [np.linspace(1, 2, k), np.arange(k) % 2.0, np.zeros(k)]
        exact = np.stack([with_spectrum(m, n, values, 0) for values in spectra])
        inverse = np.linalg.pinv(exact, 1e-4)
        b = random((m, 2), dtype)
        y = model(a=exact.astype(dtype), b=b)
        assert_small(y["inverse"] - inverse, 1, dtype, max(m, n))
        for name in ("x", "by_svd"):
            assert_small(y[name] - inverse @ b, norm(b), dtype, max(m, n))


@TYPES
def test_factorize_picks_by_structure(compile_model, dtype):
    nodes = [node("Factorize", "a", "kind f aux"), node("FactorizedSolve", "kind f aux b", "x")]
    model = Model(compile_model, dtype, nodes, a=("p", "m", "n"), b=("m", 2))
    for n in (2, 40):
        s, b = definite((n, n), dtype), random((n, 2), dtype)
        a = np.stack(
            [np.tril(np.triu(s)), np.tril(s), np.triu(s), s, -s, random((n, n), dtype), s * 0]
        )
        y = model(a=a, b=b)
        assert [*y["kind"]] == [0, 1, 2, 3, 4, 4, 0]
        assert_solves(a[:-1], y["x"][:-1], b)
        assert np.isnan(y["x"][-1]).all()
    for m, n in ((30, 6), (6, 30), (0, 2), (2, 0)):
        k = min(m, n)
        exact = np.stack(
            [with_spectrum(m, n, v, 0) for v in (np.ones(k), np.arange(k) % 2.0, np.zeros(k))]
        )
        b = random((m, 2), dtype)
        y = model(a=exact.astype(dtype), b=b)
        assert [*y["kind"]] == [5, 5, 5]
        assert_small(y["x"] - np.linalg.pinv(exact, 1e-4) @ b, norm(b), dtype, max(m, n))


@pytest.mark.parametrize("size", [3, "n"])
def test_a_bad_matrix_fails_alone(compile_model, size):
    nodes = [
        node("Inv", "a", "inverse inv_info"),
        node("Cholesky", "a", "l cholesky_info"),
        node("SVD", "a", "u s vh svd_info"),
        node("Eigh", "a", "w v eigh_info"),
        node("QR", "a", "q r"),
        node("LU", "a", "lu pivots lu_info"),
        node("SlogDet", "a", "sign logarithm"),
        node("Det", "a", "det"),
    ]
    model = Model(compile_model, np.float32, nodes, a=("b", size, size))
    good = definite((300, 3, 3), np.float32)
    a = good.copy()
    a[1], a[2, 2, 0], a[299, 1, 1] = 1, np.nan, np.inf
    y, clean = model(a=a), model(a=good)
    for name, values in y.items():
        np.testing.assert_array_equal(
            *(np.delete(x, [1, 2, 299], 0) for x in (values, clean[name]))
        )
        if name != "pivots":
            failed = values[[2, 299]]
            assert (failed > 0 if name.endswith("info") else np.isnan(failed)).all(), name
    infos = [y[f"{op}_info"][1] for op in ("inv", "cholesky", "svd", "eigh", "lu")]
    assert infos == [2, 2, 0, 0, 2]
    assert np.isnan(y["inverse"][1]).all() and np.isnan(y["l"][1]).all()
    assert (y["det"][1], y["sign"][1], y["logarithm"][1]) == (0, 0, -np.inf)
    np.testing.assert_array_equal(y["lu"][1], [[1, 1, 1], [1, 0, 0], [1, 0, 0]])


def test_a_determinant_survives_partial_overflow(compile_model):
    model = Model(compile_model, np.float64, [node("Det", "a", "det")], a=(4, 4))
    np.testing.assert_allclose(model(a=np.diag([1e200, 1e200, -1e-200, 1e-200]))["det"], -1, 1e-12)
    assert model(a=np.diag([1.0, 2, 3, 4]))["det"] == 24


def test_cross(compile_model):
    nodes = [node("Cross", "a b", "last"), node("Cross", "a c", "middle", axis=1)]
    model = Model(compile_model, np.float32, nodes, a=("n", 3, 3), b=(3,), c=(1, 3, 1))
    a, b, c = random((19, 3, 3)), random(3, seed=1), random((1, 3, 1), seed=2)
    y = model(a=a, b=b, c=c)
    np.testing.assert_allclose(y["last"], np.cross(a, b), atol=1e-6)
    np.testing.assert_allclose(y["middle"], np.cross(a, c, axis=1), atol=1e-6)


@pytest.mark.parametrize(
    ("op", "shapes", "dtype", "message"),
    [
        ("Cholesky", [(3, 4)], "f", "must be square, but has 3 rows and 4 columns"),
        ("SVD", [(3,)], "f", "must have rank 2 or more"),
        ("QR", [(3, 3)], "i", "must be float32 or float64, but is int32"),
        ("Solve", [(3, 3), (4, 1)], "f", "right-hand side differ: 3 and 4"),
        ("Solve", [(2, 3, 3), (5, 3, 1)], "f", "broadcast"),
        ("Cross", [(2,), (2,)], "f", "must have 3 components"),
    ],
)
def test_wrong_operands_name_the_node(compile_error, op, shapes, dtype, message):
    inputs = {f"x{i}": (dtype, shape) for i, shape in enumerate(shapes)}
    error = compile_error(make_model([node(op, " ".join(inputs), "y", name="culprit")], inputs))
    assert "culprit" in error and message in error


def test_a_wrong_dynamic_shape_is_a_status(compile_model):
    model = Model(compile_model, np.float32, [node("Inv", "a", "x")], a=DYNAMIC)
    with pytest.raises(Exception, match="must be square"):
        model(a=random((2, 3)))
    np.testing.assert_array_equal(model(a=np.float32([[4]]))["x"], [[0.25]])


@pytest.mark.parametrize("size", [3, 12])
@pytest.mark.parametrize("mapped", ["a", "b", "all"])
def test_vmap_adds_a_batch_axis(compile_model, size, mapped):
    nodes = [node("Solve", "a b", "x")]
    model = Model(
        compile_model, np.float32, nodes, "--vmap", mapped, a=(size, size), b=(2, size, 1)
    )
    a, b = definite((9, size, size), np.float32), random((9, 2, size, 1))
    a, b = a[0] if mapped == "b" else a, b[0] if mapped == "a" else b
    x = model(a=a, b=b)["x"]
    assert x.shape == (9, 2, size, 1)
    assert_solves(a[..., None, :, :], x, b)


def test_a_loop_over_matrices_is_raised(compile_model):
    text = """<ir_version: 10, opset_import: ["": 21, "tensorc.linalg": 1]>
    g (float[n, 3, 3] a) => (float[n, 3, 3] x) {
        x = Scan<num_scan_inputs = 1, body = each (float[3, 3] m) => (float[3, 3] inverse) {
            inverse = tensorc.linalg.Inv(m)
        }>(a)
    }"""
    model = compile_model(text)
    a = definite((11, 3, 3), np.float32)
    assert_solves(a, model.run(a=a)[0], np.eye(3))
    assert (
        "scf.for" not in tensorc("compile", model.path, "--stop-after", "raise", "-o", "-").stdout
    )


def test_the_routines_need_only_the_c_library_on_every_cpu(compile_model):
    flags = ("--cpu", "x86-64,x86-64-v3") if platform.machine() == "x86_64" else ()
    model = Model(compile_model, np.float64, [node("Inv", "a", "x")], *flags, a=("n", "n"))
    a = definite((20, 20), np.float64)
    assert_solves(a, model(a=a)["x"], np.eye(20))
    needed = subprocess.check_output(["readelf", "-d", model.compiled.library], text=True)
    assert set(re.findall(r"\[(.+?)\.so", needed)) <= {"libc", "libm", "libpthread"}
