import os
import subprocess

import numpy as np
import pytest
from support import ROOT, reference_session, tensorc

EXAMPLE = ROOT / "models" / "example"


@pytest.fixture(scope="module")
def reference():
    """ONNX Runtime's probabilities, and the line that says how many of its answers are right."""
    lines = [line.split() for line in (EXAMPLE / "held_out.txt").read_text().splitlines()]
    labels = [int(label) for label, _ in lines]
    images = np.float32([list(pixels.encode()) for _, pixels in lines]).reshape(-1, 1, 8, 8)
    feeds = {"image": (images - ord("a")) / 16}
    (probabilities,) = reference_session(EXAMPLE / "digits.onnx").run(None, feeds)
    correct = np.sum(probabilities.argmax(1) == labels)
    assert correct > 0.97 * len(labels)
    return probabilities, f"{correct} of {len(labels)} held-out digits are right"


def test_demo_recognises_the_digits_that_onnx_runtime_does(reference, tmp_path):
    probabilities, score = reference
    printed = subprocess.check_output([EXAMPLE / "run", tmp_path], text=True)
    assert score in printed
    assert f"{probabilities[0].argmax()} ({probabilities[0].max():6.1%})" in printed


@pytest.mark.parametrize(
    "build",
    [
        ["rustc", "--edition=2021", "-Dwarnings", "-L.", "-odigits", EXAMPLE / "rust" / "main.rs"],
        ["go", "build", "-o", "digits", EXAMPLE / "go" / "main.go"],
    ],
    ids=["rust", "go"],
)
def test_other_languages(reference, tmp_path, build):
    tensorc("compile", EXAMPLE / "digits.onnx", "-o", tmp_path / "libdigits.a")
    flags = {"CGO_CFLAGS": f"-I{tmp_path}", "CGO_LDFLAGS": f"-L{tmp_path}"}
    subprocess.run(build, cwd=tmp_path, env=os.environ | flags, check=True)
    printed = subprocess.check_output([tmp_path / "digits", EXAMPLE / "held_out.txt"], text=True)
    assert printed.strip() == reference[1]
