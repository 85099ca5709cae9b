"""Runs libraries for Windows or WebAssembly, all in one server. See runtime/serve/protocol.h."""

import functools
import io
import shutil
import subprocess
import tempfile

import numpy as np
import onnx
from guarded import Refusal
from support import BIN, ROOT

LOAD, CREATE, RUN = range(3)
THREADS = {"windows": (1, 3), "wasm": (1,)}
"""A run is made with each count of threads, and the results must agree bit for bit."""


def _encode(*parts):
    """Numbers, and texts."""
    return b"".join(
        _encode(len(part)) + part if isinstance(part, bytes) else np.int64(part).tobytes()
        for part in parts
    )


class Server:
    def __init__(self, machine):
        self.folder = tempfile.TemporaryDirectory()
        command = ["wine", BIN.parent / "runtime" / "serve.exe"]
        if machine == "wasm":
            shutil.copy(ROOT / "runtime" / "web" / "model.mjs", self.folder.name)
            command = ["node", shutil.copy(ROOT / "runtime/serve/serve.mjs", self.folder.name)]
        self.log = io.FileIO(f"{self.folder.name}/log", "w+")
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.log
        )

    def read(self, count):
        data = self.process.stdout.read(count)
        if len(data) < count:
            _start.cache_clear()
            self.log.seek(0)
            raise AssertionError(f"the server crashed: {self.log.read().decode()[-2000:]}")
        return data

    def read_number(self):
        return int.from_bytes(self.read(8), "little", signed=True)

    def read_array(self):
        dtype = onnx.helper.tensor_dtype_to_np_dtype(self.read_number())
        shape = [self.read_number() for _ in range(self.read_number())]
        return np.frombuffer(self.read(self.read_number()), dtype).reshape(shape)

    def ask(self, *request):
        """A Refusal, or None if the rest of the reply follows."""
        self.process.stdin.write(_encode(*request))
        self.process.stdin.flush()
        status, text = self.read_number(), self.read(self.read_number())
        return Refusal(status, text.decode()) if status else None

    def run(self, inputs, threads):
        assert not self.ask(CREATE, threads, 0)
        request = [RUN, len(inputs)]
        for x in inputs:
            request += [
                onnx.helper.np_dtype_to_tensor_dtype(x.dtype),
                x.ndim,
                *x.shape,
                x.tobytes(),
            ]
        return self.ask(*request) or [self.read_array() for _ in range(self.read_number())]


_start = functools.cache(Server)


def run_served(library, runs, machine):
    """The outputs or the Refusal of each run, which is a list of inputs."""
    server = _start(machine)
    refusal = server.ask(LOAD, bytes(library.resolve()))
    assert not refusal, refusal

    def to_bits(result):
        return result if isinstance(result, Refusal) else [y.tobytes() for y in result]

    results = []
    for inputs in runs:
        first, *others = (server.run(inputs, threads) for threads in THREADS[machine])
        assert all(to_bits(other) == to_bits(first) for other in others), "threads change a result"
        results.append(first)
    return results
