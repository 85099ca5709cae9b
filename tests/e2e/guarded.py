"""Runs a library in a process of its own, between guard pages. See callers/guarded.c."""

import dataclasses
import functools
import io
import math
import platform
import signal
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnx
from programs import find_sysroot, find_tools
from support import ROOT

CALLER = Path(__file__).parent / "callers" / "guarded.c"


@dataclasses.dataclass
class Refusal:
    """What a run gives in place of outputs."""

    status: int
    message: str


@functools.cache
def _build(machine):
    """The command, and the folder that must outlive it."""
    folder = tempfile.TemporaryDirectory()
    program = Path(folder.name) / "guarded"
    flags = [f"--target={machine}-linux-gnu", "-fuse-ld=lld", f"-I{ROOT}/runtime/include"]
    flags += [CALLER, "-ldl", "-lpthread", "-o", program]
    subprocess.run([find_tools() / "clang", *flags], check=True)
    emulator = [f"qemu-{machine}", "-L", find_sysroot(machine)]
    return [*(emulator if machine != platform.machine() else []), program], folder


def _read_array(stream, dtype, shape):
    data = stream.read(math.prod(shape) * np.dtype(dtype).itemsize)
    return np.frombuffer(data, dtype).reshape(shape)


def _read_result(stream, output_count):
    def read_numbers(count):
        return _read_array(stream, np.int64, [count]).tolist()

    def read_output():
        element, rank = read_numbers(2)
        return _read_array(
            stream, onnx.helper.tensor_dtype_to_np_dtype(element), read_numbers(rank)
        )

    [status] = read_numbers(1)
    if status:
        return Refusal(status, stream.read(*read_numbers(1)).decode())
    return [read_output() for _ in range(output_count)]


def run_guarded(library, output_count, runs, machine=None):
    """The outputs or the Refusal of each run, which is a list of inputs. Asserts a clean exit."""
    request = [np.int64(len(runs))]
    request += [part for inputs in runs for x in inputs for part in (np.int64(x.shape), x)]
    command, _ = _build(machine or platform.machine())
    process = subprocess.run(
        [*command, library],
        input=b"".join(part.tobytes() for part in request),
        capture_output=True,
        timeout=900,
    )
    assert process.returncode >= 0, (
        f"the run was ended by {signal.Signals(-process.returncode).name}"
    )
    assert process.returncode == 0, process.stderr.decode()
    stream = io.BytesIO(process.stdout)
    return [_read_result(stream, output_count) for _ in runs]
