"""What `./dev zoo linalg` checks: each function through both exporters, and the two examples."""

import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, linalg

import tensorc
import tensorc.torch


class EveryFunction(torch.nn.Module):
    """Factors whose signs are free are multiplied back together."""

    def forward(self, a: Tensor, b: Tensor, tall: Tensor) -> dict[str, Tensor]:
        definite = a @ a.transpose(1, 2) + torch.eye(3, dtype=a.dtype)
        u, s, vh = linalg.svd(tall, full_matrices=False)
        q, r = linalg.qr(tall, mode="complete")
        w, v = linalg.eigh(a, UPLO="U")
        lu, pivots = linalg.lu_factor(a)
        upper, info = linalg.cholesky_ex(definite, upper=True)
        sign, logarithm = linalg.slogdet(a)
        fit = linalg.lstsq(tall, tall @ b + 1)
        return {
            "cross": linalg.cross(a, definite, dim=1),
            "svd": (u * s[:, None]) @ vh,
            "svdvals": linalg.svdvals(tall),
            "cholesky": linalg.cholesky(definite),
            "cholesky_ex": upper,
            "info": info,
            "cholesky_solve": torch.cholesky_solve(b, upper, upper=True),
            "qr": q @ r,
            "pivots": pivots,
            "lu_solve": linalg.lu_solve(lu, pivots, b),
            "eigh": (v * w[:, None]) @ v.transpose(1, 2),
            "inv": linalg.inv(a),
            "pinv": linalg.pinv(tall),
            "pinv_rtol": linalg.pinv(tall, rtol=0.5),
            "det": linalg.det(a),
            "slogdet": sign * logarithm,
            "solve": linalg.solve(a, b),
            "solve_vectors": linalg.solve(a, b[..., 0]),
            "solve_right": linalg.solve(a, tall, left=False),
            "solve_triangular": linalg.solve_triangular(definite, tall, upper=True, left=False),
            "lstsq": fit.solution,
            "rank": fit.rank,
        }


def check_functions(scratch: Path, *, dynamo: bool) -> None:
    def make_inputs(batch: int) -> dict[str, Tensor]:
        generator = torch.Generator().manual_seed(batch)
        shapes = {"a": (3, 3), "b": (3, 2), "tall": (5, 3)}
        return {
            name: torch.randn(batch, *shape, dtype=torch.float64, generator=generator)
            for name, shape in shapes.items()
        }

    module, example = EveryFunction().eval(), make_inputs(4)
    dynamic = (
        {"dynamic_shapes": {name: {0: torch.export.Dim.DYNAMIC} for name in example}}
        if dynamo
        else {"dynamic_axes": {name: {0: "batch"} for name in example}}
    )
    path = scratch / "functions.onnx"
    arguments = tuple(example.values())
    tensorc.torch.export(
        module, arguments, path, dynamo=dynamo, input_names=list(example), verbose=False, **dynamic
    )
    session = tensorc.InferenceSession(tensorc.compile(path, scratch / "libfunctions.so"))
    for batch in (1, 11):
        inputs = make_inputs(batch)
        outputs = session.run(None, {name: x.numpy() for name, x in inputs.items()})
        for actual, (name, expected) in zip(outputs, module(**inputs).items(), strict=True):
            np.testing.assert_allclose(
                actual, expected.numpy(), 1e-9, 1e-9, err_msg=name, strict=True
            )


def check_examples(scratch: Path) -> None:
    """Each C program compares its result with the truth, and fails if they differ."""
    subprocess.run(
        [Path(__file__).with_name("run"), scratch], check=True, stdout=subprocess.DEVNULL
    )


CHECKS: dict[str, Callable[[Path], None]] = {
    "linalg-dynamo": partial(check_functions, dynamo=True),
    "linalg-torchscript": partial(check_functions, dynamo=False),
    "linalg-examples": check_examples,
}
