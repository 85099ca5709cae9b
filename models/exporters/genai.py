"""Shrunk language models with seeded weights, as ONNX Runtime's model builder writes them."""

import contextlib
import importlib.util
import io
import runpy
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import tokenizers
import torch
import transformers

from models.exporters.export import SEED
from models.exporters.seeded import VOCAB, randomise

_DECODER: dict[str, Any] = {
    "vocab_size": VOCAB,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "max_position_embeddings": 64,
    "bos_token_id": 1,
    "eos_token_id": 2,
    "pad_token_id": 0,
}
_LOCAL = {"sliding_window": 8, "layer_types": ["sliding_attention", "full_attention"]}
_EXPERTS = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 64}
_LONG_ROPE = {"type": "longrope", "short_factor": [1.0] * 8, "long_factor": [3.0] * 8}
_LINEAR = {
    "layer_types": ["linear_attention", "full_attention"],
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
    "linear_key_head_dim": 16,
    "linear_value_head_dim": 16,
    "partial_rotary_factor": 1.0,
    "rope_parameters": {
        "rope_type": "default",
        "mrope_section": [4, 2, 2],
        "mrope_interleaved": True,
    },
}
_SETTINGS: dict[str, dict[str, Any]] = {
    "gemma2": _LOCAL,
    "gpt_oss": _LOCAL | {"num_local_experts": 4, "num_experts_per_tok": 2},
    "lfm2": {"layer_types": ["conv", "full_attention"], "block_multiple_of": 32},
    "phi3": {"original_max_position_embeddings": 16, "rope_parameters": _LONG_ROPE},
    "qwen3_5": _LINEAR,
    "qwen3_5_moe": _LINEAR | _EXPERTS | {"shared_expert_intermediate_size": 64},
}
_VISION = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2}


def _save_checkpoint(architecture: str, folder: Path) -> None:
    torch.manual_seed(SEED)
    settings = _DECODER | _SETTINGS.get(architecture, {})
    family: Any = transformers.AutoModelForCausalLM
    if (
        architecture
        in transformers.models.auto.modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES
    ):
        family = transformers.AutoModelForImageTextToText
        settings = {"text_config": settings, "vision_config": _VISION}
    config = transformers.AutoConfig.for_model(architecture, **settings)
    randomise(family.from_config(config)).save_pretrained(folder)
    words = tokenizers.models.WordLevel({str(token): token for token in range(VOCAB)}, "0")
    tokenizer = tokenizers.Tokenizer(words)
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)


def run_builder(
    checkpoint: Path, folder: Path, precision: str, options: Sequence[str] = ()
) -> None:
    """Runs the builder's command line, on a folder of the `transformers` library."""
    package = importlib.util.find_spec("onnxruntime_genai")
    assert package and package.origin
    scripts = Path(package.origin).parent / "models"
    command = ["builder.py", "-i", checkpoint, "-o", folder, "-c", folder / "cache"]
    command += ["-p", precision, "-e", "cpu", "--extra_options", "hf_token=false", *options]
    # What the builder's imports add to the path must stay, since they will not run again.
    sys.path.insert(0, str(scripts))
    try:
        with (
            mock.patch.object(sys, "argv", list(map(str, command))),
            contextlib.redirect_stdout(io.StringIO()),
        ):
            runpy.run_path(str(scripts / "builder.py"), run_name="__main__")
    finally:
        sys.path.remove(str(scripts))


def build_for_cpu(architecture: str, precision: str, options: Sequence[str], scratch: Path) -> Path:
    """Returns the model's file."""
    _save_checkpoint(architecture, scratch / "checkpoint")
    run_builder(scratch / "checkpoint", scratch / "built", precision, options)
    return scratch / "built" / "model.onnx"
