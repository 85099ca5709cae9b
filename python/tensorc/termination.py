"""Stops a run when the `terminate` of its options becomes true.

ONNX Runtime's options tell no one when they change, so a thread looks, while any such run lasts.
"""

import contextlib
import os
import threading
import time
from collections.abc import Iterator
from typing import Any

from tensorc import _native, forking

_PERIOD_SECONDS = 0.01


class _Watcher:
    def __init__(self) -> None:
        self._lock = forking.create_lock()
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._runs: dict[_native.Context, Any] = {}
        self._has_thread = False

    def _poll(self) -> None:
        while True:
            time.sleep(_PERIOD_SECONDS)
            with self._lock:
                if not self._runs:
                    self._has_thread = False
                    return
                for context, options in self._runs.items():
                    if options.terminate:
                        _native.cancel(context)

    @contextlib.contextmanager
    def watch(self, context: "_native.Context", options: object) -> Iterator[None]:
        try:
            with self._lock:
                self._runs[context] = options
                if not self._has_thread:
                    threading.Thread(target=self._poll, name="tensorc", daemon=True).start()
                    self._has_thread = True
            yield
        finally:
            with self._lock:
                self._runs.pop(context, None)
            _native.resume(context)


watch = _Watcher().watch
