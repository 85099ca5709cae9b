"""Random tree ensembles, in the attributes of ONNX's older tree operators and of TreeEnsemble."""

from dataclasses import dataclass, field

import numpy as np
import onnx
from support import make_model

MODES = ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ", "MEMBER"]
LANDMARKS = [-np.inf, -2, -0.0, 0, 1e-42, 0.1, 1, 2, 3, 70, 2.0**40, np.inf]
"""Thresholds that rows also take as values."""


def ml_model(op, inputs, outputs=("y",), version=3, **attributes):
    """A model of one node of `ai.onnx.ml`. Arrays become tensor attributes."""
    for name, value in attributes.items():
        if isinstance(value, np.ndarray):
            attributes[name] = onnx.numpy_helper.from_array(value)
    node = onnx.helper.make_node(op, list(inputs), outputs, domain="ai.onnx.ml", **attributes)
    model = make_model([node], inputs)
    model.opset_import[1].version = version
    return model


def draw_rows(count, features, dtype, seed=0):
    """Values on the thresholds, next to them, between them, and missing."""
    generator = np.random.default_rng(seed)
    marks = np.array(LANDMARKS, dtype)
    near = [np.nextafter(marks, dtype(side)) for side in (-np.inf, np.inf)]
    special = generator.choice(
        np.concatenate([marks, marks, *near, [np.nan] * 4]), (count, features)
    )
    plain = generator.standard_normal((count, features))
    return np.where(generator.random(plain.shape) < 0.6, special, plain).astype(dtype)


@dataclass
class Node:
    tree: int
    mode: str = "LEAF"
    feature: int = 0
    threshold: float = 0.0
    members: list = field(default_factory=list)
    tracks_true: int = 0
    children: tuple = (0, 0)
    votes: dict = field(default_factory=dict)


def grow(leaf_counts, features, draw_votes, modes=MODES[:6], seed=0):
    """The nodes of a tree for each count, parents first. `draw_votes` takes the tree's number."""
    generator = np.random.default_rng(seed)
    nodes = []

    def add(tree, leaves):
        position = len(nodes)
        nodes.append(node := Node(tree))
        if leaves == 1:
            node.votes = {int(t): float(np.float32(generator.normal())) for t in draw_votes(tree)}
            return position
        node.mode, node.feature = generator.choice(modes), int(generator.integers(features))
        is_landmark = generator.random() < 0.4 or "EQ" in node.mode
        node.threshold = float(generator.choice(LANDMARKS) if is_landmark else generator.normal())
        node.members = generator.choice(LANDMARKS[1:-1], generator.integers(1, 6)).tolist()
        node.tracks_true = int(generator.integers(2))
        first = int(generator.integers(1, leaves))
        node.children = (add(tree, first), add(tree, leaves - first))
        return position

    for tree, leaves in enumerate(leaf_counts):
        add(tree, leaves)
    return nodes


def list_nodes(nodes, prefix="target", dtype=np.float32):
    """The attributes of TreeEnsembleRegressor, or with the prefix `class` of the classifier."""
    votes = [(n.tree, i, *vote) for i, n in enumerate(nodes) for vote in n.votes.items()]
    trees, ids, targets, weights = map(list, zip(*votes, strict=True))
    reals = {"nodes_values": [n.threshold for n in nodes], f"{prefix}_weights": weights}
    if dtype == np.float64:
        reals = {f"{name}_as_tensor": np.array(values) for name, values in reals.items()}
    return reals | {
        "nodes_treeids": [n.tree for n in nodes],
        "nodes_nodeids": list(range(len(nodes))),
        "nodes_modes": [n.mode if n.mode == "LEAF" else f"BRANCH_{n.mode}" for n in nodes],
        "nodes_featureids": [n.feature for n in nodes],
        "nodes_missing_value_tracks_true": [n.tracks_true for n in nodes],
        "nodes_truenodeids": [n.children[0] for n in nodes],
        "nodes_falsenodeids": [n.children[1] for n in nodes],
        f"{prefix}_treeids": trees,
        f"{prefix}_nodeids": ids,
        f"{prefix}_ids": targets,
    }


def list_branches(nodes, dtype):
    """The attributes of TreeEnsemble. Each leaf has one vote, and each tree a branch."""
    leaves = [n for n in nodes if n.mode == "LEAF"]
    branches = [n for n in nodes if n.mode != "LEAF"]
    numbers = {id(n): i for kind in (leaves, branches) for i, n in enumerate(kind)}
    sets = [value for n in branches if n.mode == "MEMBER" for value in (*n.members, np.nan)]
    attributes = {
        "tree_roots": list({n.tree: numbers[id(n)] for n in reversed(branches)}.values())[::-1],
        "nodes_modes": np.uint8([MODES.index(n.mode) for n in branches]),
        "nodes_featureids": [n.feature for n in branches],
        "nodes_splits": np.array([n.threshold for n in branches], dtype),
        "nodes_missing_value_tracks_true": [n.tracks_true for n in branches],
        "membership_values": np.array(sets, dtype),
        "leaf_targetids": [target for n in leaves for target in n.votes],
        "leaf_weights": np.array([weight for n in leaves for weight in n.votes.values()], dtype),
    }
    for side, name in enumerate(("true", "false")):
        children = [nodes[n.children[side]] for n in branches]
        attributes[f"nodes_{name}nodeids"] = [numbers[id(child)] for child in children]
        attributes[f"nodes_{name}leafs"] = [int(child.mode == "LEAF") for child in children]
    return attributes


def sum_votes(nodes, x, target_count, threshold_type):
    """The sums by the specification, for thresholds and members that are of `threshold_type`."""
    scores = np.zeros((len(x), target_count))

    def visit(node, rows):
        for target, weight in node.votes.items():
            scores[rows, target] += weight
        if node.mode == "LEAF":
            return
        values, threshold = x[rows, node.feature].astype("d"), float(threshold_type(node.threshold))
        passes = {
            "LEQ": values <= threshold,
            "LT": values < threshold,
            "GTE": values >= threshold,
            "GT": values > threshold,
            "EQ": values == threshold,
            "NEQ": values != threshold,
            "MEMBER": np.isin(values, np.array(node.members, threshold_type)),
        }[node.mode] | (np.isnan(values) & bool(node.tracks_true))
        visit(nodes[node.children[0]], rows[passes])
        visit(nodes[node.children[1]], rows[~passes])

    for root in {n.tree: n for n in reversed(nodes)}.values():
        visit(root, np.arange(len(x)))
    return scores
