"""Small ONNX models that model compilers tend to get wrong, each with a NumPy formula."""

from . import graphs, shapes, values
from .building import CASES

__all__ = ["CASES", "graphs", "shapes", "values"]
