"""The models that callers/two_models.c runs, and what it must print."""

import subprocess
from pathlib import Path

import numpy as np
from support import parse_model, random, save_model

CALLER = Path(__file__).parent / "callers" / "two_models.c"
NAMES = ("first", "second")

_LAYER = """g (float[n, 64] x) => (float[n, 64] y) {
  product = MatMul(x, w)
  y = Tanh(product)
}"""


def layer_weight(seed):
    return random((64, 64), seed=seed) / 8


def save_layer(stem, seed):
    return save_model(parse_model(_LAYER, {"w": layer_weight(seed)}), stem)


def run_caller(*command, seeds=(0, 1)):
    """Runs the program, checks its numbers, and gives the CPU that it names."""
    cpu, *numbers = subprocess.check_output(command, text=True, timeout=300).split()
    expected = ((np.arange(301 * 64) % 13 - 6) / 8).reshape(-1, 64)
    for seed in seeds:
        expected = np.tanh(expected @ layer_weight(seed))
    np.testing.assert_allclose(np.array(numbers, float), expected.ravel(), rtol=1e-4, atol=1e-5)
    return cpu
