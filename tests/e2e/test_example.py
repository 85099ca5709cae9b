import subprocess

import numpy as np
from support import ROOT, reference_session

EXAMPLE = ROOT / "models" / "example"


def test_demo_recognises_the_digits_that_onnx_runtime_does(tmp_path):
    lines = [line.split() for line in (EXAMPLE / "held_out.txt").read_text().splitlines()]
    labels = [int(label) for label, _ in lines]
    images = np.float32([list(pixels.encode()) for _, pixels in lines]).reshape(-1, 1, 8, 8)
    feeds = {"image": (images - ord("a")) / 16}
    (probabilities,) = reference_session(EXAMPLE / "digits.onnx").run(None, feeds)
    correct = np.sum(probabilities.argmax(1) == labels)
    assert correct > 0.97 * len(labels)

    printed = subprocess.check_output([EXAMPLE / "run", tmp_path], text=True)
    assert f"{correct} of {len(labels)} held-out digits are right" in printed
    assert f"{probabilities[0].argmax()} ({probabilities[0].max():6.1%})" in printed
