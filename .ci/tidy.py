"""Runs clang-tidy on a finished build's sources, or on those named: `tidy.py [SOURCE...]`.

A file that passed is passed over until it, a project header that it includes, its compile command
or the settings change.
"""

import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
CACHE = BUILD / "tidy"
PLUGIN_SOURCE = ROOT / ".ci" / "TidyScope.cpp"
_SETTINGS = (BUILD / "CMakeCache.txt").read_text()
TOOLS = Path(re.findall(r"^TENSORC_CLANG:\w+=(.*)", _SETTINGS, re.MULTILINE)[0]).parent


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def build_plugin(version: str) -> Path:
    plugin = CACHE / f"scope-{digest(PLUGIN_SOURCE)[:16]}-{version}.so"
    if not plugin.exists():
        headers = output_of(TOOLS / "llvm-config", "--includedir").strip()
        flags = ["-std=c++20", "-shared", "-fPIC", "-isystem", headers]
        output_of(TOOLS / "clang++", *flags, PLUGIN_SOURCE, "-o", plugin)
    return plugin


def read_includes() -> dict[Path, set[Path]]:
    """For each source, the project's files that Ninja saw it read."""
    includes: dict[Path, set[Path]] = {}
    outside = ("/usr/", str(TOOLS.parent))
    for record in output_of("ninja", "-C", BUILD, "-t", "deps").split("\n\n"):
        names = (line.strip() for line in record.splitlines()[1:])
        paths = [(BUILD / name).resolve() for name in names if not name.startswith(outside)]
        for source in (path for path in paths if path.suffix in (".c", ".cpp")):
            includes.setdefault(source, set()).update(filter(Path.exists, paths))
    return includes


def is_ours(source: Path) -> bool:
    return source.is_relative_to(ROOT) and source.relative_to(ROOT).parts[0] not in (
        BUILD.name,
        ".venv",
    )


def main() -> int:
    CACHE.mkdir(exist_ok=True)
    plugin = build_plugin(output_of(TOOLS / "llvm-config", "--version").strip())
    includes = read_includes()
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in entries}
    sources = [Path(name).resolve() for name in sys.argv[1:]] or sorted(filter(is_ours, commands))

    def check(source: Path) -> bool:
        read = sorted(includes.get(source, set()) | {source, ROOT / ".clang-tidy", plugin})
        key = hashlib.sha256(" ".join([commands[source], *map(digest, read)]).encode())
        stamp = CACHE / key.hexdigest()
        if stamp.exists():
            return True
        command = [f"{TOOLS}/clang-tidy", "--quiet", f"--load={plugin}", f"-p={BUILD}", str(source)]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            print(result.stdout + result.stderr, end="", flush=True)
        elif source in includes:
            stamp.touch()
        return result.returncode == 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = sum(pool.map(check, sources))
    print(f"clang-tidy: {passed} of {len(sources)} files pass")
    return 0 if passed == len(sources) else 1


if __name__ == "__main__":
    sys.exit(main())
