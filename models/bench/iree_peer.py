"""IREE as a contestant. Like tensorc, it compiles each model once, with dynamic dimensions."""

import platform
import re
import subprocess
import sys
from functools import partial
from importlib.metadata import version
from pathlib import Path

import onnx

from models.runners import Array, Runner, Tensors
from models.zoo.cache import cached

_FLAGS = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
    "--iree-opt-level=O3",
    "--iree-opt-data-tiling",
    "--iree-llvmcpu-stack-allocation-limit=131072",  # Dynamic matmuls exceed the default.
]


class UnsupportedError(Exception):
    """The engine cannot compile the model."""


def _compile(model: Path, folder: Path) -> None:
    """Leaves either the module, or the reason why there is none."""
    source = folder / "model.mlir"
    opset = max(17, *(entry.version for entry in _read_graph(model).opset_import))
    for tool, *arguments in (
        ("iree-import-onnx", str(model), f"--opset-version={opset}", "-o", str(source)),
        ("iree-compile", str(source), *_FLAGS, "-o", str(folder / "model.vmfb")),
    ):
        command = [str(Path(sys.executable).with_name(tool)), *arguments]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode:
            reason = re.search(r"error: .{,120}", result.stderr, re.IGNORECASE)
            (folder / "failure.txt").write_text(f"{tool}: {reason[0] if reason else 'it fails'}")
            break
    source.unlink(missing_ok=True)


def compile_iree(model: Path) -> Path:
    """Compiling takes minutes, so the result is kept in the zoo's cache."""
    name = f"{model.parent.name}.iree-{version('iree-base-compiler')}-{platform.node()}"
    folder = cached(name, partial(_compile, model))
    if (folder / "failure.txt").exists():
        raise UnsupportedError((folder / "failure.txt").read_text())
    return folder / "model.vmfb"


def _read_graph(model: Path) -> onnx.ModelProto:
    return onnx.load(model, load_external_data=False)


def load_iree(model: Path, threads: int) -> Runner:
    import iree.runtime as runtime

    module = compile_iree(model)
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
