"""The contestants."""

from pathlib import Path

import tensorc
from models.bench.iree_peer import UnsupportedError, load_iree
from models.decoding import Decoder, select_cache
from models.runners import (
    LOADERS,
    Array,
    Runner,
    Tensors,
    load_tensorc,
    save_as_ir,
)

OURS = "tensorc"
PEERS = ("onnxruntime", "openvino")
OPTIONAL_PEERS = {
    "iree": "IREE, where it compiles the model",
}
VARIANTS = {
    "pinned": "tensorc, with every dimension pinned",
    "from-ir": "tensorc, from OpenVINO's conversion of the model",
    "in-place": "tensorc, with each past and present of a KV cache in one buffer",
}


class Engines:
    """Loads models into any engine, and compiles each library once, into `scratch`."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._libraries: dict[object, Path] = {}

    def load(self, engine: str, model: Path, inputs: Tensors, threads: int) -> Runner:
        if engine in PEERS:
            try:
                run = LOADERS[engine](model, threads)
                run(inputs)
            except RuntimeError as error:
                raise UnsupportedError(str(error).strip().splitlines()[-1]) from None
            return run
        if engine == "iree":
            return load_iree(model, threads)
        shapes = {name: array.shape for name, array in inputs.items() if engine == "pinned"}
        key = (engine, model, *shapes.values())
        if key not in self._libraries:
            library = self._scratch / f"lib{len(self._libraries)}.so"
            if engine == "from-ir":
                model = save_as_ir(model, library.with_suffix(".xml"))
            tensorc.compile(model, library, shapes=shapes)
            self._libraries[key] = library
        if engine == "in-place" and (cache := select_cache(inputs)):
            return _repeat_step(self._libraries[key], cache, threads)
        return load_tensorc(self._libraries[key], threads)


def _repeat_step(library: Path, cache: Tensors, threads: int) -> Runner:
    length = next(iter(cache.values())).shape[2]
    decoder = Decoder(tensorc.InferenceSession(library, threads=threads), cache, 2 * length)

    def run(inputs: Tensors) -> list[Array]:
        decoder.length = length
        return decoder.step(inputs["input_ids"][0].tolist())

    return run
