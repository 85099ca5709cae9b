"""Generates tokens with a language model, from the folder that its exporter wrote."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tensorc.compiler import CompileOptions
from tensorc.errors import Error, InputError
from tensorc.sampling import Sampler
from tensorc.session import InferenceSession

if TYPE_CHECKING:
    from typing_extensions import Unpack

_DECODERS = ("model.onnx", "decoder_model_merged.onnx", "decoder_with_past_model.onnx")
_CONTEXT_KEYS = ("context_length", "max_target_positions", "max_position_embeddings", "n_positions")
_PROMPT_CHUNK = 128
"""The tokens of a prompt that go in one run. That bounds its scratch memory, and no token attends
to the keys of a later run."""


def read_json(path: Path) -> dict[str, Any]:
    """The object in a file, which is empty if there is no such file."""
    try:
        fields = json.loads(path.read_bytes())
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise Error(f"{path}: {error}") from None
    if not isinstance(fields, dict):
        raise Error(f"{path}: it must hold a JSON object")
    return fields


@dataclass(frozen=True)
class _Folder:
    decoder: Path
    encoder: Path | None
    settings: dict[str, Any]

    @staticmethod
    def read(folder: Path) -> _Folder:
        if not folder.is_dir():
            raise Error(f"{folder}: this is not a folder")
        settings: dict[str, Any] = {}
        for fields in (
            read_json(folder / "config.json"),
            read_json(folder / "generation_config.json"),
            read_json(folder / "genai_config.json").get("model", {}),
        ):
            settings |= {key: value for key, value in fields.items() if value is not None}
        if not settings:
            raise Error(f"{folder}: it has neither genai_config.json nor config.json")
        names = [name] if (name := settings.get("decoder", {}).get("filename")) else _DECODERS
        paths = [place / name for name in names for place in (folder, folder / "onnx")]
        decoder = next(filter(Path.exists, paths), None)
        if decoder is None:
            raise Error(f"{folder}: it has no {' or '.join(names)}")
        if not settings.get("is_encoder_decoder"):
            return _Folder(decoder, None, settings)
        for name in ("encoder_model.onnx", "decoder_model_merged.onnx"):
            if not decoder.with_name(name).exists():
                raise Error(f"{decoder.parent}: it has no {name}")
        return _Folder(decoder, decoder.with_name("encoder_model.onnx"), settings)


class Generator:
    """A language model that continues one sequence of token ids at a time.

    `folder` is as onnxruntime-genai's builder or optimum wrote it. Its models are compiled with
    `options`, and cached.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        *,
        threads: int | None = None,
        **options: Unpack[CompileOptions],
    ) -> None:
        found = _Folder.read(Path(folder))
        self._settings = settings = found.settings
        self.end_tokens = frozenset(np.ravel(settings.get("eos_token_id", [])).tolist())
        self.context_length: int | None = next(filter(None, map(settings.get, _CONTEXT_KEYS)), None)
        self.start_token: int | None = settings.get("decoder_start_token_id")
        self.encoder: InferenceSession | None = None
        if found.encoder:
            self.encoder = InferenceSession(found.encoder, threads=threads, **options)
        options |= {"stateful": True, "last_logits": True}
        self.session = InferenceSession(found.decoder, threads=threads, **options)
        # A merged decoder may have been traced for single tokens after its first step.
        self._chunk = None if "merged" in found.decoder.name else _PROMPT_CHUNK
        self._tokens, *self._others = self.session.get_inputs()
        self._turn = object()

    def generate(
        self,
        prompt: Sequence[int],
        *,
        source: Mapping[str, ArrayLike] | None = None,
        max_tokens: int | None = None,
        temperature: float = 0,
        top_k: int | None = None,
        top_p: float = 1,
        seed: int = 0,
    ) -> Iterator[int]:
        """Streams the ids that follow `prompt`, up to an end token, which is left out.

        It also stops after `max_tokens`, and when the model's context is full. A `temperature` of 0
        takes the likeliest token. `source` has the inputs of the encoder, if the model has one.
        """
        sampler = Sampler(temperature, top_k, top_p, seed)
        ids = np.asarray(prompt)
        if ids.ndim != 1 or ids.size == 0 or ids.dtype.kind not in "iu":
            raise InputError("the prompt must be a sequence of one or more token ids")
        if max_tokens is not None and max_tokens < 0:
            raise ValueError(f"max_tokens is {max_tokens}, but must not be negative")
        room = np.inf if self.context_length is None else self.context_length - len(ids)
        if room < 0:
            raise InputError(
                f"the prompt has {len(ids)} tokens, but the context holds {self.context_length}"
            )
        limit = room if max_tokens is None else min(room, max_tokens)
        self._turn = object()
        return self._stream(ids, self._encode(source), sampler, limit, self._turn)

    def _encode(self, source: Mapping[str, ArrayLike] | None) -> dict[str, ArrayLike]:
        """The decoder's inputs other than its tokens."""
        if self.encoder is None:
            if source is not None:
                raise InputError("the model has no encoder, so it takes no source")
            return {}
        if source is None:
            names = " and ".join(f"'{port.name}'" for port in self.encoder.get_inputs())
            raise InputError(f"the model has an encoder, so it needs a source with {names}")
        known = {f"encoder_{name}": value for name, value in source.items()}
        known["encoder_hidden_states"] = self.encoder.run(None, source)[0]
        return {port.name: known[port.name] for port in self._others if port.name in known}

    def _step(self, ids: NDArray[Any], others: dict[str, ArrayLike]) -> NDArray[Any]:
        feed = {self._tokens.name: self._tokens.convert(ids[None]), **others}
        return np.ravel(self.session.run(["logits"], feed)[0])

    def _stream(
        self,
        ids: NDArray[Any],
        others: dict[str, ArrayLike],
        sampler: Sampler,
        limit: float,
        turn: object,
    ) -> Iterator[int]:
        never = np.array(self._settings.get("suppress_tokens", []), np.int64)
        banned = np.append(
            never, np.array(self._settings.get("begin_suppress_tokens", []), np.int64)
        )
        count = 0
        while count < limit:
            if turn is not self._turn:
                raise Error("a later call of generate() has taken the model over")
            if count == 0:
                self.session.reset_state()
            chunk = self._chunk or len(ids)
            for start in range(0, len(ids), chunk):
                logits = self._step(ids[start : start + chunk], others)
            logits[banned] = -np.inf
            token = sampler.pick(logits)
            if token in self.end_tokens:
                return
            yield token
            ids, banned, count = np.array([token]), never, count + 1
