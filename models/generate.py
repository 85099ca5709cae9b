"""Answers a question with SmolLM2-135M-Instruct, quantised to 4 bits by ONNX Runtime's tools.

./dev zoo smollm2_q4
.venv/bin/python -m models.generate "What does a compiler do?"
"""

import argparse

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

import tensorc
from models.decoding import Decoder, random_cache
from models.zoo.manifest import ENTRIES

_END_OF_TURN = "<|im_end|>"


def main() -> None:
    parser = argparse.ArgumentParser(description="Answers a question with a 4-bit SmolLM2.")
    parser.add_argument("question")
    parser.add_argument("--tokens", type=int, default=128, help="the longest answer (default: 128)")
    arguments = parser.parse_args()

    tokenizer = Tokenizer.from_file(
        hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer.json")
    )
    prompt = f"<|im_start|>user\n{arguments.question}{_END_OF_TURN}\n<|im_start|>assistant\n"
    ids: list[int] = tokenizer.encode(prompt).ids
    case = ENTRIES["smollm2_q4"].fetch()
    session = tensorc.InferenceSession(case / "model.onnx")
    decoder = Decoder(session, random_cache(case, length=0), len(ids) + arguments.tokens)
    text = DecodeStream()
    for _ in range(arguments.tokens):
        ids = [int(decoder.step(ids)[0][0, -1].argmax())]
        if ids[0] == tokenizer.token_to_id(_END_OF_TURN):
            break
        print(text.step(tokenizer, ids[0]) or "", end="", flush=True)
    print()


if __name__ == "__main__":
    main()
