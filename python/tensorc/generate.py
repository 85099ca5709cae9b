"""Prints a language model's answer: `python -m tensorc.generate FOLDER "prompt"`."""

import argparse
import sys
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from tensorc.errors import Error
from tensorc.generator import Generator, read_json


def _refuse(message: str) -> NoReturn:
    raise Error(f"the chat template refuses the prompt: {message}")


def _apply_chat_template(folder: Path, messages: list[dict[str, str]]) -> str | None:
    """The text of a conversation as the model was trained on it; None if it has no template."""
    from jinja2 import TemplateError
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    settings = read_json(folder / "tokenizer_config.json")
    file = folder / "chat_template.jinja"
    template = file.read_text("utf-8-sig") if file.exists() else settings.get("chat_template")
    if isinstance(template, list):
        template = {entry["name"]: entry["template"] for entry in template}.get("default")
    if not template:
        return None
    tokens = {
        name: token["content"] if isinstance(token, dict) else token
        for name, token in settings.items()
        if name.endswith("_token")
    }
    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    try:
        return environment.from_string(template).render(
            messages=messages,
            add_generation_prompt=True,
            raise_exception=_refuse,
            strftime_now=datetime.now().strftime,
            **tokens,
        )
    except TemplateError as error:
        raise Error(f"{folder}: the chat template fails: {error}") from None


def _load_tokenizer(folder: Path) -> Any:
    from tokenizers import Tokenizer

    path = folder / "tokenizer.json"
    try:
        tokenizer = Tokenizer.from_file(str(path))
    except Exception as error:  # The library raises nothing more specific.
        raise Error(f"{path}: {error}") from None
    # These are settings for training, and would cut a long prompt short without a word.
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def _encode(tokenizer: Any, arguments: argparse.Namespace) -> list[int]:
    messages = [{"role": "user", "content": arguments.prompt}]
    if arguments.system is not None:
        messages.insert(0, {"role": "system", "content": arguments.system})
    chat = None if arguments.raw else _apply_chat_template(arguments.folder, messages)
    if chat is None and arguments.system is not None:
        raise Error("--system needs a chat template, and none is in use")
    # A template has written the special tokens itself.
    return list(tokenizer.encode(chat or arguments.prompt, add_special_tokens=chat is None).ids)


def _answer(arguments: argparse.Namespace) -> None:
    from tokenizers.decoders import DecodeStream

    tokenizer = _load_tokenizer(arguments.folder)
    ids, source = _encode(tokenizer, arguments), None
    generator = Generator(arguments.folder, threads=arguments.threads, quantize=arguments.quantize)
    if generator.encoder and generator.start_token is not None:
        text = {"input_ids": np.array([ids]), "attention_mask": np.ones((1, len(ids)), np.int64)}
        names = [port.name for port in generator.encoder.get_inputs()]
        if "input_ids" not in names:
            raise Error(f"the model's encoder takes '{names[0]}', not text")
        ids, source = [generator.start_token], {name: text[name] for name in names if name in text}
    stream = DecodeStream(skip_special_tokens=True)
    for token in generator.generate(
        ids,
        source=source,
        max_tokens=arguments.max_tokens,
        temperature=arguments.temperature,
        top_k=arguments.top_k,
        top_p=arguments.top_p,
        seed=arguments.seed,
    ):
        print(stream.step(tokenizer, token) or "", end="", flush=True)
    print()


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m tensorc.generate", description="Prints a language model's answer."
    )
    add = parser.add_argument
    add("folder", type=Path, help="as onnxruntime-genai's builder or optimum wrote it")
    add("prompt")
    add("--system", metavar="TEXT", help="a system message for the chat template")
    add("--raw", action="store_true", help="continue the prompt as it is, with no chat template")
    add("--max-tokens", type=int, default=512, metavar="N", help="default: 512")
    add("--temperature", type=float, default=0, metavar="T", help="default: 0, the likeliest token")
    add("--top-k", type=int, metavar="K", help="draw from the K likeliest tokens")
    add("--top-p", type=float, default=1, metavar="P", help="draw from those that make up P")
    add("--seed", type=int, default=0, metavar="N")
    add("--threads", type=int, metavar="N", help="default: the CPUs that are allowed")
    add("--quantize", choices=["int8", "int4"], help="round a float model's weights")
    try:
        _answer(parser.parse_args())
    except ModuleNotFoundError as error:
        print(f"error: {error}; install tensorc[generate]", file=sys.stderr)
        return 1
    except (Error, ValueError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
