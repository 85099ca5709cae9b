"""Compiles models to native libraries, and runs them as ONNX Runtime would."""

from tensorc._native import VERSION
from tensorc.compiler import CompileOptions, compile
from tensorc.errors import CompileError, Error, InputError
from tensorc.options import GraphOptimizationLevel, SessionOptions, get_available_providers
from tensorc.ports import NodeArg
from tensorc.session import InferenceSession

__version__ = VERSION
__all__ = [
    "CompileError",
    "CompileOptions",
    "Error",
    "GraphOptimizationLevel",
    "InferenceSession",
    "InputError",
    "NodeArg",
    "SessionOptions",
    "compile",
    "get_available_providers",
]
