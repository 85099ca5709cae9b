"""The execution provider, through which ONNX Runtime's own sessions run compiled code."""

from pathlib import Path
from typing import Any

from tensorc import forking
from tensorc.compiler import find_command
from tensorc.errors import Error

NAME = "TensorcExecutionProvider"

_registration_lock = forking.create_lock()


def get_library_path() -> str:
    """The library for `register_execution_provider_library`, in any language."""
    path = Path(find_command()).resolve().parents[1] / "lib" / "libtensorc_provider.so"
    if not path.exists():
        raise Error(f"there is no {path}: this tensorc was built without ONNX Runtime's headers")
    return str(path)


def add_to(options: Any, *, strict_math: bool = False) -> None:
    """Makes the sessions that get these `onnxruntime.SessionOptions` use the provider."""
    import onnxruntime

    def find_devices() -> list[Any]:
        return [device for device in onnxruntime.get_ep_devices() if device.ep_name == NAME]

    with _registration_lock:
        if not find_devices():
            onnxruntime.register_execution_provider_library(NAME, get_library_path())
    settings = {"threads": str(options.intra_op_num_threads), "strict_math": str(int(strict_math))}
    options.add_provider_for_devices(find_devices(), settings)
