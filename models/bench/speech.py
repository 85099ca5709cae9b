"""Whisper on half a minute of synthetic speech, beside ONNX Runtime."""

import argparse
import json
import subprocess
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import tensorc
from models.bench.table import milliseconds
from models.bench.timing import median_seconds
from models.runners import Array, Tensors, onnxruntime_session
from models.zoo.folders import by_optimum
from models.zoo.judges import MismatchError

_TEXT = """A compiler reads a program and writes another one that a machine can run. It first checks
that the text makes sense, and then looks for work that can be left out. What remains is arranged so
that the processor rarely has to wait for memory. The result is a library, which any program can
load. People who use it never see these steps. They only notice that their answers come sooner than
before, and that there is just one file to ship."""
_MOST_TOKENS = 200


def _make_features(folder: Path, scratch: Path) -> Tensors:
    from scipy import signal
    from scipy.io import wavfile
    from transformers import WhisperFeatureExtractor

    subprocess.run(["espeak-ng", "-s", "160", "-w", scratch / "speech.wav", _TEXT], check=True)
    rate, samples = wavfile.read(scratch / "speech.wav")
    audio = signal.resample_poly(samples / 32768, 16000, rate)
    extract = WhisperFeatureExtractor.from_pretrained(folder)
    return dict(extract(audio, sampling_rate=16000, return_tensors="np"))


def _transcribe_in_onnxruntime(
    encoder: Any, decoder: Any, settings: dict[str, Any], prompt: list[int], features: Tensors
) -> list[Array]:
    inputs = {"encoder_hidden_states": encoder.run(None, features)[0]}
    pasts = [port for port in decoder.get_inputs() if port.name.startswith("past")]
    inputs |= {port.name: np.zeros((1, port.shape[1], 0, port.shape[3]), "f") for port in pasts}
    tokens: list[int] = []
    while len(tokens) < _MOST_TOKENS:
        inputs["input_ids"] = np.array([tokens[-1:] or prompt])
        inputs["use_cache_branch"] = np.array([bool(tokens)])
        logits, *presents = decoder.run(None, inputs)
        for port, present in zip(pasts, presents, strict=True):
            if not tokens or "decoder" in port.name:
                inputs[port.name] = present
        banned = settings["suppress_tokens"] + ([] if tokens else settings["begin_suppress_tokens"])
        logits[0, -1, banned] = -np.inf
        if (token := int(logits[0, -1].argmax())) == settings["eos_token_id"]:
            break
        tokens.append(token)
    return [np.array(tokens)]


def _transcribe(generator: tensorc.Generator, prompt: list[int], features: Tensors) -> list[Array]:
    return [np.array([*generator.generate(prompt, source=features, max_tokens=_MOST_TOKENS)])]


def compare(arguments: argparse.Namespace, scratch: Path) -> None:
    folder = by_optimum("openai/whisper-tiny")
    features = _make_features(folder, scratch)
    settings = json.loads((folder / "generation_config.json").read_bytes())
    prompt = [
        settings["decoder_start_token_id"],
        settings["lang_to_id"]["<|en|>"],
        settings["task_to_id"]["transcribe"],
        settings["no_timestamps_token_id"],
    ]
    for threads in arguments.threads:
        encoder = onnxruntime_session(folder / "encoder_model.onnx", threads)
        decoder = onnxruntime_session(folder / "decoder_model_merged.onnx", threads)
        ours = partial(_transcribe, tensorc.Generator(folder, threads=threads), prompt)
        theirs = partial(_transcribe_in_onnxruntime, encoder, decoder, settings, prompt)
        (tokens,), (expected,) = ours(features), theirs(features)
        if not np.array_equal(tokens, expected):
            raise MismatchError("whisper-tiny: the text differs from ONNX Runtime's")
        fast, slow = median_seconds(
            {"tensorc": ours, "onnxruntime": theirs}, features, turns=1, turn_seconds=2
        ).values()
        print(
            f"whisper-tiny, {len(tokens)} tokens, threads {threads}: {milliseconds(fast)} ms, "
            f"ONNX Runtime {milliseconds(slow)} ms, {slow / fast:.2f}x"
        )
