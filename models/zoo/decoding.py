"""Drives a language model whose KV cache is plain inputs and outputs."""

import json
from pathlib import Path

import numpy as np

from models.layout import read_data_sets
from models.runners import Runner, Tensors
from models.zoo.judges import MismatchError


def decoder_inputs(ids: list[int], cache: Tensors) -> Tensors:
    """The inputs that continue one unpadded sequence with `ids`."""
    past = next(iter(cache.values())).shape[2]
    total = past + len(ids)
    return {
        "input_ids": np.array([ids], np.int64),
        "attention_mask": np.ones((1, total), np.int64),
        "position_ids": np.arange(past, total)[None],
        **cache,
    }


def random_cache(case: Path, length: int) -> Tensors:
    """A cache for one sequence, with the heads of the model in `case`."""
    rng = np.random.default_rng(0)
    return {
        name: rng.standard_normal((1, array.shape[1], length, array.shape[3]), np.float32)
        for name, array in read_data_sets(case)[0].inputs.items()
        if name.startswith("past.")
    }


def check_greedy_decoding(run: Runner, case: Path) -> None:
    """Feeds each token and cache back in, and requires the tokens that PyTorch generated."""
    expected = json.loads((case / "greedy.json").read_text())
    ids, cache = expected["prompt"], random_cache(case, 0)
    for step, token in enumerate(expected["next"]):
        logits, *present = run(decoder_inputs(ids, cache))
        ids, cache = [int(logits[0, -1].argmax())], dict(zip(cache, present, strict=True))
        if ids != [token]:
            raise MismatchError(f"greedy decoding: token {step} is {ids[0]}, not {token}")
