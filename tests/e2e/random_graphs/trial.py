"""One seed's graph, compiled in one way and run on a few inputs."""

import functools
import platform
import re
from pathlib import Path

import numpy as np
import onnx
from guarded import Refusal, run_guarded
from served import THREADS, run_served
from support import save_model

from .compiler import Compiler, Hang
from .judge import Judge, Unjudged
from .sizes import is_static

AVX512 = ["--cpu=x86-64-v4"]
TARGETS = {
    "x86_64": (*[[]] * 8, ["--cpu=x86-64"], ["--cpu=x86-64-v2"], ["--cpu=sandybridge"], AVX512),
    "aarch64": tuple(
        ["--target=aarch64", f"--cpu={cpu}"] for cpu in ("generic", "neoverse-n1", "neoverse-v1")
    ),
    "windows": tuple(["--target=x86_64-windows", f"--cpu=x86-64{v}"] for v in ("", "-v2", "-v3")),
    "wasm": (["--target=wasm32"], ["--target=wasm32", "--cpu=all"]),
}
OPTIONS = {"--strict-math": 0.1, "--no-raise": 0.1, "--verify": 0.3}
COMPILER = Compiler()
EXAMPLES = (3, 1, 2)
"""How many a mapped model gets in each run, in turn."""


class Trial:
    def __init__(self, graph, folder, machine=None):
        self.graph, self.folder, self.machine = graph, folder, machine or platform.machine()
        self.sizes = graph.pick(graph.knowledge)
        self.options = [flag for flag, share in OPTIONS.items() if graph.chance(share)]
        self.mapped_axes = {}
        free = [i.value for i in graph.inputs if not i.decides_sizes]
        if free and graph.chance(0.1):
            mapped = [free[0], *(v for v in free[1:] if graph.chance(0.5))]
            self.mapped_axes = {v.name: graph.pick((0, graph.number(0, v.rank))) for v in mapped}
        self.runs = [self.draw_examples(run) for run in graph.runs]
        self.target = graph.pick(TARGETS[self.machine])

    def draw_examples(self, run):
        """The inputs of each example in a run. Only mapped inputs differ."""
        first = {i.value.name: i.draw(run) for i in self.graph.inputs}
        mapped = [i for i in self.graph.inputs if i.value.name in self.mapped_axes]
        others = range(EXAMPLES[run % len(EXAMPLES)] - 1 if mapped else 0)
        return [first, *(first | {i.value.name: i.draw(run) for i in mapped} for _ in others)]

    def compilations(self, model):
        """The flags that say what is known of the sizes, and the runs that they allow."""
        declared = {d.dim_param for i in model.graph.input for d in i.type.tensor_type.shape.dim}
        every = [
            s for v in self.graph.values + [i.value for i in self.graph.inputs] for s in v.shape
        ]
        sizes = {s.name: s.by_run for s in every if not is_static(s) and s.name in declared}
        if self.sizes == "bounded":
            yield [f"--dim={name}={min(s)}..{max(s)}" for name, s in sizes.items()], self.graph.runs
        if self.sizes in ("dynamic", "both"):
            yield [], self.graph.runs
        if self.sizes in ("pinned", "both"):
            yield [f"--dim={name}={s[0]}" for name, s in sizes.items()], self.graph.runs[:1]

    def compile(self, model):
        library, text = self.folder / "libmodel.so", self.folder / "model.mlir"
        run = functools.partial(COMPILER.compile, timeout_seconds=self.graph.timeout_seconds)
        if self.target != AVX512 or "avx512bw" in Path("/proc/cpuinfo").read_text():
            run(model, "-o", library, *self.flags)
            return library
        # Its tiles and packed weights also run on narrower vectors.
        run(model, "-o", text, "--stop-after=bufferize", *self.flags)
        text.write_text(
            re.sub(r",\+avx512\w+", "", text.read_text()).replace("x86-64-v4", "x86-64")
        )
        run(text, "-o", library)
        return library

    def check(self, outputs, cuts=()):
        judge = Judge(self.graph, outputs, cuts)
        path = save_model(judge.model, self.folder / "model")
        names = [port.name for port in judge.model.graph.input]
        axes = {name: axis for name, axis in self.mapped_axes.items() if name in names}
        shared = self.target + self.options
        shared += ["--vmap=" + ",".join(f"{n}={axis}" for n, axis in axes.items())] * bool(axes)

        def gather(examples, name):
            arrays = [example[name] for example in examples]
            return np.stack(arrays, axes[name]) if name in axes else arrays[0]

        for flags, runs in self.compilations(judge.model):
            self.flags = shared + flags
            feeds = [[gather(self.runs[run], name) for name in names] for run in runs]
            if self.machine in THREADS:
                results = run_served(self.compile(path), feeds, self.machine)
            else:
                results = run_guarded(self.compile(path), len(outputs), feeds, self.machine)
            for run, actual in zip(runs, results, strict=True):
                assert not isinstance(actual, Refusal), f"run {run}: {actual.message}"
                for k, example in enumerate(self.runs[run][: None if axes else 1]):
                    own = [array[k, ...] for array in actual] if axes else actual
                    judge.check(own, {name: example[name] for name in names})

    def find_fault(self, outputs, cuts=()):
        try:
            self.check(outputs, cuts)
        except AssertionError as fault:
            return str(fault)
        except Unjudged:
            pass
        return None

    def cut(self, value):
        """Makes `value` usable as an input, if the reference can compute it."""
        judge = Judge(self.graph, [value])
        names = [port.name for port in judge.model.graph.input]
        try:
            for example in (example for run in self.runs for example in run):
                [example[value.name]] = judge.run_reference({n: example[n] for n in names})
        except Exception:
            return False
        if set(names) & set(self.mapped_axes):
            self.mapped_axes[value.name] = 0
        return True

    def describe(self, fault):
        """A graph that hangs is left whole, since each attempt to shrink it could hang too."""
        return str(fault) if isinstance(fault, Hang) else self.shrink()

    def shrink(self):
        """Describes a small part of the graph that has a fault, and leaves it in the folder."""
        values = self.graph.values[1:]
        outputs = next(([v] for v in values if self.find_fault([v])), self.graph.outputs)
        for value in outputs[:] if len(outputs) > 1 else ():
            rest = [v for v in outputs if v != value]
            outputs = rest if rest and self.find_fault(rest) else outputs
        cuts = []
        for value in reversed(values):
            nodes = self.graph.to_model(outputs, cuts).graph.node
            is_inner = value not in outputs and any(value.name in node.output for node in nodes)
            if is_inner and self.cut(value) and self.find_fault(outputs, [*cuts, value]):
                cuts.append(value)
        fault = self.find_fault(outputs, cuts)
        graph = self.graph.to_model(outputs, cuts).graph
        for run in self.graph.runs:
            np.savez(
                self.folder / f"run{run}",
                **{i.name: self.runs[run][0][i.name] for i in graph.input},
            )
        for weight in [w for w in graph.initializer if len(w.raw_data) > 64]:
            graph.input.append(
                onnx.helper.make_tensor_value_info(weight.name, weight.data_type, weight.dims)
            )
            graph.initializer.remove(weight)
        return (
            f"{fault}\nwith the flags {self.flags}, in {self.folder}\n{onnx.printer.to_text(graph)}"
        )
