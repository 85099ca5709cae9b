"""Compiles through one tests/CompileServer.cpp, which is replaced when it dies or grows old."""

import select
import subprocess
import tempfile

from support import BIN

COMPILES_PER_PROCESS = 400
"""One process takes three times as long for each graph after some thousands."""


class Hang(AssertionError):
    """The compiler did not answer in time."""


class Compiler:
    def __init__(self):
        self.process = None
        self.compiles = 0

    def compile(self, *arguments, timeout_seconds):
        """Asserts that `tensorc compile` succeeds with these arguments."""
        with_pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        if not self.process:
            self.log = tempfile.TemporaryFile("w+b", buffering=0)  # noqa: SIM115
            self.process = subprocess.Popen(
                BIN / "tensorc-compile-server", stderr=self.log, **with_pipes
            )
        self.log.seek(0)
        self.log.truncate()
        print(*arguments, sep="\t", file=self.process.stdin, flush=True)
        has_answered, _, _ = select.select([self.process.stdout], [], [], timeout_seconds)
        status = self.process.stdout.readline() if has_answered else ""
        self.compiles += 1
        if not status or self.compiles % COMPILES_PER_PROCESS == 0:
            self.process.kill()
            self.process.communicate()
            self.process = None
        if not has_answered:
            raise Hang(f"no answer in {timeout_seconds} seconds to {' '.join(map(str, arguments))}")
        self.log.seek(0)
        assert status == "0\n", self.log.read().decode() or "the compiler died without a word"
