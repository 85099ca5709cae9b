"""Times tree ensembles beside ONNX Runtime and two tree compilers, lleaves and TL2cgen."""

import argparse
import itertools
import pickle
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lightgbm
import lleaves
import numpy as np
import numpy.typing as npt
import onnxmltools
import onnxruntime
import skl2onnx
import tl2cgen
import treelite
import xgboost
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

import tensorc
from models.bench.table import Table, milliseconds
from models.bench.timing import median_seconds
from models.runners import Runner
from models.zoo.cache import cached
from models.zoo.judges import MismatchError

NAME = "trees"
_FEATURES = 30
_TRAINING_ROWS = 10_000
_BATCH = 10_000
_PEERS = ("ONNX Runtime", "lleaves", "TL2cgen")

Rows = npt.NDArray[np.float32]
Predictor = Callable[[Rows], Any]
"""Gives each row's probabilities, of which the last is the second class's."""


@dataclass(frozen=True)
class _Model:
    name: str
    estimator: Any
    export: Callable[[Any], Any]
    to_treelite: Callable[[Any], treelite.Model]


_INPUTS = [("x", FloatTensorType([None, _FEATURES]))]
_MODELS = [
    _Model(
        "lightgbm_500x31",
        lightgbm.LGBMClassifier(n_estimators=500, num_leaves=31, verbose=-1, n_jobs=1),
        lambda model: onnxmltools.convert_lightgbm(model, initial_types=_INPUTS, zipmap=False),
        lambda model: treelite.frontend.from_lightgbm(model.booster_),
    ),
    _Model(
        "xgboost_500x8",
        xgboost.XGBClassifier(n_estimators=500, max_depth=8, learning_rate=0.05, n_jobs=1),
        lambda model: onnxmltools.convert_xgboost(model, initial_types=_INPUTS),
        lambda model: treelite.frontend.from_xgboost(model.get_booster()),
    ),
    _Model(
        "forest_200_deep",
        RandomForestClassifier(n_estimators=200, random_state=0),
        lambda model: skl2onnx.to_onnx(
            model, np.zeros((1, _FEATURES), "f"), options={"zipmap": False}
        ),
        treelite.sklearn.import_model,
    ),
]


def _make_data() -> tuple[Rows, npt.NDArray[np.int64], Rows]:
    """Rows and labels to train on, and other rows to score. Noisy labels keep the trees growing."""
    x, y = make_classification(
        _TRAINING_ROWS + _BATCH,
        _FEATURES,
        n_informative=20,
        n_clusters_per_class=8,
        flip_y=0.1,
        random_state=0,
    )
    x = x.astype(np.float32)
    return x[:_TRAINING_ROWS], y[:_TRAINING_ROWS], x[_TRAINING_ROWS:]


def _train(model: _Model) -> Path:
    def fill(folder: Path) -> None:
        fitted = model.estimator.fit(*_make_data()[:2])
        (folder / "model.onnx").write_bytes(model.export(fitted).SerializeToString())
        (folder / "model.pickle").write_bytes(pickle.dumps(fitted))

    return cached(f"trees-{model.name}", fill)


def _load_lleaves(model: _Model, fitted: Any, threads: int) -> Predictor:
    def load(folder: Path) -> lleaves.Model:
        compiled = lleaves.Model(folder / "model.txt")
        compiled.compile(cache=folder / "model.o", use_fp64=False)
        return compiled

    def fill(folder: Path) -> None:
        fitted.booster_.save_model(folder / "model.txt")
        load(folder)

    compiled = load(cached(f"trees-{model.name}-lleaves", fill))
    return lambda x: compiled.predict(x, n_jobs=threads)


def _load_tl2cgen(model: _Model, fitted: Any, threads: int) -> Predictor:
    def fill(folder: Path) -> None:
        parameters = {"parallel_comp": 200, "quantize": 1}
        tl2cgen.export_lib(model.to_treelite(fitted), "gcc", folder / "model.so", parameters)

    folder = cached(f"trees-{model.name}-tl2cgen", fill)
    predictor = tl2cgen.Predictor(folder / "model.so", nthread=threads)
    dtype = predictor.threshold_type
    return lambda x: predictor.predict(tl2cgen.DMatrix(x.astype(dtype, copy=False), dtype=dtype))


def _ask(session: Any) -> Predictor:
    name = session.get_inputs()[0].name
    return lambda x: session.run(None, {name: x})[1]


def _load_engines(model: _Model, fitted: Any, library: Path, threads: int) -> dict[str, Predictor]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    engines = {
        "tensorc": _ask(tensorc.InferenceSession(library, threads=threads)),
        "ONNX Runtime": _ask(onnxruntime.InferenceSession(_train(model) / "model.onnx", options)),
        "TL2cgen": _load_tl2cgen(model, fitted, threads),
    }
    if isinstance(fitted, lightgbm.LGBMModel):
        engines["lleaves"] = _load_lleaves(model, fitted, threads)
    return engines


def _check(engines: dict[str, Predictor], fitted: Any, x: Rows) -> None:
    """A threshold that an exporter has rounded to f32 may send a rare row the other way."""
    expected = fitted.predict_proba(x)[:, 1]
    for name, predict in engines.items():
        if np.mean(abs(predict(x).reshape(len(x), -1)[:, -1] - expected) < 1e-4) < 0.999:
            raise MismatchError(f"{name} differs from {type(fitted).__name__}")


def _feed(predict: Predictor, x: Rows, size: int) -> Runner:
    """Each call gets the next rows, so that the CPU cannot learn one row's branches."""
    batches = itertools.cycle(np.split(x, len(x) // size))
    return lambda _: predict(next(batches))


def compare(arguments: argparse.Namespace, scratch: Path) -> None:
    speed_ups = [f"vs {peer}" for peer in _PEERS]
    headings = [NAME, "compile s", "threads", "rows", "tensorc ms", *speed_ups]
    table = Table(headings, markdown=arguments.markdown)
    x = _make_data()[2]
    for model in _MODELS:
        folder = _train(model)
        fitted = pickle.loads((folder / "model.pickle").read_bytes())
        start = time.perf_counter()
        library = tensorc.compile(folder / "model.onnx", scratch / f"lib{model.name}.so")
        compiling = f"{time.perf_counter() - start:.1f}"
        for threads in arguments.threads:
            engines = _load_engines(model, fitted, library, threads)
            _check(engines, fitted, x)
            for size in (_BATCH, 100, 1):
                seconds = median_seconds(
                    {name: _feed(predict, x, size) for name, predict in engines.items()},
                    {},
                    turns=arguments.turns,
                    turn_seconds=arguments.turn_seconds,
                )
                ours = seconds["tensorc"]
                ratios = [f"{seconds[p] / ours:.1f}" if p in seconds else "" for p in _PEERS]
                cells = [model.name, compiling, str(threads), str(size), milliseconds(ours)]
                table.add(cells + ratios)
