"""Compiles models to native libraries, and runs them as ONNX Runtime would."""

import importlib
import types

from tensorc._native import VERSION
from tensorc.compiler import CompileOptions, compile
from tensorc.errors import CompileError, Error, InputError, InternalError
from tensorc.generator import Generator
from tensorc.options import (
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    get_available_providers,
)
from tensorc.ports import NodeArg
from tensorc.session import InferenceSession

__version__ = VERSION
__all__ = [
    "CompileError",
    "CompileOptions",
    "Error",
    "Generator",
    "GraphOptimizationLevel",
    "InferenceSession",
    "InputError",
    "InternalError",
    "NodeArg",
    "RunOptions",
    "SessionOptions",
    "compile",
    "get_available_providers",
]


def __getattr__(name: str) -> types.ModuleType:
    """Imports on first use the modules that need ONNX or PyTorch."""
    if name not in ("backend", "provider", "torch"):
        raise AttributeError(f"module 'tensorc' has no attribute '{name}'")
    return importlib.import_module(f"tensorc.{name}")
