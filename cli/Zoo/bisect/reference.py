"""What the search needs of a model's format and of the runtime that it trusts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np


@dataclass
class Node:
    name: str
    op: str
    operands: list[str]
    outputs: list[str]
    reads_elements: bool
    """False if its results depend only on the shapes of its operands."""


@dataclass
class Part:
    """Some nodes, by their places in the graph, and the tensors at their edge."""

    nodes: list[int]
    inputs: list[str]
    constants: list[str]
    outputs: list[str]


class Reference(Protocol):
    name: str
    nodes: list[Node]
    """In topological order."""
    inputs: list[str]
    outputs: list[str]
    values: dict[str, Any]
    """Every input, and every tensor that a node gives, as the reference computes it."""

    def save_part(self, part: Part, folder: Path) -> None:
        """Writes the part as a model in `folder`."""

    def save_tensor(self, name: str, stem: Path) -> None:
        """Writes one of `values` to a file whose ending it picks."""


def read_inputs(request: dict[str, Any], names: list[str]) -> dict[str, Any]:
    return {name: np.load(Path(request["inputs"], f"{i}.npy")) for i, name in enumerate(names)}
