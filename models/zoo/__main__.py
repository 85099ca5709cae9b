"""Fetches or exports real models, and checks tensorc on them."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from models.zoo.cache import cache_folder
from models.zoo.manifest import ENTRIES, GROUPS, Entry
from models.zoo.verify import verify, verify_through_openvino


def _parse_arguments() -> tuple[argparse.Namespace, list[Entry]]:
    parser = argparse.ArgumentParser(prog="./dev zoo", description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="a model or a group (default: all)"
    )
    parser.add_argument("--list", action="store_true", help="print the groups and their models")
    parser.add_argument("--fetch", action="store_true", help="fill the cache, and check nothing")
    parser.add_argument(
        "--openvino", action="store_true", help="compile OpenVINO's conversion of each model"
    )
    arguments = parser.parse_args()
    entries: list[Entry] = []
    for name in arguments.names or GROUPS:
        if name not in GROUPS and name not in ENTRIES:
            parser.error(f"no model or group is called '{name}'; see --list")
        entries += GROUPS.get(name) or [ENTRIES[name]]
    return arguments, entries


def _process(entry: Entry, arguments: argparse.Namespace) -> str:
    case = entry.fetch()
    if arguments.fetch:
        return str(case)
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.openvino:
            return verify_through_openvino(entry, case, Path(scratch))
        verify(entry, case, Path(scratch))
    return "ok"


def main() -> int:
    arguments, entries = _parse_arguments()
    if arguments.list:
        for group, members in GROUPS.items():
            print(f"{group}: {' '.join(entry.name for entry in members)}")
        print(f"cache: {cache_folder()}")
        return 0

    failures = 0
    for entry in entries:
        start = time.perf_counter()
        try:
            outcome = _process(entry, arguments)
        except Exception as error:  # One model's failure must not hide the others' results.
            outcome = f"FAILED: {type(error).__name__}: {error}"
            failures += 1
        print(f"{entry.name:<26}{time.perf_counter() - start:6.1f} s  {outcome}", flush=True)
    print(f"{len(entries) - failures} of {len(entries)} passed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
