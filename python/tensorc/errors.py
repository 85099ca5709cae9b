"""The package's exceptions."""


class Error(RuntimeError):
    """A model cannot be compiled, loaded or run."""


class CompileError(Error):
    """The compiler refused a model or its options. The text is the compiler's."""


class InternalError(CompileError):
    """The compiler itself is at fault. The text says where, and how to reproduce it."""


class InputError(Error, ValueError):
    """An input is missing or unknown, or has a wrong type, shape or value."""


class FallbackWarning(UserWarning):
    """Under `patch_onnxruntime`, ONNX Runtime runs a model. The text says why."""


def from_status(status: int, message: bytes) -> Error:
    """The exception for a status of the C API."""
    bad_argument, bad_value = 1, 4
    kind = InputError if bad_argument <= status <= bad_value else Error
    return kind(message.decode(errors="replace"))
