"""Checks that libraries give the same results with `tensorc.patch_onnxruntime()` as without."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from models.layout import DataSet, write_data_sets
from models.runners import Tensors
from models.zoo.library_uses import fetch_kokoro
from models.zoo.manifest import KOKORO_STAGES
from models.zoo.origins import install

_TOLERANCES = {"piper-tts": 1e-3}
"""As shares of a result's greatest value. Others may be off by 1e-4."""


def fetch() -> str:
    """The packages' folders, as a search path."""
    return os.pathsep.join(map(str, [install("library"), install("optimum")]))


def _run(name: str, output: Path, environment: dict[str, str], *flags: str) -> Tensors:
    command = [sys.executable, "-m", "models.zoo.library_uses", name, str(output), *flags]
    ended = subprocess.run(command, env=environment, capture_output=True, text=True)
    if ended.returncode:
        raise RuntimeError(ended.stderr[-2000:])
    return dict(np.load(output))


def _judge_kokoro(actual: Tensors, expected: Tensors, case: Path) -> None:
    """Takes the waveform out of both results, and judges ours in stages, as vocoder.py explains."""
    audio = actual.pop("audio")
    assert audio.shape == expected.pop("audio").shape, "the waveforms' lengths differ"
    write_data_sets(case, [DataSet(actual, {})])
    (case / "model.onnx").symlink_to(fetch_kokoro())
    KOKORO_STAGES(lambda inputs: [audio[np.newaxis]], case)


def verify(name: str, scratch: Path) -> str:
    compiled = scratch / "compiled"
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([fetch(), *sys.path]),
        "ORT_DISABLE_TELEMETRY": "1",
        "TENSORC_CACHE_DIR": str(compiled),
    }
    expected = _run(name, scratch / "theirs.npz", environment)
    actual = _run(name, scratch / "ours.npz", environment, "--patch")
    count = len(list(compiled.glob("*.so")))
    assert count > 0, "no model was compiled"
    if name == "kokoro-onnx":
        _judge_kokoro(actual, expected, scratch / "case")
    errors = []
    for key, wanted in expected.items():
        assert wanted.size > 0, f"ONNX Runtime gives no {key}"
        if wanted.dtype.kind != "f":
            np.testing.assert_array_equal(actual[key], wanted, key, strict=True)
            continue
        assert actual[key].shape == wanted.shape, f"{key}: {actual[key].shape}, not {wanted.shape}"
        error = float(abs(actual[key] - wanted).max() / abs(wanted).max())
        assert error <= _TOLERANCES.get(name, 1e-4), f"{key} is off by {error:.1e} of its greatest"
        errors.append(error)
    return f"ok, {count} compiled" + (f", off by {max(errors):.0e}" if errors else "")
