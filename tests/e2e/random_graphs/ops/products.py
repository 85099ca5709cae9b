"""Matrix products, and the layers that are made of them."""

import math

import numpy as np

from ..graph import require
from ..sizes import derive, is_static, least, most_elements
from ..types import BOOL, F16, F32
from .reductions import bounded

WORK_LIMIT = 20_000_000


def factor(g, shape, dtype, depth):
    """An operand that keeps a sum of `depth` products near the size of its terms."""
    return g.operand(shape, dtype, scale=most_elements([depth]) ** -0.5)


def matmul(g, x):
    require(x.rank > 0 and least(*x.shape[:-2]) > 0)
    size, batch = g.size(), g.pick(((), (), x.shape[:-2], g.broadcastable(x.shape[:-2])))
    require(most_elements([*x.shape, size]) < WORK_LIMIT)
    if x.rank > 1 and g.chance(0.2):
        left = factor(g, (*batch, size, x.shape[-2]), x.dtype, x.shape[-2])
        return g.emit("MatMul", [left, x], (*x.shape[:-2], size, x.shape[-1]), rounds=True)
    depth = x.shape[-1]
    if g.chance(0.08):
        return g.emit("MatMul", [x, factor(g, [depth], x.dtype, depth)], x.shape[:-1], rounds=True)
    if x.dtype is F32 and g.chance(0.1):
        right = g.cast(g.fresh((*batch, depth, size), F16, scale=0.2), F32)
    else:
        right = factor(g, (*batch, depth, size), x.dtype, depth)
    return g.emit("MatMul", [x, right], (*x.shape[:-1], size), rounds=True)


def gemm(g, x):
    require(x.rank == 2 and least(*x.shape) > 0)
    flip_a, flip_b = g.number(0, 1), g.number(0, 1)
    (rows, depth), columns = x.shape[:: -1 if flip_a else 1], g.size()
    require(least(columns) > 0 and most_elements([*x.shape, columns]) < WORK_LIMIT)
    operands = [x, factor(g, (depth, columns)[:: -1 if flip_b else 1], x.dtype, depth)]
    if g.chance(0.7):
        operands.append(g.operand(g.broadcastable((rows, columns)), x.dtype))
    scales = {"alpha": g.pick((1.0, 0.5)), "beta": g.pick((1.0, -2.0))}
    options = {"transA": flip_a, "transB": flip_b, "rounds": True}
    return g.emit("Gemm", operands, (rows, columns), **options, **scales)


def einsum(g, x):
    require(x.rank > 0 and x.dtype is not F16)
    left = list("abcdef"[: x.rank])
    sizes = dict(zip(left, x.shape, strict=True)) | {"y": g.size(), "z": g.size()}
    require(least(*sizes.values()) > 0 and most_elements(sizes.values()) < WORK_LIMIT)
    right = [str(label) for label in g.random.permutation(list(sizes)) if g.chance(0.55)]
    require(right)
    labels = g.random.permutation(sorted({*left, *right}))
    kept = [str(n) for n in labels if g.chance(0.3 if n in left and n in right else 0.9)]
    depth = math.prod(sizes[label] for label in right if label not in kept)
    other = factor(g, [sizes[label] for label in right], x.dtype, depth)
    equation = f"{''.join(left)},{''.join(right)}->{''.join(kept)}"
    return g.emit("Einsum", [x, other], [sizes[n] for n in kept], equation=equation, rounds=True)


def spelled_attention(g, x):
    """Two products around a softmax, as exporters write them."""
    require(x.rank > 1 and x.is_float and least(*x.shape) > 0)
    *batch, queries, depth = x.shape
    keys, width = g.pick((queries, g.size())), g.pick((depth, g.size()))
    require(least(keys, width) > 0)
    shared = [1 if g.chance(0.2) else size for size in batch]
    perm = [*range(x.rank - 2), x.rank - 1, x.rank - 2]
    k = g.fresh([*shared, keys, depth], x.dtype, scale=most_elements([depth]) ** -0.5)
    k = g.emit("Transpose", [k], [*shared, depth, keys], perm=perm)
    scores = g.emit("MatMul", [bounded(g, x), k], [*batch, queries, keys], rounds=True)
    if g.chance(0.6):
        scores = g.emit("Mul", [scores, g.constant(x.dtype(0.5))])
    if g.chance(0.4):
        scores = g.emit("Add", [scores, g.fresh(g.broadcastable(scores.shape), x.dtype)])
    if g.chance(0.3):
        mask = g.operand(g.broadcastable(scores.shape), BOOL)
        scores = g.emit("Where", [mask, scores, g.constant(x.dtype(-30))], scores.shape, x.dtype)
    weights = g.emit("Softmax", [scores], axis=-1)
    if g.chance(0.1):
        g.values.append(weights)
    values = g.operand([*shared, keys, width], x.dtype)
    return g.emit("MatMul", [weights, values], [*batch, queries, width])


def attention(g, x):
    require(x.rank == 4 and x.dtype is F32 and least(*x.shape) > 0)
    batch, heads, queries, depth = x.shape
    require(is_static(heads, depth))
    groups = g.pick([n for n in (1, 2, heads) if heads % n == 0])
    causal, has_past = g.number(0, 1), g.chance(0.4)
    keys, past = queries if causal else g.size(), g.size() if has_past else 0
    require(least(keys) > 0 and (not has_past or least(past) > 0))
    require(most_elements([*x.shape, keys + past]) < WORK_LIMIT)

    def cache(length):
        return [g.fresh([batch, groups, length, depth], F32) for _ in range(2)]

    mask = g.fresh([queries, keys + past], F32) if g.chance(0.4) else None
    operands = [bounded(g, x), *cache(keys), mask, *(cache(past) if has_past else [])]
    results = [(x.shape, F32)] + [([batch, groups, keys + past, depth], F32)] * 2 * has_past
    y, *present = g.emit_all("Attention", operands, results, rounds=True, is_causal=causal)
    g.values += present
    return y


def rotary(g, x):
    require(x.rank == 4 and x.dtype is F32 and least(*x.shape) > 0)
    batch, _, length, depth = x.shape
    require(is_static(depth) and depth % 2 == 0)
    angles = [g.fresh([batch, length, depth // 2], F32) for _ in range(2)]
    return g.emit("RotaryEmbedding", [x, *angles], interleaved=g.number(0, 1), rounds=True)


def recurrent(g, x):
    require(x.rank == 3 and x.dtype is F32 and least(*x.shape) > 0)
    steps, batch, depth = x.shape
    require(least(derive(lambda steps: steps < 40, steps)) and is_static(depth))
    op, gates = g.pick((("RNN", 1), ("GRU", 3), ("LSTM", 4)))
    direction, ways = g.pick((("forward", 1), ("reverse", 1), ("bidirectional", 2)))
    hidden = g.pick((1, 5, 16, 17))
    weights = [
        g.fresh([ways, gates * hidden, size], F32, scale=0.5 / np.sqrt(size))
        for size in (depth, hidden)
    ]
    operands = [bounded(g, x), *weights, g.fresh([ways, 2 * gates * hidden], F32)]
    options = {"hidden_size": hidden, "direction": direction, "rounds": True}
    return g.emit(op, operands, [steps, ways, batch, hidden], **options)


KINDS = {
    matmul: 12,
    gemm: 6,
    einsum: 3,
    spelled_attention: 3,
    attention: 6,
    rotary: 3,
    recurrent: 2,
}
