"""The contestants."""

from pathlib import Path

import tensorc
from models.runners import LOADERS, Runner, Tensors, load_tensorc, save_as_ir

OURS = "tensorc"
PEERS = ("onnxruntime", "openvino")
VARIANTS = {
    "pinned": "tensorc, with every dimension pinned",
    "from-ir": "tensorc, from OpenVINO's conversion of the model",
}


class Engines:
    """Loads models into any engine, and compiles each library once, into `scratch`."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._libraries: dict[object, Path] = {}

    def load(self, engine: str, model: Path, inputs: Tensors, threads: int) -> Runner:
        if engine in PEERS:
            return LOADERS[engine](model, threads)
        shapes = {name: array.shape for name, array in inputs.items() if engine == "pinned"}
        key = (engine, model, *shapes.values())
        if key not in self._libraries:
            library = self._scratch / f"lib{len(self._libraries)}.so"
            if engine == "from-ir":
                model = save_as_ir(model, library.with_suffix(".xml"))
            tensorc.compile(model, library, shapes=shapes)
            self._libraries[key] = library
        return load_tensorc(self._libraries[key], threads)
