"""Edge cases in how a file names, stores and connects its tensors."""

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

from .building import Case, case, eighths, graph, i64, model, node, value


def sigmoid(x):
    return 0.5 + 0.5 * np.tanh(x / 2)


@case
def outputs_that_are_inputs_or_initializers(rng):
    """No node produces two of the outputs: one is a graph input, one an initializer."""
    anchors = eighths(rng, 3)
    m = model(
        [node("Add", "state,anchors", "moved")],
        [value("state", ["n", 3])],
        [value("anchors", [3]), value("moved", ["n", 3]), value("state", ["n", 3])],
        {"anchors": anchors},
    )
    return Case(m, [[eighths(rng, n, 3)] for n in (2, 1, 5)], lambda x: [anchors, x + anchors, x])


@case
def tensor_names_that_are_not_identifiers(rng):
    """Names with punctuation, non-ASCII letters or C keywords; several collide once sanitised."""
    a, b, c = eighths(rng, 4), eighths(rng, 4), eighths(rng, 4)
    m = model(
        [
            node("Sub", "input:0,input_0", "/enc/layer.0/Sub_output_0"),
            node("Mul", "/enc/layer.0/Sub_output_0,fc-1.w", "7"),
            node("Add", "7,fc_1.w", "return"),
            node("Sub", "return,fc/1.w", 'größe "出力" 100%'),
        ],
        [value("input:0", ["batch size", 4]), value("input_0", ["batch size", 4])],
        [value("return", ["batch size", 4]), value('größe "出力" 100%', ["batch size", 4])],
        {"fc-1.w": a, "fc_1.w": b, "fc/1.w": c},
    )
    sets = [[eighths(rng, n, 4), eighths(rng, n, 4)] for n in (2, 1, 3)]
    return Case(m, sets, lambda x, y: [(x - y) * a + b, (x - y) * a + b - c])


@case
def if_branches_with_different_shapes(rng):
    """One branch has a static shape, the other a dynamic one; both read outer values."""
    table = eighths(rng, 2, 3)
    then_branch = graph(
        [node("ReduceMax", "doubled", "peak", axes=[0]), node("Add", "peak,table", "summary")],
        [],
        [value("summary", [2, 3])],
        name="summarise",
    )
    else_branch = graph(
        [node("Concat", "x,doubled", "joined", axis=1)],
        [],
        [value("joined", ["n", 6])],
        name="join",
    )
    m = model(
        [
            node("Add", "x,x", "doubled"),
            node("If", "flag", "chosen", then_branch=then_branch, else_branch=else_branch),
            node("Neg", "chosen", "y"),
        ],
        [value("flag", [], TensorProto.BOOL), value("x", ["n", 3])],
        [value("y", [None, None])],
        {"table": table},
    )

    def formula(flag, x):
        return [-((2 * x).max(0) + table if flag else np.hstack([x, 2 * x]))]

    return Case(
        m,
        [[np.array(f), eighths(rng, n, 3)] for f, n in [(True, 4), (False, 5), (False, 1)]],
        formula,
    )


@case
def lstm_bidirectional_with_omitted_optionals(rng):
    """Empty names hold the places of sequence_lens, initial_h and the output Y_h."""
    hidden = 3
    w, r, b = (
        eighths(rng, 2, *s) / 2 for s in [(4 * hidden, 4), (4 * hidden, hidden), (8 * hidden,)]
    )
    m = model(
        [node("LSTM", "x,w,r,b,,,c0", "y,,c_last", hidden_size=hidden, direction="bidirectional")],
        [value("x", ["t", "n", 4]), value("c0", [2, "n", hidden])],
        [value("y", ["t", 2, "n", hidden]), value("c_last", [2, "n", hidden])],
        {"w": w, "r": r, "b": b},
    )

    def formula(x, c0):
        y, c = np.zeros((len(x), *c0.shape)), c0.astype(float)
        for d, steps in enumerate([range(len(x)), reversed(range(len(x)))]):
            h = np.zeros_like(c[d])
            for t in steps:
                i, o, f, g = np.split(
                    x[t] @ w[d].T + h @ r[d].T + b[d].reshape(2, -1).sum(0), 4, axis=1
                )
                c[d] = sigmoid(f) * c[d] + sigmoid(i) * np.tanh(g)
                y[t, d] = h = sigmoid(o) * np.tanh(c[d])
        return [y, c]

    sets = [
        [eighths(rng, t, n, 4), eighths(rng, 2, n, hidden)] for t, n in [(5, 2), (1, 1), (3, 4)]
    ]
    return Case(m, sets, formula, reference_differs="it has no bidirectional LSTM")


@case
def external_data_holds_weights_and_shape_constants(rng):
    """One side file holds the weights and the Split sizes, out of order and at non-zero offsets."""
    arrays = {"w": eighths(rng, 4, 7), "bias": eighths(rng, 7), "sizes": i64([2, 5])}
    blob, tensors = b"", {}
    for name in ("bias", "sizes", "w"):
        blob += bytes(64 - len(blob) % 64)
        tensors[name] = tensor = numpy_helper.from_array(arrays[name], name)
        onnx.external_data_helper.set_external_data(
            tensor, "weights.bin", len(blob), len(tensor.raw_data)
        )
        blob += tensor.raw_data
        tensor.ClearField("raw_data")
    parts = (
        [node("Gemm", "x,w,bias", "h"), node("Split", "h,sizes", "left,right", axis=1)],
        [value("x", ["n", 4])],
        [value("left", ["n", 2]), value("right", ["n", 5])],
    )
    return Case(
        model(*parts, {name: tensors[name] for name in arrays}),
        [[eighths(rng, n, 4)] for n in (3, 1, 6)],
        lambda x: np.split(x @ arrays["w"] + arrays["bias"], [2], axis=1),
        ort_twin=model(*parts, arrays),
        files={"weights.bin": blob},
    )
