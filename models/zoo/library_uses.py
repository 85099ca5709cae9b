"""Programs that use libraries built on ONNX Runtime, as those libraries document.

`python -m models.zoo.library_uses NAME OUTPUT.npz [--patch]` runs one, and saves its results.
"""

import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from numpy.typing import NDArray

from models.zoo.cache import cached
from models.zoo.origins import ByOptimum, OnHub

Results = dict[str, Any]

_SPEECH = "The quick brown fox jumps over the lazy dog."
_SENTENCES = [_SPEECH, "Yes.", "A compiler turns a model into a library, which a program loads."]
_VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
_MINILM = "Xenova/all-MiniLM-L6-v2"


def _download(repository: str, *files: str) -> Path:
    """The first file. The others are beside it."""
    paths = [OnHub(repository, file)(Path()) for file in files]
    return paths[0]


def _fetch_minilm() -> str:
    tokenizer = ["tokenizer.json", "tokenizer_config.json", "special_tokens_map.json"]
    return str(_download(_MINILM, "config.json", "onnx/model.onnx", *tokenizer).parent)


def _export(repository: str) -> Path:
    return ByOptimum(repository, "config.json")(Path()).parent


def use_piper() -> Results:
    from piper import PiperVoice, SynthesisConfig

    voice = PiperVoice.load(_download("rhasspy/piper-voices", _VOICE, f"{_VOICE}.json"))
    chunks = list(voice.synthesize(_SPEECH, SynthesisConfig(noise_scale=0, noise_w_scale=0)))
    return {"audio": np.concatenate([chunk.audio_float_array for chunk in chunks])}


def _fetch_speech() -> NDArray[np.float32]:
    """Piper's sentence at 16 kHz, between two silences. The run without the patch makes it."""

    def write(folder: Path) -> None:
        from scipy.signal import resample_poly

        audio = resample_poly(use_piper()["audio"], 16000, 22050)
        np.save(folder / "speech.npy", np.pad(audio, 16000).astype(np.float32))

    return np.load(cached(".speech", write) / "speech.npy")


def use_silero() -> Results:
    import torch
    from silero_vad import get_speech_timestamps, load_silero_vad

    model, audio = load_silero_vad(onnx=True), torch.from_numpy(_fetch_speech())
    spans = [(span["start"], span["end"]) for span in get_speech_timestamps(audio, model)]
    return {"spans": spans, "probabilities": model.audio_forward(audio, 16000).numpy()}


def use_fastembed() -> Results:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    TextEmbedding.add_custom_model(_MINILM, PoolingType.MEAN, True, ModelSource(hf=_MINILM), 384)
    model = TextEmbedding(_MINILM, specific_model_path=_fetch_minilm())
    return {"embeddings": list(model.embed(_SENTENCES))}


def use_rapidocr() -> Results:
    from PIL import Image, ImageDraw
    from rapidocr import RapidOCR

    page = Image.new("RGB", (640, 160), "white")
    ImageDraw.Draw(page).text((20, 20), "Invoice 2048\nTotal: 31.50", fill="black", font_size=44)
    found = RapidOCR()(np.asarray(page))
    return {"text": found.txts, "boxes": found.boxes, "scores": found.scores}


def fetch_kokoro() -> Path:
    return _download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx")


def use_kokoro() -> Results:
    """The voice is random. What the library feeds the model is a result too."""
    from kokoro_onnx import Kokoro

    style = np.random.default_rng(0).normal(0, 0.1, (510, 1, 256)).astype(np.float32)
    with tempfile.NamedTemporaryFile(suffix=".npz") as voices:
        np.savez(voices.name, random=style)
        kokoro = Kokoro(str(fetch_kokoro()), voices.name)
        with mock.patch.object(kokoro.sess, "run", wraps=kokoro.sess.run) as run:
            audio, _ = kokoro.create("Hello there.", "random", trim=False)
    return {"audio": audio, **run.call_args.args[1]}


def use_sentence_transformers() -> Results:
    from sentence_transformers import SentenceTransformer

    return {"embeddings": SentenceTransformer(_fetch_minilm(), backend="onnx").encode(_SENTENCES)}


def use_optimum_features() -> Results:
    from optimum.onnxruntime import ORTModelForFeatureExtraction
    from transformers import AutoTokenizer

    folder = _fetch_minilm()
    tokens = AutoTokenizer.from_pretrained(folder)(_SENTENCES, padding=True, return_tensors="pt")
    model = ORTModelForFeatureExtraction.from_pretrained(folder, subfolder="onnx")
    plain = model(**tokens).last_hidden_state.numpy()
    model.use_io_binding = True
    return {"plain": plain, "bound": model(**tokens).last_hidden_state.numpy()}


def use_optimum_generation() -> Results:
    from optimum.onnxruntime import ORTModelForCausalLM
    from transformers import AutoTokenizer

    folder = _export("distilbert/distilgpt2")
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = ORTModelForCausalLM.from_pretrained(folder)
    prompt = tokenizer("The capital of France is", return_tensors="pt")
    results = {}
    for name, model.use_io_binding in (("plain", False), ("bound", True)):
        results[name] = tokenizer.batch_decode(model.generate(**prompt, max_new_tokens=20))
    return results


def use_optimum_whisper() -> Results:
    from optimum.onnxruntime import ORTModelForSpeechSeq2Seq
    from transformers import AutoProcessor

    folder = _export("openai/whisper-tiny")
    processor = AutoProcessor.from_pretrained(folder)
    features = processor(_fetch_speech(), sampling_rate=16000, return_tensors="pt")
    tokens = ORTModelForSpeechSeq2Seq.from_pretrained(folder).generate(**features, language="en")
    return {"text": processor.batch_decode(tokens, skip_special_tokens=True)}


USES: dict[str, Callable[[], Results]] = {
    "piper-tts": use_piper,
    "silero-vad": use_silero,
    "fastembed": use_fastembed,
    "rapidocr": use_rapidocr,
    "kokoro-onnx": use_kokoro,
    "sentence-transformers": use_sentence_transformers,
    "optimum-features": use_optimum_features,
    "optimum-generation": use_optimum_generation,
    "optimum-whisper": use_optimum_whisper,
}


def main(name: str, output: str, *flags: str) -> None:
    if "--patch" in flags:
        import tensorc

        tensorc.patch_onnxruntime()
        warnings.simplefilter("error", tensorc.FallbackWarning)
    np.savez(output, **USES[name]())


if __name__ == "__main__":
    main(*sys.argv[1:])
