"""A graph that grows one op at a time, and the inputs to run it on."""

import abc
import dataclasses
import itertools
from collections.abc import Callable

import numpy as np
import onnx
from onnx.helper import make_node
from support import make_model

from .sizes import Dynamic, at, is_static, most_elements, shape_at
from .types import BOOL, I8, I64, TOLERANCES, U8, is_supported, onnx_type

ELEMENT_LIMIT = 120_000


@dataclasses.dataclass(frozen=True)
class Value:
    name: str
    shape: tuple
    dtype: type
    tolerance: float = 0
    """0 if every correct implementation gives the same value. Only those may be compared."""

    @property
    def exact(self):
        return self.tolerance == 0

    @property
    def is_float(self):
        return self.dtype in TOLERANCES

    @property
    def rank(self):
        return len(self.shape)


@dataclasses.dataclass(frozen=True)
class Input:
    value: Value
    declared_shape: list
    draw: Callable
    """Gives an array for a run."""
    decides_sizes: bool


class Unsuitable(Exception):
    """The chosen op does not apply to the chosen value."""


def require(condition):
    if not condition:
        raise Unsuitable


def make_families(*modules):
    """A family for each module, whose `KINDS` say how often to try each of its kinds."""
    return [[kind for kind, count in m.KINDS.items() for _ in range(count)] for m in modules]


def names_read(node):
    """The inputs of a node, and all that its subgraphs read."""
    inner = (names_read(n) for attribute in node.attribute for n in attribute.g.node)
    return set(node.input).union(*inner)


class Graph(abc.ABC):
    """A generator is a subclass, which chooses the sizes and the first input, and sets these."""

    families: list
    """Each lists kinds of op. A kind takes the graph and a value, and gives a new value."""
    runs: range
    steps: tuple
    """The least and the most kinds to apply."""
    output_share: float
    """How often a value that has other uses is also an output."""
    knowledge: tuple
    """What the compiler may be told of the sizes, each as often as it should be."""
    timeout_seconds: int
    """When to give up on the compiler."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.kinds = [kind for family in self.families for kind in family]
        self.favourites = self.pick(self.families)
        self.nodes, self.inputs, self.weights, self.values = [], [], {}, []
        self.returned = set()
        """Values that are outputs even if they have other uses."""
        self.count = 0
        self.dynamic_share, self.dimensions = self.choose_dimensions()
        self.values.append(self.first_input())
        for _ in range(self.number(*self.steps)):
            self.grow(self.values[-1] if self.chance(0.75) else self.pick(self.values))
        used = set().union(*map(names_read, self.nodes))
        used -= {v.name for v in self.returned}
        self.outputs = [
            v for v in self.values[1:] if v.name not in used or self.chance(self.output_share)
        ]

    @abc.abstractmethod
    def choose_dimensions(self):
        """The share of new axes that are dynamic, and the sizes that those may have."""

    @abc.abstractmethod
    def number_size(self):
        """A static size."""

    @abc.abstractmethod
    def first_input(self):
        """The value that the graph grows from."""

    def grow(self, x, accepts=lambda result: True):
        """Applies some op to `x`."""
        favoured_attempts = 10 if self.chance(0.3) else 0
        for attempt in itertools.count():
            kinds = self.favourites if attempt < favoured_attempts else self.kinds
            nodes, values, inputs = self.nodes[:], self.values[:], self.inputs[:]
            try:
                result = self.pick(kinds)(self, x)
                require(accepts(result))
            except Unsuitable:
                self.nodes, self.values, self.inputs = nodes, values, inputs
                continue
            self.values.append(result)
            return result

    def to_model(self, outputs, cuts=()):
        """The model that computes `outputs`. The values in `cuts` become inputs."""
        needed, nodes = {v.name for v in outputs}, []
        given = {v.name for v in cuts}
        for node in reversed(self.nodes):
            if needed & set(node.output) - given:
                nodes.insert(0, node)
                needed |= names_read(node)
        given -= {name for node in nodes for name in node.output}
        shapes = {i.value: i.declared_shape for i in self.inputs}
        shapes |= {v: [s if is_static(s) else s.name for s in v.shape] for v in cuts}
        given |= {i.value.name for i in self.inputs}
        inputs = {v.name: (v.dtype, s) for v, s in shapes.items() if v.name in needed & given}
        weights = {name: array for name, array in self.weights.items() if name in needed}
        return make_model(nodes, inputs, [v.name for v in outputs], weights)

    # Random choices

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def number(self, low, high):
        require(low <= high)
        return int(self.random.integers(low, high + 1))

    def size(self):
        return self.pick(self.dimensions) if self.chance(self.dynamic_share) else self.number_size()

    def axis(self, x):
        return self.number(0, x.rank - 1)

    def array(self, shape, dtype, scale=1.0):
        if dtype in TOLERANCES:
            return np.asarray(self.random.standard_normal(shape) * scale, dtype)
        low, high = {BOOL: (0, 2), I8: (-128, 128), U8: (0, 256)}.get(dtype, (-9, 10))
        return np.asarray(
            self.random.integers(0 if np.dtype(dtype).kind == "u" else low, high, shape), dtype
        )

    # Operands

    def new_value(self, shape, dtype, tolerance=0):
        require(len(shape) <= 6 and most_elements(shape) <= ELEMENT_LIMIT)
        self.count += 1
        return Value(f"v{self.count}", tuple(shape), dtype, tolerance)

    def input(self, shape, dtype, draw=None, decides_sizes=False):
        value = self.new_value(shape, dtype)
        declared = [s if is_static(s) else None if self.chance(0.08) else s.name for s in shape]
        draw = draw or (lambda run: self.array(shape_at(shape, run), dtype))
        self.inputs.append(Input(value, declared, draw, decides_sizes))
        return value

    def constant(self, array):
        array = np.asarray(array)
        value = self.new_value(array.shape, array.dtype.type)
        self.weights[value.name] = array
        return value

    def fresh(self, shape, dtype, draw=None, scale=1.0):
        """A new weight or input. `draw` takes a shape and a run, and gives its elements."""
        require(most_elements(shape) <= ELEMENT_LIMIT)
        draw = draw or (lambda shape, run: self.array(shape, dtype, scale))
        if is_static(*shape) and self.chance(0.6):
            return self.constant(np.asarray(draw(list(shape), None), dtype))
        return self.input(shape, dtype, lambda r: np.asarray(draw(shape_at(shape, r), r), dtype))

    def operand(self, shape, dtype, scale=1.0):
        """An earlier value, a weight or an input."""
        earlier = [v for v in self.values if (v.shape, v.dtype) == (tuple(shape), dtype)]
        if earlier and self.chance(0.7):
            return self.pick(earlier)
        return self.fresh(shape, dtype, scale=scale)

    def broadcastable(self, shape):
        """A shape that broadcasts to `shape`, perhaps by a size that is 1 in only some runs."""
        shape = shape[self.number(0, len(shape)) if self.chance(0.4) else 0 :]
        if self.chance(0.4):
            return [1 if self.chance(0.5) else size for size in shape]
        if self.chance(0.1):
            return [Dynamic(tuple(self.pick((1, at(s, run))) for run in self.runs)) for s in shape]
        return shape

    def sizes_from_data(self, sizes):
        """An input that holds a size, or a list of them."""
        if isinstance(sizes, list):
            return self.input([len(sizes)], I64, lambda r: I64(shape_at(sizes, r)), True)
        return self.input([], I64, lambda run: np.asarray(at(sizes, run), I64), True)

    def size_of(self, x, axis):
        """A tensor of one element."""
        return self.emit("Shape", [x], [1], I64, start=axis, end=axis + 1)

    # Nodes

    def add_node(self, op, inputs, outputs, **attributes):
        names = [[v.name if v else "" for v in group] for group in (inputs, outputs)]
        self.nodes.append(make_node(op, *names, **attributes))

    def emit_all(self, op, inputs, results, rounds=False, domain="", **attributes):
        """Adds a node with `results`, each (shape, dtype). An input may be integers, or None."""
        inputs = [v if v is None or isinstance(v, Value) else self.constant(I64(v)) for v in inputs]
        require(domain or is_supported(op, tuple(v and v.dtype for v in inputs)))
        inherited = max((v.tolerance for v in inputs if v), default=0)

        def tolerance(dtype):
            if dtype not in TOLERANCES:
                require(inherited == 0 or op == "Shape")
                return 0
            return max(inherited, TOLERANCES[dtype]) if rounds or inherited else 0

        values = [self.new_value(shape, dtype, tolerance(dtype)) for shape, dtype in results]
        self.add_node(op, inputs, values, domain=domain or None, **attributes)
        return values

    def emit(self, op, inputs, shape=None, dtype=None, **options):
        """Adds a node with one result, by default of its first input's shape and type."""
        result = (inputs[0].shape if shape is None else shape, dtype or inputs[0].dtype)
        return self.emit_all(op, inputs, [result], **options)[0]

    def cast(self, x, dtype, **options):
        return self.emit("Cast", [x], dtype=dtype, to=onnx_type(dtype), **options)

    def subgraph(self, build, inputs=()):
        """A graph of the nodes that `build` emits, and the results that it returns."""
        outer = self.nodes, self.values, self.favourites
        self.nodes, self.values, self.favourites = [], self.values[:], self.kinds
        try:
            results, body = build(), self.nodes
        finally:
            self.nodes, self.values, self.favourites = outer

        def describe(v):
            return onnx.helper.make_tensor_value_info(v.name, onnx_type(v.dtype), [None] * v.rank)

        ports = ([describe(v) for v in group] for group in (inputs, results))
        return onnx.helper.make_graph(body, "body", *ports), results
