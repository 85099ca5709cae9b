"""What each function of `torch.linalg` is in the ONNX domain `tensorc.linalg`.

A translation takes a graph and then the arguments of its ATen op, under the same names.
"""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

Value = Any
"""A tensor in the graph of either exporter."""


class Graph(Protocol):
    """The little that translations need from an exporter."""

    def linalg(self, op: str, *inputs: Value, outputs: int = 1, **attributes: object) -> Any:
        """Adds an op of `tensorc.linalg`. Gives its output, or a sequence if it has several."""

    def standard(self, op: str, *inputs: Value, **attributes: object) -> Value:
        """Adds an op of the default domain."""

    def constant(self, array: np.ndarray) -> Value: ...

    def shape(self, argument: Value) -> Sequence[int | str | None]:
        """The sizes of an argument. One that is dynamic is a name, or None if it has none."""


TRANSLATIONS: dict[str, Callable[..., Any]] = {}
"""By the name of the ATen op."""


def _translates(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        TRANSLATIONS.update(dict.fromkeys(names, function))
        return function

    return register


def _transpose(g: Graph, x: Value) -> Value:
    return g.standard("Einsum", x, equation="...ij->...ji")


def _empty_like(g: Graph, x: Value) -> Value:
    return g.standard("CastLike", g.constant(np.empty(0, np.float32)), x)


def _rcond(value: object) -> dict[str, Any]:
    if value is None:
        return {}
    if not isinstance(value, int | float):
        raise NotImplementedError("a tolerance must be a Python number, not a tensor")
    return {"rcond": float(value)}


def _holds_vectors(g: Graph, a: Value, b: Value) -> bool:
    """PyTorch's rule: `b` is a batch of vectors if it has the shape of `a` less the last axis."""
    rows, sizes = g.shape(a)[:-1], g.shape(b)
    if len(sizes) == 1:
        return True
    if len(rows) != len(sizes):
        return False
    differing = [pair for pair in zip(rows, sizes, strict=True) if pair[0] != pair[1]]
    if any(None not in pair for pair in differing):
        return False
    if differing and sizes[-2] == rows[-1]:
        raise NotImplementedError(
            "cannot tell whether the right-hand side is one matrix or a batch of vectors; "
            "give it as many axes as the matrix has"
        )
    return True


def _as_columns(g: Graph, a: Value, b: Value) -> tuple[Value, Callable[[Value], Value]]:
    """`b` as matrices, and what takes a solution back to the form of `b`."""
    if not _holds_vectors(g, a, b):
        return b, lambda x: x
    last = g.constant(np.array([-1], np.int64))
    return g.standard("Unsqueeze", b, last), lambda x: g.standard("Squeeze", x, last)


@_translates("linalg_cross")
def _cross(g: Graph, self: Value, other: Value, dim: int) -> Value:
    return g.linalg("Cross", self, other, axis=dim)


@_translates("linalg_svd")
def _svd(g: Graph, A: Value, full_matrices: bool, driver: str | None) -> Sequence[Value]:
    return tuple(g.linalg("SVD", A, outputs=3, full_matrices=int(full_matrices)))


@_translates("linalg_svdvals")
def _svdvals(g: Graph, A: Value, driver: str | None) -> Value:
    return g.linalg("SVDVals", A)


@_translates("linalg_cholesky")
def _cholesky(g: Graph, self: Value, upper: bool) -> Value:
    return g.linalg("Cholesky", self, upper=int(upper))


@_translates("linalg_cholesky_ex")
def _cholesky_ex(g: Graph, self: Value, upper: bool, check_errors: bool) -> Sequence[Value]:
    return tuple(g.linalg("Cholesky", self, outputs=2, upper=int(upper)))


@_translates("linalg_qr")
def _qr(g: Graph, A: Value, mode: str) -> Sequence[Value]:
    q, r = g.linalg("QR", A, outputs=2, mode="reduced" if mode == "r" else mode)
    return _empty_like(g, A) if mode == "r" else q, r


@_translates("linalg_lu_factor_ex")
def _lu_factor_ex(g: Graph, A: Value, pivot: bool, check_errors: bool) -> Sequence[Value]:
    if not pivot:
        raise NotImplementedError("LU without pivoting")
    return tuple(g.linalg("LU", A, outputs=3))


@_translates("linalg_lu_factor")
def _lu_factor(g: Graph, A: Value, pivot: bool) -> Sequence[Value]:
    return tuple(_lu_factor_ex(g, A, pivot, False)[:2])


@_translates("linalg_lu_solve")
def _lu_solve(g: Graph, LU: Value, pivots: Value, B: Value, left: bool, adjoint: bool) -> Value:
    if left == adjoint:
        raise NotImplementedError("lu_solve with the transposed matrix; factor that one instead")
    x = g.linalg("LUSolve", LU, pivots, B if left else _transpose(g, B))
    return x if left else _transpose(g, x)


@_translates("linalg_eigh")
def _eigh(g: Graph, self: Value, UPLO: str) -> Sequence[Value]:
    return tuple(g.linalg("Eigh", self, outputs=2, upper=int(UPLO.upper() == "U")))


@_translates("linalg_eigvalsh")
def _eigvalsh(g: Graph, self: Value, UPLO: str) -> Value:
    return _eigh(g, self, UPLO)[0]


@_translates("linalg_inv")
def _inv(g: Graph, A: Value) -> Value:
    return g.linalg("Inv", A)


@_translates("linalg_inv_ex")
def _inv_ex(g: Graph, A: Value, check_errors: bool) -> Sequence[Value]:
    return tuple(g.linalg("Inv", A, outputs=2))


@_translates("linalg_pinv")
def _pinv(
    g: Graph,
    self: Value,
    hermitian: bool,
    rcond: object = None,
    atol: object = None,
    rtol: object = None,
) -> Value:
    if _rcond(atol).get("rcond"):
        raise NotImplementedError("pinv with an absolute tolerance")
    if hermitian:
        below = g.standard("Trilu", self, g.constant(np.array(-1, np.int64)), upper=0)
        self = g.standard("Add", g.standard("Trilu", self, upper=0), _transpose(g, below))
    return g.linalg("Pinv", self, **(_rcond(rcond) | _rcond(rtol)))


@_translates("linalg_det")
def _det(g: Graph, A: Value) -> Value:
    return g.linalg("Det", A)


@_translates("linalg_slogdet")
def _slogdet(g: Graph, A: Value) -> Sequence[Value]:
    return tuple(g.linalg("SlogDet", A, outputs=2))


@_translates("linalg_solve_ex")
def _solve_ex(g: Graph, A: Value, B: Value, left: bool, check_errors: bool) -> Sequence[Value]:
    if not left:
        x, info = g.linalg("Solve", _transpose(g, A), _transpose(g, B), outputs=2)
        return _transpose(g, x), info
    columns, restore = _as_columns(g, A, B)
    x, info = g.linalg("Solve", A, columns, outputs=2)
    return restore(x), info


@_translates("linalg_solve")
def _solve(g: Graph, A: Value, B: Value, left: bool) -> Value:
    return _solve_ex(g, A, B, left, False)[0]


@_translates("linalg_solve_triangular")
def _solve_triangular(
    g: Graph, self: Value, B: Value, upper: bool, left: bool, unitriangular: bool
) -> Value:
    options = {"upper": int(upper), "transpose": int(not left), "unit_diagonal": int(unitriangular)}
    x = g.linalg("SolveTriangular", self, B if left else _transpose(g, B), **options)
    return x if left else _transpose(g, x)


@_translates("cholesky_solve")
def _cholesky_solve(g: Graph, self: Value, input2: Value, upper: bool) -> Value:
    return g.linalg("CholeskySolve", input2, self, upper=int(upper))


def require_default_driver(driver: str | None) -> None:
    if driver not in (None, "gelsy"):
        raise NotImplementedError(f"lstsq with the driver {driver!r}; use the default")


@_translates("linalg_lstsq")
def _lstsq(g: Graph, self: Value, b: Value, rcond: object, driver: str | None) -> Sequence[Value]:
    require_default_driver(driver)
    columns, restore = _as_columns(g, self, b)
    x = restore(g.linalg("LstSq", self, columns, **_rcond(rcond)))
    inverse = g.linalg("Pinv", self, **_rcond(rcond))
    trace = g.standard("Einsum", inverse, self, equation="...ij,...ji->...")
    int64 = 7
    rank = g.standard("Cast", g.standard("Round", trace), to=int64)
    return x, _empty_like(g, self), rank, _empty_like(g, self)
