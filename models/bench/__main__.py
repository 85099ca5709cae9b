"""Times tensorc beside ONNX Runtime and OpenVINO, after checking that they agree."""

import argparse
import sys
import tempfile
from pathlib import Path

import onnxruntime
import openvino

from models.bench import (
    layers,
    linalg,
    llm,
    loops,
    provider,
    quantised,
    rows,
    startup,
    steady,
    targets,
    trees,
)
from models.bench.engines import OPTIONAL_PEERS, VARIANTS
from models.bench.layer_list import FAMILIES
from models.zoo.judges import MismatchError

_EXTRAS = (quantised, llm, layers, loops, linalg, targets, trees, provider)


def _make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="a row, a model or a group (default: all)")
    add("--list", action="store_true", help="print the groups and their rows")
    add("--threads", type=_counts, default=[1, 2], metavar="N,...", help="default: 1,2")
    add("--turns", type=int, default=5, help="turns for each engine (default: 5)")
    add("--turn-seconds", type=float, default=0.1, help="least length of a turn (default: 0.1)")
    columns = VARIANTS | OPTIONAL_PEERS
    meanings = "; ".join(f"{name}: {meaning}" for name, meaning in columns.items())
    add("--also", action="append", default=[], choices=columns, help=f"add a column. {meanings}")
    add("--startup", action="store_true", help="measure compiling, loading and memory instead")
    add("--chart", type=Path, metavar="FILE", help="draw the first group's speed-ups as SVG")
    add("--markdown", action="store_true", help="print a Markdown table")
    return parser


def _counts(text: str) -> list[int]:
    return [int(count) for count in text.split(",")]


def main() -> int:
    parser = _make_parser()
    arguments = parser.parse_args()
    asked = [
        layers.NAME if name.startswith(f"{layers.NAME}:") else name for name in arguments.names
    ]
    try:
        names = [name for name in asked if name not in [e.NAME for e in _EXTRAS]]
        groups = rows.select(names) if names or not arguments.names else {}
    except ValueError as error:
        parser.error(str(error))
    if arguments.list:
        for group, members in groups.items():
            print(f"{group}: {' '.join(row.name for row in members)}")
        print(f"{quantised.NAME}: quantised models, beside the peers at their default settings")
        print(f"{llm.NAME}: text generation and transcription, with llama.cpp among the peers")
        print(f"{layers.NAME}: single layers, sorted by the time that they lose to the peers")
        print(f"{layers.NAME}:WORD: the nodes of a model or group; a family, or part of a name:")
        print(f"  {' '.join(FAMILIES)}")
        print(f"{loops.NAME}: raised loops and --batch, beside the same models batched by hand")
        print(f"{linalg.NAME}: factorisations and solves, beside NumPy and SciPy")
        print(f"{targets.NAME}: Windows under Wine and WebAssembly under Node, beside Linux")
        print(f"{trees.NAME}: tree ensembles, beside ONNX Runtime, lleaves and TL2cgen")
        print(f"{provider.NAME}: the execution provider, beside tensorc's own session")
        return 0

    print(f"ONNX Runtime {onnxruntime.__version__}, OpenVINO {openvino.__version__.split('-')[0]}")
    print(f"CPU: {openvino.Core().get_property('CPU', 'FULL_DEVICE_NAME').strip()}")
    with tempfile.TemporaryDirectory() as scratch:
        try:
            if groups:
                (startup if arguments.startup else steady).compare(groups, arguments, Path(scratch))
            for extra in _EXTRAS:
                if extra.NAME in asked or not (asked or arguments.startup):
                    print()
                    extra.compare(arguments, Path(scratch))
        except MismatchError as error:
            print(f"error: {error}", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
