"""Checks a language model by the text that it generates."""

import json
from pathlib import Path

from models.decoding import decoder_inputs, random_cache
from models.runners import Runner
from models.zoo.judges import MismatchError


def check_greedy_decoding(run: Runner, case: Path) -> None:
    """Feeds each token and cache back in, and requires the tokens that PyTorch generated."""
    expected = json.loads((case / "greedy.json").read_text())
    ids, cache = expected["prompt"], random_cache(case, 0)
    for step, token in enumerate(expected["next"]):
        logits, *present = run(decoder_inputs(ids, cache))
        ids, cache = [int(logits[0, -1].argmax())], dict(zip(cache, present, strict=True))
        if ids != [token]:
            raise MismatchError(f"greedy decoding: token {step} is {ids[0]}, not {token}")
