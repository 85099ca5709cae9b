"""IREE as a contestant. Like tensorc, it compiles each model once, with dynamic dimensions."""

import subprocess
import sys
from pathlib import Path

import onnx

from models.runners import Array, Runner, Tensors

_FLAGS = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
    "--iree-opt-level=O3",
    "--iree-opt-data-tiling",
]
_COMPILE_SECONDS = 600


class UnsupportedError(Exception):
    """The engine cannot compile the model."""


def _run_tool(tool: str, *arguments: str | Path) -> None:
    command = [Path(sys.executable).with_name(tool), *arguments]
    try:
        subprocess.run(command, check=True, capture_output=True, timeout=_COMPILE_SECONDS)
    except subprocess.SubprocessError:
        raise UnsupportedError(f"{tool} fails") from None


def compile_iree(model: Path, module: Path) -> None:
    source = module.with_suffix(".mlir")
    opset = max(17, *(entry.version for entry in _read_graph(model).opset_import))
    _run_tool("iree-import-onnx", model, f"--opset-version={opset}", "-o", source)
    _run_tool("iree-compile", source, *_FLAGS, "-o", module)
    source.unlink()


def _read_graph(model: Path) -> onnx.ModelProto:
    return onnx.load(model, load_external_data=False)


def load_iree(model: Path, module: Path, threads: int) -> Runner:
    import iree.runtime as runtime

    # The thread count is a flag of the process, which each new driver reads.
    runtime.flags.parse_flags(f"--task_topology_group_count={threads}")
    driver = runtime._binding.create_hal_driver("local-task" if threads > 1 else "local-sync")
    context = runtime.SystemContext(config=runtime.Config(device=driver.create_default_device()))
    loaded = runtime.VmModule.mmap(context.instance, str(module))
    context.add_vm_module(loaded)
    graph = _read_graph(model).graph
    function = context.modules[loaded.name][graph.name]
    names = [port.name for port in graph.input]

    def run(inputs: Tensors) -> list[Array]:
        outputs = function(*(inputs[name] for name in names))
        return [x.to_host() for x in (outputs if isinstance(outputs, tuple) else [outputs])]

    return run
