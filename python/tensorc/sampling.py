"""Picks the next token from a language model's logits."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensorc.errors import Error


class Sampler:
    """Divides by the temperature, keeps the `top_k` likeliest tokens, keeps the fewest of those
    whose probabilities reach `top_p`, and draws one. A temperature of 0 takes the likeliest.
    """

    def __init__(self, temperature: float, top_k: int | None, top_p: float, seed: int) -> None:
        if not 0 <= temperature < math.inf:
            raise ValueError(f"temperature is {temperature}, but must be 0 or more")
        if top_k is not None and top_k < 1:
            raise ValueError(f"top_k is {top_k}, but must be 1 or more")
        if not 0 < top_p <= 1:
            raise ValueError(f"top_p is {top_p}, but must be above 0 and at most 1")
        self._temperature, self._top_k, self._top_p = temperature, top_k, top_p
        self._random = np.random.default_rng(seed)

    def pick(self, logits: NDArray[Any]) -> int:
        best = int(logits.argmax())
        if not math.isfinite(logits[best]):
            raise Error(f"the model gave a logit of {logits[best]}")
        if self._temperature == 0:
            return best
        tokens = np.arange(len(logits))
        if self._top_k is not None and self._top_k < len(logits):
            tokens = np.sort(np.argpartition(logits, -self._top_k)[-self._top_k :])
        weights = np.exp((logits[tokens].astype(np.float64) - logits[best]) / self._temperature)
        if self._top_p < 1:
            total = weights.sum()
            # The tokens below this share cannot be needed even all together, and sorting is slow.
            likely = np.flatnonzero(weights >= total * (1 - self._top_p) / len(weights))
            order = likely[np.argsort(-weights[likely], kind="stable")]
            kept = order[: np.searchsorted(weights[order].cumsum(), total * self._top_p) + 1]
            tokens, weights = tokens[kept], weights[kept]
        return int(self._random.choice(tokens, p=weights / weights.sum()))
