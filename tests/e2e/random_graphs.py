"""Seeded random ONNX graphs, built to stress fusion, layouts, tiling and dynamic shapes."""

import dataclasses
import math

import numpy as np
import onnx
from onnx.helper import make_node
from support import make_model

F32, I64, BOOL = np.float32, np.int64, np.bool_
STATIC_SIZES = (1, 1, 2, 3, 5, 8, 16, 17, 24, 33)
DYNAMIC_SIZES = (0, 1, 1, 2, 3, 7, 13, 17, 20)
DYNAMIC_NAMES = ("a", "b", "c")
ELEMENT_LIMIT = 150_000


@dataclasses.dataclass(frozen=True)
class Value:
    """A tensor. A size is a number, a name, or an expression over names."""

    name: str
    shape: tuple
    dtype: type = F32
    exact: bool = True
    """Whether every correct implementation gives the same bits, so that it may be compared."""


class Unsuitable(Exception):
    """The chosen op does not apply to the chosen value."""


def require(condition):
    if not condition:
        raise Unsuitable


def size_of(size, sizes):
    return size if isinstance(size, int) else eval(size, {}, sizes)


def combine(left, operator, right):
    text = f"({left}{operator}{right})"
    return size_of(text, {}) if isinstance(left, int) and isinstance(right, int) else text


class Graph:
    """Grows one node at a time. Each `add_*` method is one kind of op."""

    def __init__(self, seed, node_count=14):
        self.random = np.random.default_rng(seed)
        self.nodes, self.inputs, self.weights, self.values = [], [], {}, []
        self.nonempty = set()
        """The sizes that must be at least 1, since the references disagree about 0."""
        self.count = 0
        self.values.append(self.new_input(self.random_shape()))
        kinds = [getattr(self, name) for name in dir(self) if name.startswith("add_")]
        kinds += [self.add_binary] * 3 + [self.add_transpose, self.add_matmul, self.add_conv]
        while len(self.values) <= node_count:
            x = self.values[-1] if self.chance(0.7) else self.pick(self.values)
            marks = len(self.nodes), len(self.inputs)
            try:
                result = self.pick(kinds)(x)
                largest = dict.fromkeys(DYNAMIC_NAMES, max(DYNAMIC_SIZES))
                require(math.prod(size_of(s, largest) for s in result.shape) < ELEMENT_LIMIT)
                self.values.append(result)
            except Unsuitable:
                del self.nodes[marks[0] :], self.inputs[marks[1] :]
        used = {name for node in self.nodes for name in node.input}
        self.outputs = [v for v in self.values[1:] if v.name not in used or self.chance(0.1)]

    def to_model(self, outputs=None):
        """The model that computes `outputs`, by default all of them."""
        needed, nodes = {v.name for v in outputs or self.outputs}, []
        for node in reversed(self.nodes):
            if needed & set(node.output):
                nodes.insert(0, node)
                needed |= set(node.input)
                needed |= {i for a in node.attribute for n in a.g.node for i in n.input}
        inputs = {v.name: (v.dtype, list(v.shape)) for v in self.inputs if v.name in needed}
        weights = {name: array for name, array in self.weights.items() if name in needed}
        return make_model(nodes, inputs, [v.name for v in outputs or self.outputs], weights)

    def random_sizes(self):
        """Sizes for the dynamic dimensions."""
        while True:
            sizes = {name: self.pick(DYNAMIC_SIZES) for name in DYNAMIC_NAMES}
            if all(size_of(size, sizes) > 0 for size in self.nonempty):
                return sizes

    def random_feeds(self, sizes):
        return {
            v.name: self.random_array([size_of(s, sizes) for s in v.shape], v.dtype)
            for v in self.inputs
        }

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def number(self, low, high):
        return int(self.random.integers(low, high + 1))

    def random_shape(self):
        rank = self.pick((1, 2, 3, 3, 4, 4))
        return tuple(
            self.pick(DYNAMIC_NAMES if self.chance(0.35) else STATIC_SIZES) for _ in range(rank)
        )

    def random_array(self, shape, dtype=F32):
        if dtype is F32:
            return np.asarray(self.random.standard_normal(shape), F32)
        return np.asarray(
            self.random.integers(*((0, 2) if dtype is BOOL else (-5, 6)), shape), dtype
        )

    def new_name(self):
        self.count += 1
        return f"v{self.count}"

    def new_input(self, shape, dtype=F32):
        require(all(isinstance(size, int) or size in DYNAMIC_NAMES for size in shape))
        self.inputs.append(Value(self.new_name(), tuple(shape), dtype))
        return self.inputs[-1]

    def constant(self, array):
        name = self.new_name()
        self.weights[name] = array = np.asarray(array)
        return Value(name, array.shape, array.dtype.type)

    def operand(self, shape, dtype=F32, scale=1.0):
        """An earlier value, a weight or an input of this shape."""
        earlier = [v for v in self.values if (v.shape, v.dtype) == (tuple(shape), dtype)]
        if earlier and self.chance(0.8):
            return self.pick(earlier)
        if all(isinstance(size, int) for size in shape) and self.chance(0.7):
            array = self.random_array(shape, dtype)
            return self.constant(array * F32(scale) if dtype is F32 else array)
        return self.new_input(shape, dtype)

    def broadcastable(self, x, dtype):
        shape = x.shape[self.number(0, len(x.shape)) if self.chance(0.4) else 0 :]
        if self.chance(0.4):
            shape = [1 if self.chance(0.5) else size for size in shape]
        return self.operand(shape, dtype)

    def emit(self, op, inputs, shape, dtype=None, exact=True, **attributes):
        """Adds a node. An input may be a list of integers."""
        inputs = [v if isinstance(v, Value) else self.constant(I64(v)) for v in inputs]
        exact = exact and all(v.exact for v in inputs)
        result = Value(self.new_name(), tuple(shape), dtype or inputs[0].dtype, exact)
        self.nodes.append(make_node(op, [v.name for v in inputs], [result.name], **attributes))
        return result

    def axis(self, x):
        require(x.shape)
        return self.number(0, len(x.shape) - 1)

    def add_unary(self, x):
        choices = {F32: ("Relu", "Neg", "Abs", "Tanh", "Sigmoid", "Erf"), I64: ("Neg", "Abs")}
        op = self.pick(choices.get(x.dtype, ("Not",)))
        return self.emit(op, [x], x.shape, exact=op not in ("Tanh", "Sigmoid", "Erf"))

    def add_binary(self, x):
        op = self.pick(("And", "Xor") if x.dtype is BOOL else ("Add", "Sub", "Mul", "Max", "Min"))
        operands = [x, self.broadcastable(x, x.dtype)][:: self.pick((1, -1))]
        return self.emit(op, operands, x.shape, exact=x.dtype is not F32 or op in ("Max", "Min"))

    def add_broadcast(self, x):
        require(x.dtype is F32 and len(x.shape) < 4)
        sizes = DYNAMIC_NAMES + STATIC_SIZES
        other = [self.pick(sizes)] + [self.pick(sizes) if s == 1 else 1 for s in x.shape]
        shape = [other[0]] + [o if s == 1 else s for s, o in zip(x.shape, other[1:], strict=True)]
        return self.emit("Add", [x, self.operand(other)], shape, exact=False)

    def add_compare(self, x):
        other = self.broadcastable(x, x.dtype)
        require(x.dtype is not BOOL and x.exact and other.exact)
        return self.emit("Less", [x, other], x.shape, BOOL)

    def add_where(self, x):
        require(x.dtype is not BOOL)
        operands = [self.broadcastable(x, BOOL), x, self.broadcastable(x, x.dtype)]
        return self.emit("Where", operands, x.shape, x.dtype)

    def add_cast(self, x):
        require(x.dtype is not F32 or (x.exact and self.chance(0.3)))
        dtype = I64 if x.dtype is F32 else F32
        to = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return self.emit("Cast", [x], x.shape, dtype, to=to)

    def add_transpose(self, x):
        require(len(x.shape) > 1)
        perm = [int(axis) for axis in self.random.permutation(len(x.shape))]
        return self.emit("Transpose", [x], [x.shape[axis] for axis in perm], perm=perm)

    def add_reshape(self, x):
        axis, shape = self.axis(x), list(x.shape)
        size = shape[axis]
        factors = [f for f in (2, 3, 4) if isinstance(size, int) and size % f == 0]
        if factors and len(shape) < 5 and self.chance(0.6):
            factor = self.pick(factors)
            pieces = [factor, size // factor]
            middle, end = [pieces], axis + 1
        else:
            require(axis + 1 < len(shape))
            pieces, end = [combine(size, "*", shape[axis + 1])], axis + 2
            sizes = [
                self.emit("Shape", [x], [1], I64, start=i, end=i + 1) for i in (axis, axis + 1)
            ]
            middle = [self.emit("Mul", sizes, [1])]
        before = self.emit("Shape", [x], [axis], I64, end=axis)
        after = self.emit("Shape", [x], [len(shape) - end], I64, start=end)
        shape[axis:end] = pieces
        target = self.emit("Concat", [before, *middle, after], [len(shape)], axis=0)
        return self.emit("Reshape", [x, target], shape, allowzero=1)

    def add_unit_axis(self, x):
        if 1 in x.shape and self.chance(0.6):
            axis = x.shape.index(1)
            return self.emit("Squeeze", [x, [axis]], x.shape[:axis] + x.shape[axis + 1 :])
        require(len(x.shape) < 5)
        axis = self.number(0, len(x.shape))
        return self.emit("Unsqueeze", [x, [axis]], (*x.shape[:axis], 1, *x.shape[axis:]))

    def add_slice(self, x):
        axis, shape = self.axis(x), list(x.shape)
        start, step = self.number(0, 2), self.pick((1, 1, 2, 3, -1))
        if step < 0:
            self.nonempty.add(shape[axis])
            return self.emit("Slice", [x, [-1], [-(2**62)], [axis], [-1]], shape)
        length = f"len(range({start}, {shape[axis]}, {step}))"
        shape[axis] = size_of(length, {}) if isinstance(shape[axis], int) else length
        require(shape[axis] != 0)
        return self.emit("Slice", [x, [start], [2**62], [axis], [step]], shape)

    def add_concat(self, x):
        axis, shape = self.axis(x), list(x.shape)
        parts = [x]
        for _ in range(self.number(1, 2)):
            other = list(x.shape)
            if self.chance(0.5):
                other[axis] = self.pick(DYNAMIC_NAMES + STATIC_SIZES)
            parts.insert(self.number(0, len(parts)), self.operand(other, x.dtype))
            shape[axis] = combine(shape[axis], "+", other[axis])
        return self.emit("Concat", parts, shape, axis=axis)

    def add_pad(self, x):
        require(x.shape and x.dtype is F32)
        self.nonempty.update(x.shape)
        pads = [self.pick((0, 0, 1, 2)) for _ in x.shape * 2]
        shape = [combine(s, "+", sum(pads[i :: len(x.shape)])) for i, s in enumerate(x.shape)]
        value = self.constant(F32(self.pick((0, 1.5))))
        return self.emit("Pad", [x, pads, value], shape, mode=self.pick(("constant", "edge")))

    def add_gather(self, x):
        axis = self.axis(x)
        self.nonempty.add(x.shape[axis])
        size = x.shape[axis] if isinstance(x.shape[axis], int) else 1
        indices = self.random.integers(-size, size, self.pick(((), (1,), (5,), (19,))))
        shape = x.shape[:axis] + np.shape(indices) + x.shape[axis + 1 :]
        return self.emit("Gather", [x, indices], shape, axis=axis)

    def add_reduce(self, x):
        require(x.dtype is F32)
        axes = sorted({self.axis(x) for _ in range(self.number(1, 2))})
        self.nonempty.update(x.shape[axis] for axis in axes)
        op, keep = self.pick(("ReduceSum", "ReduceMean", "ReduceMax", "ArgMax")), self.chance(0.7)
        if op == "ArgMax":
            require(x.exact)
            axes = axes[:1]
        shape = [1 if i in axes else s for i, s in enumerate(x.shape) if keep or i not in axes]
        if op == "ArgMax":
            return self.emit(op, [x], shape, I64, axis=axes[0], keepdims=keep)
        reduced = self.emit(op, [x, axes], shape, exact=op == "ReduceMax", keepdims=keep)
        if keep and self.chance(0.6):
            return self.emit("Sub", [x, reduced], x.shape, exact=False)
        return reduced

    def add_softmax(self, x):
        require(x.dtype is F32)
        bounded = self.emit("Tanh", [x], x.shape, exact=False)
        return self.emit("Softmax", [bounded], x.shape, axis=self.axis(x))

    def add_matmul(self, x):
        require(x.dtype is F32 and x.shape)
        self.nonempty.update(x.shape)
        size = self.pick(DYNAMIC_NAMES + STATIC_SIZES)
        self.nonempty.add(size)
        batch = self.pick(((), x.shape[:-2]))
        if len(x.shape) > 1 and self.chance(0.25):
            left = self.operand((*batch, size, x.shape[-2]), scale=0.3)
            return self.emit("MatMul", [left, x], (*x.shape[:-2], size, x.shape[-1]), exact=False)
        right = self.operand((*batch, x.shape[-1], size), scale=0.3)
        return self.emit("MatMul", [x, right], (*x.shape[:-1], size), exact=False)

    def window(self, x):
        """The attributes of a window that keeps the image nonempty, and the image that it gives."""
        require(x.dtype is F32 and len(x.shape) in (3, 4))
        self.nonempty.update(x.shape[1:])
        rank = len(x.shape) - 2
        side, stride = self.pick((1, 3, 3, 5)), self.pick((1, 1, 2))
        attributes = {
            "kernel_shape": [side] * rank,
            "strides": [stride] * rank,
            "pads": [side // 2] * 2 * rank,
        }
        image = [s if stride == 1 else combine(combine(s, "+", 1), "//", 2) for s in x.shape[2:]]
        return attributes, image

    def add_conv(self, x):
        attributes, image = self.window(x)
        channels = x.shape[1]
        require(isinstance(channels, int) and channels < 100)
        group = self.pick([g for g in (1, 1, 2, channels) if channels % g == 0])
        filters = group * self.pick(STATIC_SIZES if group <= 2 else (1, 1, 2))
        shape = (filters, channels // group, *attributes["kernel_shape"])
        weights = self.operand(shape, scale=math.prod(shape[1:]) ** -0.5)
        operands = [x, weights, *[self.operand((filters,))] * self.number(0, 1)]
        shape = (x.shape[0], filters, *image)
        return self.emit("Conv", operands, shape, exact=False, group=group, **attributes)

    def add_pool(self, x):
        attributes, image = self.window(x)
        op = self.pick(("MaxPool", "AveragePool"))
        return self.emit(op, [x], (*x.shape[:2], *image), exact=op == "MaxPool", **attributes)

    def body(self, build, inputs=()):
        """A subgraph of the nodes that `build` emits, whose results it returns."""
        first = len(self.nodes)
        results = build()
        nodes, self.nodes = self.nodes[first:], self.nodes[:first]

        def describe(v):
            element = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(v.dtype))
            return onnx.helper.make_tensor_value_info(v.name, element, [None] * len(v.shape))

        return onnx.helper.make_graph(nodes, "body", map(describe, inputs), map(describe, results))

    def add_branch(self, x):
        require(x.dtype is F32 and self.chance(0.5))
        branches = {
            "then_branch": self.body(lambda: [self.add_binary(x)]),
            "else_branch": self.body(lambda: [self.add_unary(x)]),
        }
        return self.emit("If", [self.new_input((), BOOL)], x.shape, F32, exact=False, **branches)

    def add_loop(self, x):
        require(x.dtype is F32 and self.chance(0.5))
        trip, going = Value(self.new_name(), (), I64), Value(self.new_name(), (), BOOL)
        carried = Value(self.new_name(), x.shape, exact=False)
        body = self.body(
            lambda: [self.emit("Identity", [going], ()), self.add_unary(self.add_binary(carried))],
            [trip, going, carried],
        )
        operands = [self.number(0, 3), self.constant(True), x]
        return self.emit("Loop", operands, x.shape, F32, exact=False, body=body)
