"""The tree operators, on random trees, for both of the algorithms that run them."""

import re

import numpy as np
import onnx
import pytest
from random_trees import (
    MODES,
    Node,
    draw_rows,
    grow,
    list_branches,
    list_nodes,
    ml_model,
    sum_votes,
)
from support import assert_close, make_model, on_x86, save_model, tensorc

from models.layout import DataSet, write_data_sets
from tensorc import InferenceSession, InputError

ROW_COUNTS = (1, 11, 13, 100, 256, 257, 1100)
"""Around the rows that walk together, and around a sweep's block."""
SMALL = [1, 2, 3, 5, 17, 31, 32, 33, 20, 9] * 4
SHAPES = {"small": SMALL, "byte": [*SMALL, 255, 256, 129], "deep": [257, 900, 1, 40] * 3}
TRANSFORMS = ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"]


def regressor(nodes, features=5, dtype=np.float32, rows="n", **attributes):
    listed = {"n_targets": 1} | list_nodes(nodes, dtype=dtype) | attributes
    return ml_model("TreeEnsembleRegressor", {"x": (dtype, (rows, features))}, **listed)


def check_rows(model, features=5, dtype=np.float32, **tolerances):
    for count in ROW_COUNTS:
        model.check(x=draw_rows(count, features, dtype, seed=count), **tolerances)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_comparison_takes_the_same_branch_and_sums_in_the_same_order(
    compile_model, shape, dtype
):
    nodes = grow(SHAPES[shape], 5, lambda tree: [0])
    model = compile_model(regressor(nodes, dtype=dtype), "--remarks")
    assert ("sweeps its trees" in model.messages) == (shape != "deep")
    check_rows(model, dtype=dtype, rtol=0, atol=0)
    assert model.run(x=np.zeros((0, 5), dtype))[0].shape == (0, 1)


@pytest.mark.parametrize("aggregate", ["SUM", "AVERAGE", "MIN", "MAX"])
@pytest.mark.parametrize("votes", ["one_target_a_tree", "some_targets_a_leaf"])
def test_aggregates_of_several_targets(compile_model, aggregate, votes):
    generator = np.random.default_rng(0)
    draw = {
        "one_target_a_tree": lambda tree: [tree % 15],
        "some_targets_a_leaf": lambda tree: generator.choice(15, 5, replace=False),
    }[votes]
    attributes = {"aggregate_function": aggregate, "base_values": list(np.arange(15.0))}
    check_rows(compile_model(regressor(grow(SMALL, 5, draw), n_targets=15, **attributes)))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_tree_ensemble_with_sets(compile_model, dtype):
    nodes = grow(SMALL[1:10] * 3, 4, lambda tree: [tree % 2], [*MODES, "MEMBER", "MEMBER"])
    with np.errstate(all="ignore"):
        attributes = list_branches(nodes, dtype)
        inputs = {"x": (dtype, ("n", 4))}
        model = compile_model(
            ml_model("TreeEnsemble", inputs, version=5, n_targets=2, **attributes)
        )
        for count in ROW_COUNTS:
            x = draw_rows(count, 4, dtype)
            expected = [sum_votes(nodes, x, 2, dtype).astype(dtype)]
            model.check(x=x, expected=expected, atol=1e-2 if dtype == np.float16 else 1e-5)


def test_f64_thresholds_are_not_rounded_for_f32_rows(compile_model):
    nodes = grow(SMALL, 5, lambda tree: [0])
    nodes[1].threshold = nodes[4].threshold = np.nan
    inputs = {"x": (np.float32, ("n", 5))}
    listed = list_nodes(nodes, dtype=np.float64)
    model = compile_model(ml_model("TreeEnsembleRegressor", inputs, n_targets=1, **listed))
    x = draw_rows(300, 5, np.float32)
    model.check(x=x, expected=[sum_votes(nodes, x, 1, np.float64).astype("f")])


def test_chain_of_equalities_that_share_a_subtree(compile_model):
    length = 300
    chain = [Node(0, "EQ", 0, 2.0 * i, [], i == 7, (length + 1, i + 1)) for i in range(length)]
    rest = [Node(0, "LT", 1, children=(length + 2, length + 3))]
    nodes = [
        *chain,
        Node(0, votes={0: 1.0}),
        *rest,
        Node(0, votes={0: 2.0}),
        Node(0, votes={0: 3.0}),
    ]
    x = np.float32([[code, sign] for code in [*range(-2, 610), 2.5, np.nan] for sign in (-1, 1)])
    model = compile_model(regressor(nodes, features=2))
    for rows in (x, x[-9:]):
        model.check(x=rows, expected=[sum_votes(nodes, rows, 1, np.float32).astype("f")])


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_classifier_with_each_transform(compile_model, transform):
    nodes = grow([9] * 4, 5, lambda tree: range(3))
    for node in nodes:
        node.votes = {
            k: max(w, 0) / 16 + (transform == "PROBIT") / 64 for k, w in node.votes.items()
        }
    attributes = list_nodes(nodes, "class") | {"classlabels_int64s": [7, -1, 2**40]}
    inputs = {"x": (np.float32, ("n", 5))}
    model = ml_model("TreeEnsembleClassifier", inputs, "ly", post_transform=transform, **attributes)
    # Near a half, the probit's two roots cancel.
    check_rows(compile_model(model), atol=1e-3 if transform == "PROBIT" else 1e-6)


def test_two_classes_with_a_score_each_get_the_greater(compile_model):
    nodes = [
        Node(0, "LT", children=(1, 2)),
        Node(0, votes={0: 0.75, 1: 0.25}),
        Node(0, votes={1: 1.0}),
    ]
    attributes = list_nodes(nodes, "class") | {"classlabels_int64s": [5, 7]}
    x = np.float32([[-1], [1]])
    model = compile_model(ml_model("TreeEnsembleClassifier", {"x": x}, "ly", **attributes))
    model.check(x=x, expected=[np.int64([5, 7]), np.float32([[0.75, 0.25], [0, 1]])])


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((5,), "f"), ((1, 5), "q"), ((300, 5), "i"), ((0, 5), "f"), (("n", "m"), "f")],
)
def test_input_shapes_and_types(compile_model, shape, dtype):
    nodes = grow(SMALL, 5, lambda tree: [0])
    listed = list_nodes(nodes)
    model = ml_model("TreeEnsembleRegressor", {"x": (dtype, shape)}, n_targets=1, **listed)
    sizes = [{"n": 300, "m": 7}.get(size, size) for size in shape]
    x = np.random.default_rng(0).integers(-3, 4, sizes).astype(dtype)
    expected = sum_votes(nodes, np.atleast_2d(x), 1, np.float32).astype("f")
    compile_model(model).check(x=x, expected=[expected])


def test_many_features_and_trees_that_are_only_leaves(compile_model):
    check_rows(compile_model(regressor(grow(SMALL, 700, lambda tree: [0]), 700)), 700)
    check_rows(compile_model(regressor(grow([1, 1], 5, lambda tree: [0]))))


@pytest.mark.parametrize("shape", ["small", "deep"])
def test_result_depends_on_neither_threads_nor_other_rows(compile_model, shape):
    model = compile_model(regressor(grow(SHAPES[shape] * 3, 5, lambda tree: [0])))
    x = draw_rows(3000, 5, np.float32)
    alone = np.concatenate([model.run(x=row[None])[0] for row in x])
    for threads in (1, 2, 5):
        session = InferenceSession(str(model.library), threads=threads)
        assert_close(session.run(None, {"x": x}), [alone], rtol=0, atol=0)


@on_x86
@pytest.mark.parametrize(
    ("target", "cpu"),
    [
        ("x86_64-linux-gnu", "x86-64"),
        ("x86_64-linux-gnu", "x86-64-v2"),
        ("x86_64-windows", "x86-64-v3"),
        ("aarch64-linux-gnu", "generic"),
        ("wasm32", "generic"),
    ],
)
def test_other_targets(tmp_path, target, cpu):
    for shape in SHAPES:
        nodes = grow(SHAPES[shape], 5, lambda tree: [tree % 2])
        (tmp_path / shape).mkdir()
        save_model(regressor(nodes, n_targets=2), tmp_path / shape / "model")
        rows = [draw_rows(count, 5, np.float32) for count in (13, 400)]
        sets = [
            DataSet({"x": x}, {"y": sum_votes(nodes, x, 2, np.float32).astype("f")}) for x in rows
        ]
        write_data_sets(tmp_path / shape, sets)
    assert "3 pass" in tensorc("check", tmp_path, "--target", target, "--cpu", cpu).stdout


@on_x86
def test_avx512_shuffles_64_rows_at_a_time(tmp_path):
    path = save_model(regressor(grow(SMALL, 5, lambda tree: [0])), tmp_path / "model")
    tensorc("compile", path, "--cpu", "x86-64-v4", "--emit", "asm", "-o", tmp_path / "model.s")
    assert re.search(r"vpshufb.*zmm", (tmp_path / "model.s").read_text())


def test_mapped_over_a_batch(compile_model):
    nodes = grow(SMALL, 5, lambda tree: [0])
    x = draw_rows(12, 5, np.float32)
    model = compile_model(regressor(nodes, rows=4), "--vmap", "x=0")
    expected = sum_votes(nodes, x, 1, np.float32).astype("f").reshape(3, 4, 1)
    model.check(x=x.reshape(3, 4, 5), expected=[expected])


def test_in_a_loop_over_rows_and_on_constants(compile_model):
    nodes = grow(SMALL, 5, lambda tree: [0])
    trees = regressor(nodes).graph.node[0]
    rows = draw_rows(6, 5, np.float32)
    expected = sum_votes(nodes, rows, 1, np.float32).astype("f")
    body = onnx.helper.make_graph(
        [trees], "row", [onnx.ValueInfoProto(name="x")], [onnx.ValueInfoProto(name="y")]
    )
    scan = onnx.helper.make_node("Scan", ["rows"], ["scores"], body=body, num_scan_inputs=1)
    model = compile_model(make_model([scan], {"rows": ("f", ("n", 1, 5))}))
    model.check(rows=rows[:, None], expected=[expected[:, None]])
    compile_model(make_model([trees], {}, weights={"x": rows})).check(expected=[expected])


def test_too_few_features_at_run_time(compile_model):
    model = compile_model(regressor(grow(SMALL, 5, lambda tree: [0]), features="m"))
    with pytest.raises(InputError, match="reads feature 4, but the input has 3"):
        model.run(x=np.zeros((2, 3), "f"))


GOOD = [
    Node(0, "LT", children=(1, 2)),
    Node(0, votes={0: 1.0}),
    Node(0, "GT", 1, children=(3, 4)),
    Node(0, votes={0: 2.0}),
    Node(0, votes={0: 3.0}),
]


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("nodes_truenodeids", [1, 0, 0, 0, 0], "node 2 of tree 0 leads back to node 0 of tree 0"),
        ("nodes_truenodeids", [1, 0, 2, 0, 0], "node 2 of tree 0 leads back to node 2 of tree 0"),
        (
            "nodes_falsenodeids",
            [2, 0, 9, 0, 0],
            "node 2 of tree 0 has the child 9, which is missing",
        ),
        (
            "nodes_featureids",
            [0, 0, 5, 0, 0],
            "node 2 of tree 0 reads feature 5, but the input has 5",
        ),
        ("nodes_featureids", [-1, 0, 1, 0, 0], "node 0 of tree 0 reads feature -1"),
        ("nodes_nodeids", [0, 1, 2, 3, 3], "node 3 of tree 0 is listed twice"),
        ("nodes_modes", ["IF", *["LEAF"] * 4], "node 0 of tree 0 has the unknown mode 'IF'"),
        ("nodes_values", [0.0], "'nodes_values' has 1 entries, but should have 5"),
        ("target_nodeids", [1, 3, 8], "a weight belongs to node 8 of tree 0, which is missing"),
        ("target_ids", [0, 0, 1], "a weight for target or class 1, but there are 1"),
        ("n_targets", 2**40, "the list of targets"),
    ],
)
def test_malformed_tree_is_named(compile_error, name, value, message):
    assert message in compile_error(regressor(GOOD, **{name: value}))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"nodes_trueleafs": [1, 0], "nodes_truenodeids": [0, 0]}, "1 leads back to tree node 0"),
        ({"nodes_falsenodeids": [1, 3]}, "tree node 1 has the leaf 3, which is missing"),
        ({"tree_roots": [0, 2]}, "tree 1 has the root 2, which is missing"),
        ({"nodes_modes": np.uint8([0, 6])}, "tree node 1 has no set in 'membership_values'"),
    ],
)
def test_malformed_tree_ensemble_is_named(compile_error, changes, message):
    attributes = list_branches(GOOD, np.float32) | changes
    model = ml_model("TreeEnsemble", {"x": ("f", (1, 2))}, version=5, n_targets=1, **attributes)
    assert message in compile_error(model)
