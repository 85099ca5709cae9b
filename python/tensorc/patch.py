"""Makes code that was written for the `onnxruntime` package run its models with tensorc."""

import importlib


def patch_onnxruntime() -> None:
    """Makes each later `onnxruntime.InferenceSession` compile its model.

    Call it before importing the library that makes sessions. What tensorc refuses goes to ONNX
    Runtime, with a `FallbackWarning` that says why. A second call changes nothing.
    """
    stand_ins = importlib.import_module("tensorc.stand_ins")
    for name in ("InferenceSession", "IOBinding", "RunOptions", "SessionOptions"):
        setattr(stand_ins.ort, name, getattr(stand_ins, name))
