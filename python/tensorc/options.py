"""ONNX Runtime's settings, so that code which makes them runs with `import tensorc as ort`.

A setting that changes results is obeyed or refused. The others are accepted, and most do nothing.
"""

import enum
from typing import NoReturn

from tensorc.errors import Error

RESULT_CHANGING_ENTRIES = {
    "mlas.enable_gemm_fastmath_arm64_bfloat16": "0",
    "optimization.enable_cast_chain_elimination": "0",
    "optimization.enable_gelu_approximation": "0",
    "session.gqa_value_layout": "BNSH",
    "session.model_external_initializers_file_folder_path": "",
    "session.moe.offload.min_expert_weight": "0",
    "session.moe.offload.tail_substitution_threshold": "0",
    "session.set_denormal_as_zero": "0",
}
"""The entries of a session's configuration that change results, and the values that do not."""


def refuse_weights(method: str) -> NoReturn:
    raise Error(
        f"{method} is not supported: tensorc compiles the weights of the model's files into its "
        "library, so save the model with the weights that it should use"
    )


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

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        raise Error(f"the axis that denotes '{denotation}' must be pinned by name or with `shapes`")

    def add_session_config_entry(self, key: str, value: str) -> None:
        if value != RESULT_CHANGING_ENTRIES.get(key, value):
            raise Error(f"the entry '{key}' is not supported, and '{value}' would change results")

    def add_initializer(self, name: str, value: object) -> None:
        refuse_weights("add_initializer")

    def add_external_initializers(self, names: object, values: object) -> None:
        refuse_weights("add_external_initializers")

    def add_external_initializers_from_files_in_memory(self, *files: object) -> None:
        refuse_weights("add_external_initializers_from_files_in_memory")

    def register_custom_ops_library(self, path: object) -> None:
        raise Error("register_custom_ops_library is not supported: tensorc runs only its own ops")


class RunOptions:
    """Any attribute may be set. Only `terminate` has an effect: no run starts while it is true."""

    def __init__(self) -> None:
        self.terminate = False

    def add_run_config_entry(self, key: str, value: str) -> None:
        """Ignored: the entries manage ONNX Runtime's memory and devices."""

    def add_active_adapter(self, adapter: object) -> None:
        refuse_weights("add_active_adapter (LoRA)")


def get_available_providers() -> list[str]:
    return ["CPUExecutionProvider"]
