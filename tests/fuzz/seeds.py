"""Writes a folder of first inputs for each fuzzer: `seeds.py FOLDER`.

They are the files and flags that the end-to-end tests give to the compiler, and ONNX's node tests.
Each test is stopped when it first calls the compiler, so nothing is compiled.
"""

import gzip
import hashlib
import itertools
import sys
from contextlib import suppress
from pathlib import Path

import onnx
import pytest
from onnx.backend.test.loader import load_model_tests

TESTS = Path(__file__).resolve().parents[1]
LARGEST_BYTES = 1 << 15
TARGETS = {
    ".npy": "npy",
    ".npz": "npz",
    ".onnx": "onnx",
    ".onnxtxt": "onnxtxt",
    ".pb": "pb",
    ".xml": "openvino",
    ".txt": "manifest",
    ".gz": "archive",
    ".tgz": "archive",
}
SHAPE_FLAGS = ("--dim", "--shape", "--output", "--batch", "--vmap", "--vmap-out")
MODULES = (
    "batching",
    "cli_*",
    "edge_cases",
    "indexing",
    "loops",
    "microsoft_ops",
    "onnx_*",
    "openvino_*",
    "quantized",
    "random",
    "resampling",
    "sequence_layers",
)


class Seeds:
    def __init__(self, folder):
        self.folder = folder

    def add(self, target, contents):
        if len(contents) <= LARGEST_BYTES:
            (self.folder / target).mkdir(parents=True, exist_ok=True)
            (self.folder / target / hashlib.sha1(contents).hexdigest()).write_bytes(contents)

    def add_file(self, path):
        target = TARGETS.get(path.suffix.lower())
        if not target or not path.is_file():
            return
        contents = path.read_bytes()
        if target == "openvino" and path.with_suffix(".bin").exists():
            contents += b"\0" + path.with_suffix(".bin").read_bytes()
        self.add(target, contents)
        with suppress(Exception):  # Some files are damaged on purpose.
            if target == "archive":
                self.add(target, gzip.decompress(contents))
            if target == "onnx":
                self.add("onnxtxt", onnx.printer.to_text(onnx.load_from_string(contents)).encode())

    def add_call(self, *arguments, **_):
        """Stands in for `support.tensorc`."""
        pairs = itertools.pairwise(map(str, arguments))
        lines = [f"{flag[2:]} {value}" for flag, value in pairs if flag in SHAPE_FLAGS]
        self.add("flags", "\n".join(lines).encode())
        pytest.skip()

    def pytest_configure(self):
        import support

        support.tensorc = self.add_call


def main():
    seeds = Seeds(Path(sys.argv[1]))
    scratch = seeds.folder / "tests"
    seeds.folder.mkdir(parents=True, exist_ok=True)
    modules = [str(path) for name in MODULES for path in TESTS.glob(f"e2e/test_{name}.py")]
    options = [
        "-qq",
        "--tb=no",
        "-rN",
        f"--basetemp={scratch}",
        "-k",
        "not crash and not termination",
    ]
    pytest.main([*options, *modules], [seeds])
    # These tests write their files only once they have a library.
    for name, write in sys.modules["test_cli_run"].WRITERS.items():
        with (scratch / name).open("wb") as file:
            write(file)
    for case in load_model_tests(kind="node"):
        if "expanded" not in case.name:
            onnx.save(case.model, scratch / f"{case.name}.onnx")
        if case.name.startswith("test_cast_"):
            ((inputs, _),) = case.data_sets
            if isinstance(inputs[0], onnx.TensorProto):
                onnx.save_tensor(inputs[0], scratch / f"{case.name}.pb")
    for path in itertools.chain(scratch.rglob("*"), (TESTS / "lit").rglob("*.onnxtxt")):
        seeds.add_file(path)


if __name__ == "__main__":
    main()
