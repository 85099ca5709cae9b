"""ONNX Runtime's settings, so that code which makes them runs with `import tensorc as ort`."""

import enum


class GraphOptimizationLevel(enum.IntEnum):
    """Accepted and ignored: tensorc always optimises."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_ALL = 99


class SessionOptions:
    """Any attribute may be set. Only the thread count and pinned dimensions have an effect."""

    def __init__(self) -> None:
        self.intra_op_num_threads = 0
        self.dims: dict[str, int] = {}

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self.dims[name] = size

    def add_session_config_entry(self, key: str, value: str) -> None:
        """Ignored: the entries configure parts of ONNX Runtime."""


def get_available_providers() -> list[str]:
    return ["CPUExecutionProvider"]
