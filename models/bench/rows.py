"""What the benchmark runs: a model of the zoo at one shape."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from models.decoding import decoder_inputs, random_cache
from models.layout import read_data_sets
from models.runners import Tensors


@dataclass(frozen=True)
class Row:
    model: str
    size: str
    make_inputs: Callable[[Path], Tensors]

    @property
    def name(self) -> str:
        return f"{self.model}:{self.size}"


def resized(model: str, *leading: int) -> Row:
    """Repeats the model's first test inputs to the given leading sizes, with nothing masked."""

    def make_inputs(case: Path) -> Tensors:
        inputs = {
            name: np.resize(array, leading + array.shape[len(leading) :])
            for name, array in read_data_sets(case)[0].inputs.items()
        }
        if "attention_mask" in inputs:
            inputs["attention_mask"].fill(1)
        return inputs

    return Row(model, "x".join(map(str, leading)), make_inputs)


def _stored(model: str, size: str, data_set: int) -> Row:
    return Row(model, size, lambda case: read_data_sets(case)[data_set].inputs)


def _next_token(model: str, past: int) -> Row:
    return Row(model, f"past{past}", lambda case: decoder_inputs([0], random_cache(case, past)))


GROUPS: dict[str, list[Row]] = {
    "core": [
        resized("resnet50", 1),
        resized("mobilenet_v2", 1),
        resized("vit_small", 1),
        resized("minilm", 1, 16),
        resized("minilm", 1, 128),
        resized("minilm", 8, 128),
        resized("lstm", 1, 64),
    ],
    "wide": [
        resized("efficientnet_b0", 1),
        resized("convnext_tiny", 1),
        resized("swin_tiny", 1),
        resized("densenet121", 1),
        resized("unet32", 1, 3, 256, 256),
        resized("deeplab_v3", 1, 3, 520, 520),
        resized("deberta_v2", 1, 128),
        resized("bert_base", 1, 384),
        resized("whisper_tiny_encoder", 1),
        resized("wav2vec2", 1, 64000),
        _stored("kokoro", "21", 1),
        _stored("piper", "64", 2),
        _stored("ssdlite", "320x320", 0),
    ],
    "latency": [resized("mlp", 1), _next_token("distilgpt2", 256)],
    # Kept out of tuning, to show whether the gains carry over.
    "untuned": [
        resized("resnet18", 1),
        resized("distilbert", 1, 64),
        resized("t5_small", 1, 32),
    ],
}


def select(names: list[str]) -> dict[str, list[Row]]:
    """Keeps the rows that are named, or whose model or group is. No name keeps them all."""
    keys = {row: {row.name, row.model, group} for group, rows in GROUPS.items() for row in rows}
    if unknown := set(names).difference(*keys.values()):
        raise ValueError(f"no row, model or group is called '{min(unknown)}'; see --list")
    chosen = {
        group: [row for row in rows if not names or keys[row].intersection(names)]
        for group, rows in GROUPS.items()
    }
    return {group: rows for group, rows in chosen.items() if rows}
