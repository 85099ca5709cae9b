"""Gives Hugging Face models a signature of plain tensors, as an export needs."""

from collections.abc import Iterable

import torch
import transformers
from torch import Tensor, nn

from models.exporters.export import BATCH_SEQ, Model
from models.exporters.seeded import tokens


class ByKeyword(nn.Module):
    """Passes its inputs by keyword and returns the chosen fields of the result."""

    def __init__(
        self, model: nn.Module, keywords: Iterable[str], fields: Iterable[str], **fixed: object
    ) -> None:
        super().__init__()
        self.model, self.keywords, self.fields = model, list(keywords), list(fields)
        self.fixed = fixed

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        result = self.model(**dict(zip(self.keywords, inputs, strict=True)), **self.fixed)
        return tuple(result[field] for field in self.fields)


class CachedDecoder(nn.Module):
    """A causal language model whose KV cache is plain inputs and outputs."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        input_ids, attention_mask, position_ids, *past = inputs
        cache = transformers.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = self.model(
            input_ids=input_ids,
            attention_mask=attention_mask,
            position_ids=position_ids,
            past_key_values=cache,
            use_cache=True,
        ).logits
        return logits, *(t for layer in cache.layers for t in (layer.keys, layer.values))


def cached_decoder(model: nn.Module) -> Model:
    """Runs a chunked prefill, a prefill with no past, one decode step and a padded prefill."""
    config = model.config
    kv_heads = getattr(config, "num_key_value_heads", config.num_attention_heads)
    head_size = config.hidden_size // config.num_attention_heads
    layers = range(config.num_hidden_layers)
    slots = [f"{layer}.{kind}" for layer in layers for kind in ("key", "value")]

    def case(batch: int, seq: int, past: int) -> tuple[Tensor, ...]:
        mask = torch.ones(batch, past + seq, dtype=torch.long)
        mask[1:, :2] = 0  # Left padding: with no past, these queries see no key at all.
        positions = (mask.cumsum(1) - 1).clamp(min=0)[:, past:].contiguous()
        cache = [torch.randn(batch, kv_heads, past, head_size) for _ in slots]
        return tokens(batch, seq, config.vocab_size), mask, positions, *cache

    inputs = {
        "input_ids": BATCH_SEQ,
        "attention_mask": {0: "batch", 1: "past + seq"},
        "position_ids": BATCH_SEQ,
        **{f"past.{slot}": {0: "batch", 2: "past"} for slot in slots},
    }
    outputs = {
        "logits": BATCH_SEQ,
        **{f"present.{slot}": {0: "batch", 2: "past + seq"} for slot in slots},
    }
    cases = [case(2, 3, 5), case(1, 6, 0), case(1, 1, 9)]
    # For a query that sees no key, PyTorch gives zeros and dynamo's graph the mean of all values.
    return Model(CachedDecoder(model).eval(), inputs, outputs, cases, [case(3, 7, 0)])
