"""Checks a vocoder that takes the phases of an STFT as features, as Kokoro does.

The phase of an empty or a real frequency is decided by rounding errors, so no two correct runtimes
agree on the waveform: noise of 1e-7 on ONNX Runtime's own STFT moves its spectrum by 200%. The
model is therefore compared in two halves, before and after its STFT.
"""

import tempfile
from pathlib import Path

import onnx

from models.layout import read_data_sets
from models.runners import Runner, load_onnxruntime, load_tensorc
from models.zoo.judges import Close, SameSpectrum

# The STFT's input is the sine of a running sum that reaches 1e4 radians, where f32 steps by 1e-3.
_SAME_FRAMES = Close(atol=1e-2)


def check_around_stft(run: Runner, case: Path) -> None:
    import tensorc

    model = onnx.load(case / "model.onnx")
    stft = next(node for node in model.graph.node if node.op_type == "STFT")
    frames = onnx.helper.make_tensor_value_info(stft.output[0], onnx.TensorProto.FLOAT, None)
    with tempfile.TemporaryDirectory() as folder:
        library, head, tail = (
            Path(folder) / name for name in ("head.so", "head.onnx", "tail.onnx")
        )
        tensorc.compile(
            case / "model.onnx", library, outputs=[model.graph.output[0].name, frames.name]
        )
        model.graph.output.append(frames)
        onnx.save(model, head)
        del model.graph.output[-1]
        model.graph.node.remove(stft)
        model.graph.input.append(frames)
        onnx.save(model, tail)

        ours, their_head, their_tail = (
            load_tensorc(library),
            load_onnxruntime(head),
            load_onnxruntime(tail),
        )
        for data in read_data_sets(case):
            our_frames = ours(data.inputs)[1]
            _SAME_FRAMES(our_frames, their_head(data.inputs)[-1])
            SameSpectrum()(
                run(data.inputs)[0], their_tail(data.inputs | {frames.name: our_frames})[0]
            )
