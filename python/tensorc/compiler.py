"""Runs `tensorc compile`."""

from __future__ import annotations

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypedDict

from tensorc import progress
from tensorc.errors import CompileError, InternalError

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Serializable(Protocol):
    """An `onnx.ModelProto`."""

    def SerializeToString(self) -> bytes: ...


Model = str | os.PathLike[str] | bytes | bytearray | memoryview | Serializable
Axes = str | Mapping[str, int]
"""Tensors and their axes: as on the command line (`"all"`, `"x,y=1"`), or `{"x": 0, "y": 1}`."""


class CompileOptions(TypedDict, total=False):
    """The flags of `tensorc compile`."""

    emit: str | None
    name: str | None
    dims: Mapping[str, int | tuple[int, int] | str] | None
    shapes: Mapping[str, Sequence[int | str | None] | str] | None
    outputs: str | Sequence[str] | None
    stateful: bool
    last_logits: bool
    batch: Axes | Sequence[str] | None
    vmap: Axes | Sequence[Axes] | None
    vmap_out: Axes | Sequence[Axes | None] | None
    target: str | None
    cpu: str | Sequence[str] | None
    quantize: str | None
    precision: str | None
    strict_math: bool
    dump_dir: str | os.PathLike[str] | None
    dump_passes: bool
    stop_after: str | None
    no_raise: bool
    remarks: bool


_FILE_NAMES = {
    "static": "lib{}.a",
    "object": "{}.o",
    "asm": "{}.s",
    "llvm": "{}.ll",
    "mlir": "{}.out.mlir",
}
_LIBRARY_NAMES = {
    "windows|mingw": "{}.dll",
    "wasm": "{}.wasm",
    "macos|darwin": "lib{}.dylib",
    "": "lib{}.so",
}
_FAULT_SIGNALS = (signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGSEGV)


def find_command() -> str:
    """The compiler that came with this package, or else the one on PATH."""
    package = Path(__file__).parent
    # A wheel has it inside the package. Installed, the package is PREFIX/lib/python/tensorc.
    folders = [package / "bin", package.parent.parent.parent / "bin", *os.get_exec_path()]
    command = shutil.which("tensorc", path=os.pathsep.join(map(str, folders)))
    if command is None:
        raise CompileError("the `tensorc` command is neither in this package nor on PATH")
    return command


def read_model(model: Model) -> Path | bytes:
    """The model's path, or its bytes if it was not given as a file."""
    if isinstance(model, str | os.PathLike):
        return Path(model)
    if isinstance(model, bytes | bytearray | memoryview):
        return bytes(model)
    if not hasattr(model, "SerializeToString"):
        raise TypeError(f"a model is a path, bytes or a ModelProto, not {type(model).__name__}")
    return model.SerializeToString()


def save_model(model: Path | bytes, folder: Path) -> Path:
    """The model's own file, or a new one in `folder`."""
    if isinstance(model, Path):
        return model
    (folder / "model.onnx").write_bytes(model)
    return folder / "model.onnx"


def _spell(value: object) -> str:
    if isinstance(value, Mapping):
        return ",".join(f"{name}={axis}" for name, axis in value.items())
    if isinstance(value, Sequence) and not isinstance(value, str):
        return ",".join(map(_spell, value))
    return "?" if value is None else str(value)


def _each(value: object) -> list[object]:
    if value is None:
        return []
    return list(value) if isinstance(value, Sequence) and not isinstance(value, str) else [value]


def spell_flags(options: CompileOptions) -> list[str]:
    """The command line for `options`."""
    if unknown := sorted(options.keys() - CompileOptions.__optional_keys__):
        known = ", ".join(CompileOptions.__annotations__)
        raise TypeError(f"unknown option '{unknown[0]}'; the compile options are {known}")
    rest: dict[str, object] = dict(options)
    flags = []
    for name, size in sorted((options.get("dims") or {}).items()):
        flags += ["--dim", f"{name}={'..'.join(map(str, _each(size)))}"]
    for name, shape in sorted((options.get("shapes") or {}).items()):
        flags += ["--shape", f"{name}={_spell(shape)}"]
    flags += [f"--output={name}" for name in _each(rest.pop("outputs", None))]

    # Each --vmap-out binds to the mapping before it.
    mappings = [f"--vmap={_spell(level)}" for level in _each(rest.pop("vmap", None))]
    if batch := rest.pop("batch", None):
        mappings.insert(0, f"--batch={_spell(batch)}")
    placements = _each(rest.pop("vmap_out", None))
    if len(placements) > len(mappings):
        raise TypeError("vmap_out has more entries than there are mappings in batch and vmap")
    for index, mapping in enumerate(mappings):
        flags.append(mapping)
        if index < len(placements) and placements[index]:
            flags.append(f"--vmap-out={_spell(placements[index])}")

    for name, value in sorted(rest.items()):
        if value and name not in ("dims", "shapes"):
            flag = "--" + name.replace("_", "-")
            flags.append(flag if value is True else f"{flag}={_spell(value)}")
    return flags


def _run_command(*arguments: str, model: Path) -> str:
    """Gives the compiler's output. It ends if this call is interrupted or this process dies."""
    with subprocess.Popen(
        [find_command(), *arguments, "--", str(model)],
        env=os.environ | {"TENSORC_PARENT": str(os.getpid())},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
    ) as process:
        try:
            output, messages = progress.wait_for(process, model.name)
        finally:
            process.terminate()  # Unlike a kill, this lets it remove its unfinished files.
    status = process.returncode
    if status < 0:
        kind = InternalError if -status in _FAULT_SIGNALS else CompileError
        raise kind(f"the compiler died of signal {-status}\n{messages}")
    if status != 0:
        kind = InternalError if status == os.EX_SOFTWARE else CompileError
        raise kind(messages.strip().removeprefix("error: "))
    if messages:
        sys.stderr.write(messages)
    return output


def inspect(model: Path | bytes) -> dict[str, Any]:
    """What `tensorc inspect --json` says."""
    with tempfile.TemporaryDirectory(prefix="tensorc-") as directory:
        path = save_model(model, Path(directory))
        description: dict[str, Any] = json.loads(_run_command("inspect", "--json", model=path))
    return description


def compile(
    model: Model, output: str | os.PathLike[str] | None = None, **options: Unpack[CompileOptions]
) -> Path:
    """Compiles a model, and returns the output's absolute path.

    `model` is a file, or an ONNX model in memory. `output` defaults to `./libNAME.so`, and `NAME.h`
    is written beside it. The compiler's warnings and remarks go to `sys.stderr`.
    """
    source = read_model(model)
    if isinstance(source, bytes):
        with tempfile.TemporaryDirectory(prefix="tensorc-") as directory:
            return compile(save_model(source, Path(directory)), output, **options)

    if output is None:
        kind = "mlir" if options.get("stop_after") else options.get("emit")
        target = options.get("target") or ""
        library = next(name for key, name in _LIBRARY_NAMES.items() if re.search(key, target))
        output = _FILE_NAMES.get(kind or "", library).format(options.get("name") or source.stem)
    result = Path(output).absolute()
    _run_command("compile", "-o", str(result), *spell_flags(options), model=source)
    return result
