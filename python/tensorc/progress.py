"""Tells whoever waits for a long compile that it is one."""

import contextlib
import subprocess
import sys
import time

_QUIET_SECONDS = 10.0
_QUIET_SECONDS_AT_TERMINAL = 2.0


def wait_for(process: "subprocess.Popen[str]", subject: str) -> tuple[str, str]:
    """`process.communicate()`. A terminal sees the seconds count up, and a log gets two lines."""
    stream, start = sys.stderr, time.monotonic()
    is_terminal = bool(stream) and stream.isatty()
    with contextlib.suppress(subprocess.TimeoutExpired):
        return process.communicate(
            timeout=_QUIET_SECONDS_AT_TERMINAL if is_terminal else _QUIET_SECONDS
        )

    def show(verb: str, is_last: bool = False) -> None:
        line = f"tensorc: {verb} {subject} ({time.monotonic() - start:.0f} s)"
        if stream:
            stream.write(f"\r{line}\033[K" + "\n" * is_last if is_terminal else f"{line}\n")
            stream.flush()

    try:
        while True:
            show("compiling")
            with contextlib.suppress(subprocess.TimeoutExpired):
                return process.communicate(timeout=1 if is_terminal else None)
    finally:
        show("compiled" if process.returncode == 0 else "stopped compiling", is_last=True)
