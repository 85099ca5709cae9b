"""Fetches or exports real models, and checks tensorc on them."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from models.zoo import libraries, node_tests
from models.zoo.cache import cache_folder
from models.zoo.library_uses import USES
from models.zoo.manifest import ENTRIES, GROUPS
from models.zoo.verify import verify, verify_through_openvino

_MEMBERS = {group: [entry.name for entry in entries] for group, entries in GROUPS.items()}
_MEMBERS["nodes"] = [node_tests.NAME]
_MEMBERS["linalg"] = ["linalg-dynamo", "linalg-torchscript", "linalg-examples"]
_MEMBERS["programs"] = ["programs"]
_MEMBERS["libraries"] = list(USES)


def _parse_seeds(text: str) -> range:
    first, end = map(int, text.split(":"))
    return range(first, end)


def _parse_arguments() -> argparse.Namespace:
    """Replaces each group in `names` by its members."""
    parser = argparse.ArgumentParser(prog="./dev zoo", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="a model or a group (default: all)")
    add("--list", action="store_true", help="print the groups and their models")
    add("--fetch", action="store_true", help="fill the cache, and check nothing")
    add("--openvino", action="store_true", help="check OpenVINO's conversion of each model instead")
    add(
        "--seeds",
        type=_parse_seeds,
        default="0:40",
        metavar="FIRST:END",
        help="the random programs to check (default: %(default)s)",
    )
    arguments = parser.parse_args()
    names: list[str] = []
    for name in arguments.names or _MEMBERS:
        if name not in (*_MEMBERS, *ENTRIES, node_tests.NAME, *_MEMBERS["linalg"], *USES):
            parser.error(f"no model or group is called '{name}'; see --list")
        names += _MEMBERS.get(name, [name])
    arguments.names = names
    return arguments


def _process(name: str, arguments: argparse.Namespace, scratch: Path) -> str:
    if name in (*_MEMBERS["linalg"], "programs", *USES) and (arguments.fetch or arguments.openvino):
        return "skipped"
    if name in USES:
        return libraries.verify(name, scratch)
    # These two import PyTorch, which takes seconds.
    if name == "programs":
        from models.programs.check import check_programs

        return check_programs(arguments.seeds, scratch)
    if name in _MEMBERS["linalg"]:
        from models.linalg.checks import CHECKS

        CHECKS[name](scratch)
        return "ok"
    entry = ENTRIES.get(name)
    folder = entry.fetch() if entry else node_tests.fetch()
    if arguments.fetch:
        return str(folder)
    if not entry:
        return node_tests.verify(folder, scratch)
    if arguments.openvino:
        return verify_through_openvino(entry, folder, scratch)
    verify(entry, folder, scratch)
    return "ok"


def main() -> int:
    arguments = _parse_arguments()
    if arguments.list:
        for group, members in _MEMBERS.items():
            print(f"{group}: {' '.join(members)}")
        print(f"cache: {cache_folder()}")
        return 0

    failures = 0
    for name in arguments.names:
        start = time.perf_counter()
        try:
            with tempfile.TemporaryDirectory() as scratch:
                outcome = _process(name, arguments, Path(scratch))
        except Exception as error:  # One model's failure must not hide the others' results.
            outcome = f"FAILED: {type(error).__name__}: {error}"
            failures += 1
        print(f"{name:<26}{time.perf_counter() - start:6.1f} s  {outcome}", flush=True)
    print(f"{failures} of {len(arguments.names)} failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
