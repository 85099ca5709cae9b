"""Drives a language model whose KV cache is plain inputs and outputs."""

from pathlib import Path

import numpy as np

import tensorc
from models.layout import read_data_sets
from models.runners import Array, Tensors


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


def select_cache(inputs: Tensors) -> Tensors:
    return {name: array for name, array in inputs.items() if name.startswith("past.")}


def random_cache(case: Path, length: int) -> Tensors:
    """A cache for one sequence, with the heads of the model in `case`."""
    rng = np.random.default_rng(0)
    return {
        name: rng.standard_normal((1, array.shape[1], length, array.shape[3]), np.float32)
        for name, array in select_cache(read_data_sets(case)[0].inputs).items()
    }


class Decoder:
    """Continues one sequence. Each past and present share a buffer, so no entry is ever copied."""

    def __init__(self, session: tensorc.InferenceSession, cache: Tensors, capacity: int) -> None:
        self._session = session
        self._presents = [port.name for port in session.get_outputs()[1:]]
        self.length: int = next(iter(cache.values())).shape[2]
        spare = [(0, 0), (0, 0), (0, capacity - self.length), (0, 0)]
        self._buffers = {name: np.pad(past, spare) for name, past in cache.items()}

    def step(self, ids: list[int]) -> list[Array]:
        """Adds the tokens. Returns their logits, and views of the cache."""
        total = self.length + len(ids)
        past = {name: buffer[:, :, : self.length] for name, buffer in self._buffers.items()}
        present = (buffer[:, :, :total] for buffer in self._buffers.values())
        outputs = self._session.run(
            None, decoder_inputs(ids, past), out=dict(zip(self._presents, present, strict=True))
        )
        self.length = total
        return outputs
