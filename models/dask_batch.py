"""Batch inference on Dask: `python -m models.dask_batch`.

A session pickles with its compiled library, so workers need only NumPy and the tensorc package.
"""

from pathlib import Path
from typing import Any

import numpy as np
from distributed import Client, LocalCluster
from numpy.typing import NDArray

import tensorc

EXAMPLE = Path(__file__).parent / "example"


def read_digits() -> tuple[NDArray[Any], NDArray[Any]]:
    """The held-out images and their labels. A pixel is a letter, from `a` for 0 to `q` for 16."""
    labels, rows = zip(*map(str.split, (EXAMPLE / "held_out.txt").open()), strict=True)
    pixels = np.frombuffer("".join(rows).encode(), np.uint8) - ord("a")
    return pixels.reshape(-1, 1, 8, 8).astype(np.float32) / 16, np.array(labels, int)


def classify(images: NDArray[Any], session: tensorc.InferenceSession) -> Any:
    return session.run(None, {session.get_inputs()[0].name: images})[0].argmax(axis=1)


def main() -> None:
    images, labels = read_digits()
    # Dask supplies the parallelism. For a cluster of mixed machines, also pass their `cpu` levels.
    session = tensorc.InferenceSession(EXAMPLE / "digits.onnx", threads=1)
    cluster = LocalCluster(
        host="127.0.0.1",
        n_workers=2,
        threads_per_worker=2,
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )
    with cluster, Client(cluster) as client:
        shared = client.scatter(session, broadcast=True, hash=False)
        batches = client.map(classify, np.array_split(images, 8), session=shared)
        predictions = np.concatenate(client.gather(batches))
    print(f"{(predictions == labels).sum()} of {len(labels)} digits are right")


if __name__ == "__main__":
    main()
