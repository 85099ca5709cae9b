"""Seeded random ONNX graphs, from two generators. docs/testing.md describes them."""

from .idioms import IdiomGraph
from .ops import OpGraph

GENERATORS = {"ops": OpGraph, "idioms": IdiomGraph}
