"""Times engines in alternating turns, so that drift in the machine's speed hits them alike."""

import statistics
import time

from models.runners import Runner, Tensors

_QUIET_SECONDS = 0.02
_MAX_SETTLE_SECONDS = 2.0


def median_seconds(
    runners: dict[str, Runner], inputs: Tensors, *, turns: int, turn_seconds: float
) -> dict[str, float]:
    samples: dict[str, list[float]] = {name: [] for name in runners}
    order = list(runners)
    for _ in range(turns):
        for name in order:
            let_threads_settle()
            samples[name] += _take_turn(runners[name], inputs, turn_seconds)
        order.append(order.pop(0))
    return {name: statistics.median(times) for name, times in samples.items()}


def _take_turn(run: Runner, inputs: Tensors, seconds: float) -> list[float]:
    run(inputs)  # Wakes the engine's threads and refills the caches.
    times = []
    now = time.perf_counter()
    deadline = now + seconds
    while now < deadline:
        start = time.perf_counter()
        run(inputs)
        now = time.perf_counter()
        times.append(now - start)
    return times


def let_threads_settle() -> None:
    """Waits until the last engine's workers have stopped spinning."""
    deadline = time.perf_counter() + _MAX_SETTLE_SECONDS
    while time.perf_counter() < deadline:
        used = time.process_time()
        time.sleep(_QUIET_SECONDS)
        if time.process_time() - used < _QUIET_SECONDS / 10:
            return
