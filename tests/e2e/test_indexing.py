"""Gathers, scatters, scans, sorts and selections, with dynamic dimensions."""

import numpy as np
import pytest
from op_cases import between, bind, case, make_graph
from support import random

import tensorc

NM = bind("n m", (1, 1), (7, 17), (19, 3))
NMK = bind("n m k", (1, 1, 1), (7, 17, 5), (19, 3, 33), (4, 2, 0))
ANY_ROW = between("-n", "n")


def boxes(shape, _):
    return np.random.default_rng(2).uniform(0, 4, shape)


CASES = [
    case(
        "gather_elements",
        "float[n, m] x, int64[k, m] i",
        "y = GatherElements(x, i)",
        NMK,
        i=ANY_ROW,
    ),
    case(
        "gather_nd",
        "float[m, n, n, 3] x, int64[m, k, 2] i",
        "y = GatherND<batch_dims=1>(x, i)",
        NMK[:3],
        i=ANY_ROW,
    ),
    case(
        "scatter_elements",
        "float[m, n] x, int32[m, k] i, float[m, k] u",
        'y = ScatterElements<axis=1, reduction="add">(x, i, u)',
        NMK,
        i=ANY_ROW,
    ),
    case(
        "scatter_nd",
        "int32[n, m] x, int64[k, 1] i, int32[k, m] u",
        'y = ScatterND<reduction="max">(x, i, u)',
        NMK,
        i=ANY_ROW,
    ),
    case(
        "scatter_one_row",
        "float[n, m] x, int64[1, 1] i, float[1, m] u",
        "y = ScatterND(x, i, u)",
        NM,
        i=ANY_ROW,
    ),
    case(
        "tensor_scatter",
        "float[m, 2, 40, 3] x, float[m, 2, n, 3] u, int64[m] i",
        'y = TensorScatter<mode="circular">(x, u, i)',
        NM,
        opset=24,
        i=between(0, 40),
    ),
    case(
        "cumsum",
        "float[n, m, k] x",
        "y = CumSum<reverse=1, exclusive=1>(x, axis)",
        NMK,
        weights={"axis": 1},
    ),
    case(
        "cumsum_run_time_axis",
        "int64[n, m, k] x, int32 axis",
        "y = CumSum(x, axis)",
        NMK,
        axis=lambda _, sizes: sizes["n"] % 5 - 2,
    ),
    case(
        "reverse_sequence",
        "float[n, m, 2] x, int64[m] l",
        "y = ReverseSequence(x, l)",
        NM,
        l=lambda shape, sizes: np.arange(shape[0]) % (sizes["n"] + 1),
    ),
    case("trilu", "float[2, n, m] x, int64 k", "y = Trilu<upper=0>(x, k)", NM, k=between(-2, 3)),
    case("eye", "float[n, m] x", "y = EyeLike<k=1, dtype=6>(x)", NM),
    case(
        "one_hot",
        "int64[n, m] i, int64 depth, float[2] v",
        "y = OneHot<axis=1>(i, depth, v)",
        NM,
        depth=between(5, 6),
    ),
    case(
        "top_k_keeps_ties_in_order",
        "int32[n, m] x, int64[1] k",
        "v, i = TopK<axis=0>(x, k)",
        NM,
        k=lambda _, sizes: [sizes["n"] // 2 + 1],
    ),
    case(
        "full_sort",
        "float[n] x",
        "k = Shape(x) v, i = TopK<largest=0>(x, k)",
        bind("n", 1, 2, 5000),
    ),
    case("non_zero", "bool[n, m, k] x", "y = NonZero(x)", NMK),
    case("compress", "float[n, m] x, bool[m] c", "y = Compress<axis=1>(x, c)", NM),
    case("unique", "int64[n, m] x", "y, i, j, c = Unique<sorted=0>(x)", NM),
    case(
        "unique_rows",
        "int8[n, m] x",
        "y, i, j, c = Unique<axis=0>(x)",
        bind("n m", (1, 1), (30, 3)),
        x=between(-1, 2),
    ),
    case(
        "non_max_suppression",
        "float[2, n, 4] b, float[2, m, n] s",
        "y = NonMaxSuppression(b, s, limit, overlap, floor)",
        bind("n m", (1, 1), (200, 3), (0, 2)),
        weights={"limit": [2**63 - 1], "overlap": np.float32([0.3]), "floor": np.float32([-0.5])},
        b=boxes,
    ),
    case(
        "einsum_chain",
        "float[n, m] a, float[k, 5] b, float[m, k] c",
        'y = Einsum<equation="ij,kl,jk->li">(a, b, c)',
        NMK[:3],
        atol=1e-4,
    ),
    case(
        "einsum_broadcast",
        "float[n, 1, m, m] a, float[1, k, m, 2] b",
        'y = Einsum<equation="...ii,...ij->...j">(a, b)',
        NMK[:3],
    ),
]


@pytest.mark.parametrize("check", CASES)
def test_matches_reference(check, compile_model):
    check(compile_model)


def test_top_k_puts_nan_first_and_merges_zeros(compile_model):
    model = compile_model(make_graph("float[n] x", "k = Shape(x) v, i = TopK(x, k)"))
    x = np.float32([-0.0, -np.inf, np.nan, 0.0, np.inf, -np.nan, -1])
    assert model.run(x=x)[1].tolist() == [2, 5, 4, 0, 3, 6, 1]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("y = GatherElements(x, i)", "index 3 is out of range"),
        ("y = ScatterElements(x, i, x)", "index 3 is out of range"),
        ("k = ReduceSum(i) v, j = TopK(x, k)", "k is 4, but the axis has 3"),
    ],
)
def test_bad_index_is_an_error(body, message, compile_model):
    model = compile_model(make_graph("float[n] x, int64[n] i", body))
    with pytest.raises(tensorc.InputError, match=message):
        model.run(x=np.zeros(3, "f"), i=np.int64([0, 3, 1]))


@pytest.mark.parametrize("equation", ["ij,jk->ii", "ij->j", "i,jk", "i.j,jk", "ij,jk->x"])
def test_bad_equation_is_refused(equation, compile_error):
    model = make_graph("float[n, n] x", f'y = Einsum<equation="{equation}">(x, x)')
    assert "Einsum" in compile_error(model)


@pytest.mark.parametrize("exclusive", [0, 1])
@pytest.mark.parametrize("reverse", [0, 1])
def test_cumsum_down_an_outer_axis(compile_model, exclusive, reverse):
    model = compile_model(f"""g (float[n, s, c] x) => (y) <int64 axis = {{1}}> {{
        y = CumSum<exclusive = {exclusive}, reverse = {reverse}>(x, axis) }}""")
    for shape in [(2, 0, 3), (2, 1, 3), (1, 4, 0), (3, 9, 21)]:
        model.check(x=random(shape), rtol=0, atol=0)
