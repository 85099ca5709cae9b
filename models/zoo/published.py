"""Inputs for the published ONNX files, and the conversions that the zoo applies to them."""

import itertools

import numpy as np
import onnx
from PIL import Image, ImageDraw

from models.runners import Tensors


def bert_inputs(rng: np.random.Generator) -> list[Tensors]:
    def case(batch: int, seq: int) -> Tensors:
        lengths = rng.integers(1, seq + 1, (batch, 1))
        lengths[0] = seq
        return {
            "input_ids": rng.integers(1000, 30000, (batch, seq)),
            "attention_mask": (np.arange(seq) < lengths).astype(np.int64),
            "token_type_ids": rng.integers(0, 2, (batch, seq)),
        }

    return [case(*shape) for shape in [(2, 16), (1, 128), (8, 37), (1, 1), (1, 512)]]


def piper_inputs(rng: np.random.Generator) -> list[Tensors]:
    """Both noise scales are zero, which makes the voice deterministic."""

    def case(phonemes: int) -> Tensors:
        ids = rng.integers(14, 39, (1, phonemes))  # The letters a to z.
        ids[:, 1::2] = 0  # Piper puts padding after each phoneme.
        return {
            "input": ids,
            "input_lengths": np.array([phonemes], np.int64),
            "scales": np.array([0, 1, 0], np.float32),
        }

    return [case(phonemes) for phonemes in (21, 3, 64)]


def kokoro_inputs(rng: np.random.Generator) -> list[Tensors]:
    """The style vector is random, with about the spread of a real voice's."""

    def case(phonemes: int, speed: float) -> Tensors:
        ids = rng.integers(50, 68, (1, phonemes))
        return {
            "input_ids": np.pad(ids, [(0, 0), (1, 1)]),
            "style": rng.normal(0, 0.1, (1, 256)).astype(np.float32),
            "speed": np.array([speed], np.float32),
        }

    return [case(8, 1.0), case(19, 1.3)]


def captcha_inputs(rng: np.random.Generator) -> list[Tensors]:
    """Black digits on white, as ddddocr scales them."""

    def case(digits: int) -> Tensors:
        image = Image.new("L", (32 * digits + 7, 64), 255)
        text = "".join(map(str, rng.integers(2, 10, digits)))
        ImageDraw.Draw(image).text((6, 4), text, fill=0, font_size=48)
        return {"input1": np.asarray(image, np.float32)[None, None] / 127.5 - 1}

    return [case(digits) for digits in (4, 2, 7)]


def table_inputs(rng: np.random.Generator) -> list[Tensors]:
    """Ruled tables of numbers. The decoder's loop runs once for each tag of their structure."""

    def case(height: int, width: int, rows: int, columns: int) -> Tensors:
        image = Image.new("RGB", (width, height), "white")
        draw = ImageDraw.Draw(image)
        for row, column in np.ndindex(rows, columns):
            left, top = 10 + 90 * column, 10 + 40 * row
            draw.rectangle((left, top, left + 90, top + 40), outline="black")
            draw.text((left + 12, top + 10), str(rng.integers(9999)), fill="black", font_size=18)
        pixels = np.asarray(image, np.float32).transpose(2, 0, 1)[None]
        return {"x": (pixels / 255 - 0.45) / 0.225}

    return [case(488, 488, 6, 5), case(160, 320, 2, 3)]


def merged_whisper_inputs(rng: np.random.Generator) -> list[Tensors]:
    """First steps, whose caches are placeholders as optimum makes them, and later steps."""

    def case(batch: int, tokens: int, past: int) -> Tensors:
        inputs: Tensors = {
            "input_ids": rng.integers(0, 50000, (batch, tokens)),
            "encoder_hidden_states": rng.standard_normal((batch, 1500, 384), np.float32),
        }
        lengths = {"decoder": past, "encoder": 1500 if past else 0}
        for layer, side, kind in itertools.product(range(4), lengths, ["key", "value"]):
            cache = rng.standard_normal((batch, 6, lengths[side], 64), np.float32)
            inputs[f"past_key_values.{layer}.{side}.{kind}"] = cache
        return inputs | {"use_cache_branch": np.array([past > 0])}

    return [case(1, 4, 0), case(1, 1, 4), case(2, 3, 0), case(2, 1, 17)]


def to_float16(model: onnx.ModelProto) -> onnx.ModelProto:
    from onnxruntime.transformers.onnx_model import OnnxModel

    converter = OnnxModel(model)
    converter.convert_float_to_float16(use_symbolic_shape_infer=False, keep_io_types=True)
    converter.topological_sort()
    return converter.model


def to_four_bits(model: onnx.ModelProto) -> onnx.ModelProto:
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    quantizer = MatMulNBitsQuantizer(model, block_size=32, is_symmetric=True)
    quantizer.process()
    quantizer.model.topological_sort()
    return quantizer.model.model
