"""The time of a warm run."""

import argparse
import math
import statistics
from pathlib import Path

from models.bench.arithmetic import count_flops, measure_peak
from models.bench.chart import write_chart
from models.bench.engines import OURS, PEERS, VARIANTS, Engines
from models.bench.iree_peer import UnsupportedError
from models.bench.rows import Row
from models.bench.table import Table, milliseconds
from models.bench.timing import median_seconds
from models.layout import DataSet
from models.runners import load_onnxruntime
from models.zoo.judges import MismatchError
from models.zoo.manifest import ENTRIES
from models.zoo.verify import check_data_sets


def compare(groups: dict[str, list[Row]], arguments: argparse.Namespace, scratch: Path) -> None:
    names = [OURS, *arguments.also, *PEERS]
    engines = Engines(scratch)
    peaks = {threads: measure_peak(threads) for threads in arguments.threads}
    for threads, peak in peaks.items():
        print(f"FMA peak on {threads} thread{'s' * (threads > 1)}: {peak / 1e9:.1f} GFLOP/s")
    print()

    headings = ["Model", "Threads", *(f"{name}, ms" for name in names), "Speed-up", "Of peak"]
    table = Table(headings, markdown=arguments.markdown)
    speedups: dict[str, dict[str, dict[int, float]]] = {group: {} for group in groups}
    left_out: dict[str, str] = {}
    for group, row in ((group, row) for group, rows in groups.items() for row in rows):
        model = ENTRIES[row.model].fetch() / "model.onnx"
        inputs = row.make_inputs(model.parent)
        flops = count_flops(model, inputs, scratch)
        outputs = load_onnxruntime(model)(inputs)
        reference = DataSet(inputs, {str(index): array for index, array in enumerate(outputs)})
        for threads, peak in peaks.items():
            runners = {}
            for name in names:
                try:
                    run = engines.load(name, model, inputs, threads)
                    check_data_sets(run, [reference], ENTRIES[row.model].judge)
                    runners[name] = run
                except (MismatchError, UnsupportedError) as error:
                    if name == OURS or name in VARIANTS:
                        raise MismatchError(f"{row.name}: {name}: {error}") from None
                    left_out[f"{name} on {row.name}"] = str(error)
            seconds = median_seconds(
                runners, inputs, turns=arguments.turns, turn_seconds=arguments.turn_seconds
            )
            speedup = min(seconds.get(peer, math.inf) for peer in (*PEERS, "iree")) / seconds[OURS]
            speedups[group].setdefault(row.name, {})[threads] = speedup
            share = f"{flops / seconds[OURS] / peak:.0%}"
            times = [milliseconds(seconds[name]) if name in seconds else "-" for name in names]
            table.add([row.name, str(threads), *times, f"{speedup:.2f}x", share])

    for turn, reason in left_out.items():
        print(f"\nNot timed: {turn}: {reason}")
    print("\nSpeed-up over the faster peer:")
    for group, by_row in speedups.items():
        ratios = [ratio for by_threads in by_row.values() for ratio in by_threads.values()]
        mean = statistics.geometric_mean(ratios)
        print(f"- {group}: geometric mean {mean:.2f}x, lowest {min(ratios):.2f}x")
    if arguments.chart:
        write_chart(arguments.chart, next(iter(speedups.values())))
