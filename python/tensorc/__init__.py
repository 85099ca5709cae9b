"""Compiles models to native libraries, and runs them as ONNX Runtime would."""

import importlib
import types

from tensorc._native import VERSION
from tensorc.binding import IOBinding, OrtValue
from tensorc.compiler import CompileOptions, compile
from tensorc.declarations import ModelMetadata
from tensorc.errors import CompileError, Error, FallbackWarning, InputError, InternalError
from tensorc.generator import Generator
from tensorc.options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    disable_telemetry_events,
    get_available_providers,
    get_device,
    set_default_logger_severity,
)
from tensorc.patch import patch_onnxruntime
from tensorc.ports import NodeArg
from tensorc.session import InferenceSession

__version__ = VERSION
__all__ = [
    "CompileError",
    "CompileOptions",
    "Error",
    "ExecutionMode",
    "ExecutionOrder",
    "FallbackWarning",
    "Generator",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "InputError",
    "InternalError",
    "ModelMetadata",
    "NodeArg",
    "OrtValue",
    "RunOptions",
    "SessionOptions",
    "compile",
    "disable_telemetry_events",
    "get_available_providers",
    "get_device",
    "patch_onnxruntime",
    "set_default_logger_severity",
]


def __getattr__(name: str) -> types.ModuleType:
    """Imports on first use the modules that need ONNX or PyTorch."""
    if name not in ("backend", "provider", "torch"):
        raise AttributeError(f"module 'tensorc' has no attribute '{name}'")
    return importlib.import_module(f"tensorc.{name}")
