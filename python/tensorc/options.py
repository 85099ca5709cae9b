"""ONNX Runtime's settings, so that code which makes them runs with `import tensorc as ort`.

A setting that changes results is obeyed or refused. The others are accepted, and most do nothing.
"""

import enum
from typing import Any, NoReturn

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
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    """Accepted and ignored: kernels run one after another, each on all threads."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(enum.IntEnum):
    """Accepted and ignored: the compiler chooses the order."""

    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


def _get_entry(entries: dict[str, str], key: str) -> str:
    if key not in entries:
        raise Error(f"the options have no entry '{key}'")
    return entries[key]


class SessionOptions:
    """Any attribute may be set. Only the thread count and pinned dimensions have an effect."""

    enable_cpu_mem_arena = enable_mem_pattern = enable_mem_reuse = use_per_session_threads = True
    enable_profiling = use_deterministic_compute = False
    execution_mode = ExecutionMode.ORT_SEQUENTIAL
    execution_order = ExecutionOrder.DEFAULT
    graph_optimization_level = GraphOptimizationLevel.ORT_ENABLE_ALL
    inter_op_num_threads = log_verbosity_level = 0
    log_severity_level = -1
    logid = optimized_model_filepath = profile_file_prefix = ""

    def __init__(self) -> None:
        self.intra_op_num_threads = 0
        self.dims: dict[str, int] = {}
        self._entries: dict[str, str] = {}

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self.dims[name] = size

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        raise Error(f"the axis that denotes '{denotation}' must be pinned by name or with `shapes`")

    def add_session_config_entry(self, key: str, value: str) -> None:
        if value != RESULT_CHANGING_ENTRIES.get(key, value):
            raise Error(f"the entry '{key}' is not supported, and '{value}' would change results")
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return _get_entry(self._entries, key)

    def add_initializer(self, name: str, value: object) -> None:
        refuse_weights("add_initializer")

    def add_external_initializers(self, names: object, values: object) -> None:
        refuse_weights("add_external_initializers")

    def add_external_initializers_from_files_in_memory(self, *files: object) -> None:
        refuse_weights("add_external_initializers_from_files_in_memory")

    def register_custom_ops_library(self, path: object) -> None:
        raise Error("register_custom_ops_library is not supported: tensorc runs only its own ops")


class RunOptions:
    """Any attribute may be set. While `terminate` is true, runs with these options stop."""

    log_severity_level = -1
    log_verbosity_level = 0
    logid = ""
    only_execute_path_to_fetches = False

    def __init__(self) -> None:
        self.terminate = False
        self._entries: dict[str, str] = {}

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return _get_entry(self._entries, key)

    def add_active_adapter(self, adapter: object) -> None:
        refuse_weights("add_active_adapter (LoRA)")


def asks_to_release_memory(options: Any) -> bool:
    """For run options of ours or of ONNX Runtime's."""
    try:
        return "cpu" in options.get_run_config_entry("memory.enable_memory_arena_shrinkage")
    except RuntimeError:
        return False


def get_device() -> str:
    return "CPU"


def set_default_logger_severity(severity: int) -> None:
    """Accepted and ignored: tensorc keeps no log."""


def disable_telemetry_events() -> None:
    """Accepted and ignored: tensorc has none."""


def get_available_providers() -> list[str]:
    return ["CPUExecutionProvider"]
