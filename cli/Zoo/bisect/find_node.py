"""Finds the first node whose result departs from the reference's, for `tensorc check --bisect`.

Asking for every tensor at once would keep the compiler from fusing, and so hide a fault of fusion.
So each step cuts the model off after one node, as `git bisect` picks a commit, and has
`tensorc check` compare that node's results. The compiler embeds this folder; the one argument is
the request, as JSON.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from reference import Part, Reference


def open_reference(request: dict[str, Any], scratch: Path) -> Reference:
    """Imports only what this format needs."""
    if request["is_onnx"]:
        from onnx_reference import OnnxReference

        return OnnxReference(request, scratch)
    from openvino_reference import OpenVinoReference

    return OpenVinoReference(request, scratch)


class Search:
    """Nodes are known by their place in the graph, which is topological."""

    def __init__(self, request: dict[str, Any], scratch: Path) -> None:
        self.request = request
        self.scratch = scratch
        self.reference = open_reference(request, scratch)
        self.nodes, self.values = self.reference.nodes, self.reference.values
        self.producers = {name: i for i, node in enumerate(self.nodes) for name in node.outputs}
        self.verdicts: dict[int, bool] = {}

        # What depends on no input's elements must stay constant in a part: a Reshape's target, say.
        self.varying = set(self.reference.inputs)
        for node in self.nodes:
            if node.reads_elements and self.varying.intersection(node.operands):
                self.varying.update(node.outputs)

    def parents(self, index: int) -> set[int]:
        return {self.producers[n] for n in self.nodes[index].operands if n in self.producers}

    def cone(self, index: int, depth: int = sys.maxsize) -> set[int]:
        """A node and those up to `depth` steps before it. Only a tensor can be cut at."""
        steps = {index: 0}
        for current in range(index, -1, -1):
            if current not in steps:
                continue
            for name in filter(self.producers.__contains__, self.nodes[current].operands):
                if steps[current] < depth or name not in self.values:
                    parent = self.producers[name]
                    steps[parent] = min(steps.get(parent, sys.maxsize), steps[current] + 1)
        return set(steps)

    def results(self, index: int) -> list[str]:
        return [name for name in self.nodes[index].outputs if name in self.values]

    def write_case(self, part: set[int], folder: Path) -> None:
        """Writes some nodes as a case, with the reference's values at its edges."""
        nodes = [self.nodes[index] for index in sorted(part)]
        made = {name for node in nodes for name in node.outputs}
        needed = dict.fromkeys(n for node in nodes for n in node.operands if n not in made)
        inputs = [name for name in needed if name in self.varying]
        constants = [name for name in needed if name not in self.varying]
        outputs = self.results(max(part))
        data = folder / "test_data_set_0"
        shutil.rmtree(data, ignore_errors=True)
        data.mkdir(parents=True)
        self.reference.save_part(Part(sorted(part), inputs, constants, outputs), folder)
        for role, names in (("input", inputs), ("output", outputs)):
            for number, name in enumerate(names):
                self.reference.save_tensor(name, data / f"{role}_{number}")

    def check(self, part: set[int]) -> str:
        """The status that `tensorc check` gives a part of the model."""
        case, report = self.scratch / "case", self.scratch / "report.json"
        self.write_case(part, case)
        report.unlink(missing_ok=True)
        command = [self.request["tensorc"], "check", case, "--json", report, *self.request["flags"]]
        command += [f"--{name}={self.request[name]}" for name in ("rtol", "atol", "timeout")]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=False)
        return str(json.loads(report.read_text())["cases"][0]["status"])

    def departs(self, index: int) -> bool:
        if index not in self.verdicts:
            self.verdicts[index] = self.check(self.cone(index)) != "pass"
        return self.verdicts[index]

    def first_departing(self, nodes: Iterable[int]) -> int | None:
        """Looks through nodes that give no tensor, such as those that make a sequence."""
        for index in sorted(nodes):
            if not self.results(index):
                if (found := self.first_departing(self.parents(index))) is not None:
                    return found
            elif self.departs(index):
                return index
        return None

    def narrow(self, bad: int) -> int:
        """From a node that departs, finds one that does although none of its operands do."""
        suspects = {index for index in self.cone(bad) - {bad} if self.results(index)}
        while suspects:
            middle = sorted(suspects)[len(suspects) // 2]
            if self.departs(middle):
                bad = middle
                suspects &= self.cone(middle) - {middle}
            else:
                suspects -= self.cone(middle)
        # A node that agrees may have hidden a fault above it, as Relu or ArgMax can.
        parent = self.first_departing(self.parents(bad))
        return bad if parent is None else self.narrow(parent)

    def shrink(self, index: int) -> set[int]:
        """The node alone if that shows the fault; else with as few before it as do."""
        whole, depth = self.cone(index), 0
        while (part := self.cone(index, depth)) != whole and self.check(part) != "mismatch":
            depth = max(1, 2 * depth)
        return part

    def run(self) -> dict[str, str]:
        names, trusted = self.reference.outputs, self.reference.name
        bad = self.first_departing({self.producers[n] for n in names if n in self.producers})
        if bad is None:
            return {
                "message": f"bisect: each output, compiled by itself, agrees with {trusted}; "
                "the stored results may be wrong"
            }
        index = self.narrow(bad)
        node, part, folder = self.nodes[index], self.shrink(index), self.request["reproducer"]
        self.write_case(part, Path(folder))
        name = node.name or self.results(index)[0]
        size = "that node alone" if len(part) == 1 else f"{len(part)} nodes"
        return {
            "node": name,
            "op": node.op,
            "reproducer": folder,
            "message": f"bisect: node '{name}' ({node.op}) is the first to depart from "
            f"{trusted}; {folder} reproduces it with {size}",
        }


def main() -> None:
    request = json.loads(sys.argv[1])
    with tempfile.TemporaryDirectory() as scratch:
        findings = Search(request, Path(scratch)).run()
    Path(request["findings"]).write_text(json.dumps(findings))


if __name__ == "__main__":
    main()
