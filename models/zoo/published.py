"""Inputs for the published ONNX files, and the conversions that the zoo applies to them."""

import numpy as np
import onnx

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
