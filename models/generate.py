"""Continues a text with distilgpt2, quantised to 4 bits by ONNX Runtime's tools.

./dev zoo distilgpt2_q4
.venv/bin/python -m models.generate "A compiler translates a program into"
"""

import argparse

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import tensorc
from models.zoo.decoding import decoder_inputs, random_cache
from models.zoo.manifest import ENTRIES


def main() -> None:
    parser = argparse.ArgumentParser(description="Continues a text with a 4-bit distilgpt2.")
    parser.add_argument("prompt")
    parser.add_argument("--tokens", type=int, default=32, help="how many to add (default: 32)")
    arguments = parser.parse_args()

    tokenizer = Tokenizer.from_file(hf_hub_download("distilbert/distilgpt2", "tokenizer.json"))
    case = ENTRIES["distilgpt2_q4"].fetch()
    session = tensorc.InferenceSession(case / "model.onnx")
    text: list[int] = tokenizer.encode(arguments.prompt).ids
    if not text:
        parser.error("the prompt is empty")
    new, cache = list(text), random_cache(case, length=0)
    for _ in range(arguments.tokens):
        logits, *present = session.run(None, decoder_inputs(new, cache))
        new, cache = [int(logits[0, -1].argmax())], dict(zip(cache, present, strict=True))
        text += new
    print(tokenizer.decode(text))


if __name__ == "__main__":
    main()
