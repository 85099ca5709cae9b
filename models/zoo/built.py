"""Zoo models that ONNX Runtime's model builder writes."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from models.layout import DataSet, write_data_sets
from models.runners import Tensors, onnxruntime_session


@dataclass(frozen=True)
class Built:
    """A decoder, run on a prompt and then token by token. ONNX Runtime gives the outputs."""

    architecture: str
    """A `model_type` of transformers."""
    precision: str
    options: tuple[str, ...] = ()

    def write(self, case: Path) -> None:
        from models.exporters.genai import build_for_cpu

        with tempfile.TemporaryDirectory() as scratch:
            built = build_for_cpu(self.architecture, self.precision, self.options, Path(scratch))
            onnx.save(onnx.load(built), case / "model.onnx")
        write_data_sets(case, _decode(onnxruntime_session(case / "model.onnx")))


def _create_state(port: Any) -> Any:
    """A cache starts empty, unless it slides. Then it has the size of the window."""
    sizes = {"batch_size": 1, "kv_cache_dim": 16, "past_sequence_length": 0}
    return np.zeros(
        [sizes.get(size, 8) if isinstance(size, str) else size for size in port.shape], "f"
    )


def _decode(session: Any) -> Iterator[DataSet]:
    rng = np.random.default_rng(0)
    names = [port.name for port in session.get_outputs()]
    state = {port.name: _create_state(port) for port in session.get_inputs() if "past" in port.name}
    total = 0
    for count in (11, 1, 7, 1):
        total += count
        tokens: Tensors = {
            "input_ids": rng.integers(3, 128, (1, count)),
            "inputs_embeds": rng.standard_normal((1, count, 64), np.float32),
            "attention_mask": np.ones((1, total), np.int64),
            "position_ids": np.arange(total - count, total) + np.arange(3)[:, None, None],
        }
        inputs = {port.name: (tokens | state)[port.name] for port in session.get_inputs()}
        outputs = session.run(None, inputs)
        yield DataSet(inputs, dict(zip(names, outputs, strict=True)))
        state = dict(zip(state, outputs[1:], strict=True))
