"""Checks tensorc on one folder of the zoo."""

import re
import subprocess
from pathlib import Path
from typing import Any

import tensorc
from models.layout import DataSet, find_model, read_data_sets
from models.runners import Runner, Tensors, load_tensorc, openvino_request, save_as_ir
from models.zoo.judges import Close, Judge, MismatchError
from models.zoo.manifest import Entry

TENSORC = Path(__file__).parents[2] / "build" / "bin" / "tensorc"

_C_LIBRARY = re.compile(r"(libc|libm|libpthread|ld-linux[-\w]*)\.so\.\d+")


def verify(entry: Entry, case: Path, scratch: Path) -> None:
    """Compiles the model once, and runs it at every shape from Python and through the C API."""
    library = scratch / f"lib{entry.name}.so"
    tensorc.compile(find_model(case), library)
    _check_dependencies(library)
    run = load_tensorc(library)
    check_data_sets(run, read_data_sets(case), entry.judge)
    if entry.scenario:
        entry.scenario(run, case)
    if isinstance(entry.judge, Close):
        _run_check_command(case, entry.judge)


def verify_through_openvino(entry: Entry, case: Path, scratch: Path) -> str:
    """Compiles OpenVINO's conversion of the model, with f32 and with f16 weights, and compares it
    with what OpenVINO makes of the same file. Returns the outcome.
    """
    if entry.openvino_fault:
        return f"skipped, as OpenVINO {entry.openvino_fault}"
    stored = read_data_sets(case)
    for name, compress in (("f32", False), ("f16", True)):
        try:
            xml = save_as_ir(find_model(case), scratch / f"{name}.xml", compress_to_fp16=compress)
            request = openvino_request(xml)
            data_sets = [run_openvino(request, data.inputs) for data in stored]
        except Exception as error:  # OpenVINO's exceptions have no common base.
            return f"skipped, as OpenVINO fails: {str(error).strip().splitlines()[-1]}"
        if not compress:
            # OpenVINO gets a size wrong now and then, where data decides it.
            pairs = zip(stored, data_sets, strict=True)
            kept = [pair for pair in pairs if _get_shapes(pair[0]) == _get_shapes(pair[1])]
            if not kept:
                return "skipped, as OpenVINO gives wrong shapes"
            stored, data_sets = map(list, zip(*kept, strict=True))
        library = tensorc.compile(xml, scratch / f"lib{name}.so")
        check_data_sets(load_tensorc(Path(library)), data_sets, entry.judge)
    return "ok"


def _get_shapes(data: DataSet) -> list[tuple[int, ...]]:
    return [array.shape for array in data.outputs.values()]


def run_openvino(request: Any, inputs: Tensors) -> DataSet:
    """Leaves out the inputs that nothing reads, since OpenVINO's conversion drops them."""
    used = {
        name: inputs[name] for port in request.model_inputs for name in inputs.keys() & port.names
    }
    outputs = request.infer(used).to_tuple()
    return DataSet(used, {str(index): array for index, array in enumerate(outputs)})


def check_data_sets(run: Runner, data_sets: list[DataSet], judge: Judge) -> None:
    for number, data_set in enumerate(data_sets):
        outputs = run(data_set.inputs)
        for actual, (name, expected) in zip(outputs, data_set.outputs.items(), strict=True):
            try:
                judge(actual, expected)
            except MismatchError as error:
                raise MismatchError(f"data set {number}, output '{name}': {error}") from None


def _check_dependencies(library: Path) -> None:
    dynamic_section = subprocess.check_output(["readelf", "--dynamic", library], text=True)
    for needed in re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic_section):
        if not _C_LIBRARY.fullmatch(needed):
            raise MismatchError(f"the library needs {needed}, which is not part of the C library")


def _run_check_command(case: Path, judge: Close) -> None:
    command = [str(TENSORC), "check", str(case), f"--rtol={judge.rtol}", f"--atol={judge.atol}"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise MismatchError(f"tensorc check: {result.stdout}{result.stderr}".strip())
