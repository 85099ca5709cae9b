"""Shrunk text and speech transformers with seeded weights."""

import torch
import transformers
from transformers.models.whisper.modeling_whisper import WhisperEncoder

from models.exporters.adapters import ByKeyword, cached_decoder
from models.exporters.export import BATCH, BATCH_SEQ, Model
from models.exporters.seeded import VOCAB, padding_mask, randomise, tokens


def bert() -> Model:
    config = transformers.BertConfig(
        vocab_size=VOCAB,
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=4,
        intermediate_size=64,
        max_position_embeddings=64,
    )
    inputs = dict.fromkeys(["input_ids", "attention_mask", "token_type_ids"], BATCH_SEQ)
    outputs = {"last_hidden_state": BATCH_SEQ, "pooler_output": BATCH}
    module = randomise(ByKeyword(transformers.BertModel(config), inputs, outputs))
    cases = [(tokens(*s), padding_mask(*s), tokens(*s, 2)) for s in [(2, 7), (3, 19), (1, 1)]]
    return Model(module, inputs, outputs, cases)


def gpt2() -> Model:
    config = transformers.GPT2Config(
        vocab_size=VOCAB,
        n_positions=64,
        n_embd=32,
        n_layer=2,
        n_head=4,
        bos_token_id=0,
        eos_token_id=0,
    )
    model = cached_decoder(transformers.GPT2LMHeadModel(config))
    randomise(model.module)
    return model


def llama() -> Model:
    config = transformers.LlamaConfig(
        vocab_size=VOCAB,
        hidden_size=64,
        intermediate_size=96,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        max_position_embeddings=64,
    )
    model = cached_decoder(transformers.LlamaForCausalLM(config))
    randomise(model.module)
    return model


def t5_encoder() -> Model:
    config = transformers.T5Config(
        vocab_size=VOCAB,
        d_model=32,
        d_kv=8,
        d_ff=64,
        num_layers=2,
        num_heads=4,
        feed_forward_proj="gated-gelu",
    )
    inputs = dict.fromkeys(["input_ids", "attention_mask"], BATCH_SEQ)
    outputs = {"last_hidden_state": BATCH_SEQ}
    module = randomise(ByKeyword(transformers.T5EncoderModel(config), inputs, outputs))
    cases = [(tokens(*s), padding_mask(*s)) for s in [(2, 7), (3, 40), (1, 1)]]
    return Model(module, inputs, outputs, cases)


def whisper_encoder() -> Model:
    config = transformers.WhisperConfig(
        num_mel_bins=16,
        d_model=32,
        encoder_layers=2,
        encoder_attention_heads=4,
        encoder_ffn_dim=64,
        max_source_positions=50,
    )
    inputs, outputs = {"input_features": BATCH}, {"last_hidden_state": BATCH}
    module = randomise(ByKeyword(WhisperEncoder(config), inputs, outputs))
    return Model(module, inputs, outputs, [(torch.randn(n, 16, 100),) for n in (2, 1, 3)])
