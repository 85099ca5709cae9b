"""Runs one Python function two ways: on NumPy arrays, and traced into an ONNX model.

def cosines(m, x):
    return m.loop(m.size(x), lambda i, y: m.put(y, i, m.apply("Cos", x[i])), x)

expected = evaluate(cosines, x=array)
model = trace(cosines, x=(np.float32, ["n", 3]))
"""

import itertools

import numpy as np
import onnx
from onnx.helper import make_graph, make_node
from support import make_model

FUNCTIONS = {
    "And": np.logical_and,
    "Cos": np.cos,
    "Max": np.maximum,
    "Min": np.minimum,
    "Or": np.logical_or,
    "Tanh": np.tanh,
}


def _as_tuple(values):
    return values if isinstance(values, tuple) else (values,)


def _unwrap(values):
    return values[0] if len(values) == 1 else tuple(values)


class Eager:
    def apply(self, op, *operands):
        return FUNCTIONS[op](*operands)

    def constant(self, value):
        return np.asarray(value)

    def size(self, x, axis=0):
        return np.int64(x.shape[axis])

    def real(self, x):
        return np.float32(x)

    def sum(self, x):
        return x.sum()

    def stack(self, parts):
        return np.stack(parts)

    def put(self, y, index, value):
        """A copy of `y` after `y[index] = value`."""
        y = np.array(y)
        y[index] = value
        return y

    def loop(self, trips, body, *carried):
        """`body(trip, *carried)` gives the next carried values."""
        for trip in range(trips):
            carried = _as_tuple(body(np.int64(trip), *carried))
        return _unwrap(carried)

    def repeat_while(self, test, body, *carried, limit=None):
        """Both take the carried values alone."""
        for _ in itertools.count() if limit is None else range(limit):
            if not test(*carried):
                break
            carried = _as_tuple(body(*carried))
        return _unwrap(carried)

    def collect(self, trips, body):
        """Stacks `body(trip)`, of which there must be at least one."""
        return np.stack([body(np.int64(trip)) for trip in range(trips)])

    collect_in_sequence = collect


def _operator(op, *, reflected=False):
    return lambda x, y: x.tracer.apply(op, *((y, x) if reflected else (x, y)))


class Traced:
    __array_ufunc__ = None
    __add__, __radd__ = _operator("Add"), _operator("Add", reflected=True)
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", reflected=True)
    __mul__, __rmul__ = _operator("Mul"), _operator("Mul", reflected=True)
    __matmul__, __lt__, __gt__ = _operator("MatMul"), _operator("Less"), _operator("Greater")

    def __init__(self, tracer, name):
        self.tracer, self.name = tracer, name

    def __getitem__(self, index):
        m, x = self.tracer, self
        for axis, entry in reversed(list(enumerate(_as_tuple(index)))):
            if not isinstance(entry, slice):
                x = m.apply("Gather", x, entry, axis=axis)
            elif entry != slice(None):
                x = m.apply("Slice", x, m.vector(entry.start), m.vector(entry.stop), [axis])
        return x


class Tracer:
    def __init__(self):
        self.nodes = []
        self._names = (f"t{number}" for number in itertools.count())

    def _fresh(self, count):
        return [Traced(self, next(self._names)) for _ in range(count)]

    def apply(self, op, *operands, results=1, **attributes):
        names = ["" if x is None else self.constant(x).name for x in operands]
        outputs = self._fresh(results)
        self.nodes.append(make_node(op, names, [x.name for x in outputs], **attributes))
        return _unwrap(outputs)

    def constant(self, value):
        if isinstance(value, Traced):
            return value
        array = np.asarray(value, np.float32 if isinstance(value, float) else None)
        return self.apply("Constant", value=onnx.numpy_helper.from_array(array))

    def vector(self, scalar):
        return self.apply("Unsqueeze", scalar, [0])

    def size(self, x, axis=0):
        return self.apply("Shape", x)[axis]

    def real(self, x):
        return self.apply("Cast", x, to=onnx.TensorProto.FLOAT)

    def sum(self, x):
        return self.apply("ReduceSum", x, keepdims=0)

    def stack(self, parts):
        return self.apply("Concat", *map(self.vector, parts), axis=0)

    def put(self, y, index, value):
        """As PyTorch exports it: a ScatterND, with a grid of indices for any slices."""
        index = _as_tuple(index)
        ranged = [axis for axis, entry in enumerate(index) if isinstance(entry, slice)]
        coordinates, lengths = list(index), [np.zeros(0, np.int64)]
        for place, axis in enumerate(ranged):
            entry = index[axis]
            bounds = (0, self.size(y, axis)) if entry == slice(None) else (entry.start, entry.stop)
            steps = self.apply("Range", *bounds, 1)
            lengths.append(self.apply("Shape", steps))
            coordinates[axis] = self.apply("Reshape", steps, [-1] + [1] * (len(ranged) - place - 1))
        grid = self.apply("Concat", *lengths, axis=0)
        columns = [
            self.apply("Unsqueeze", self.apply("Expand", x, grid), [-1]) for x in coordinates
        ]
        shape = self.apply("Concat", grid, self.apply("Shape", y, start=len(index)), axis=0)
        updates = self.apply("Expand", value, shape)
        return self.apply("ScatterND", y, self.apply("Concat", *columns, axis=-1), updates)

    def _loop(self, trips, goes_on, carried, step):
        """`step(trip, flag, *carried)` gives the next flag, the next values and scan outputs."""
        outer, self.nodes = self.nodes, []
        inputs = self._fresh(2 + len(carried))
        outputs = [self.apply("Identity", x) for x in step(*inputs)]
        ports = [[onnx.ValueInfoProto(name=x.name) for x in side] for side in (inputs, outputs)]
        body, self.nodes = make_graph(self.nodes, "body", *ports), outer
        return self.apply("Loop", trips, goes_on, *carried, results=len(outputs) - 1, body=body)

    def loop(self, trips, body, *carried):
        return self._loop(trips, True, carried, lambda i, on, *x: (on, *_as_tuple(body(i, *x))))

    def repeat_while(self, test, body, *carried, limit=None):
        def step(_trip, _flag, *values):
            values = _as_tuple(body(*values))
            return test(*values), *values

        return self._loop(limit, test(*map(self.constant, carried)), carried, step)

    def collect(self, trips, body):
        return self._loop(trips, True, (), lambda trip, flag: (flag, body(trip)))

    def collect_in_sequence(self, trips, body):
        def append(trip, parts):
            return self.apply("SequenceInsert", parts, body(trip))

        parts = self.loop(trips, append, self.apply("SequenceEmpty"))
        return self.apply("ConcatFromSequence", parts, axis=0, new_axis=1)


def evaluate(function, **arrays):
    return [np.asarray(x) for x in _as_tuple(function(Eager(), **arrays))]


def trace(function, **inputs):
    """`inputs` are as for `make_model`."""
    tracer = Tracer()
    results = function(tracer, **{name: Traced(tracer, name) for name in inputs})
    outputs = [tracer.apply("Identity", x).name for x in _as_tuple(results)]
    return make_model(tracer.nodes, inputs, outputs)
