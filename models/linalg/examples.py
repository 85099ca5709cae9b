"""Exports the two worked examples. Usage: python -m models.linalg.examples FOLDER"""

import sys
from pathlib import Path

import torch
from torch import Tensor

import tensorc.torch


class KalmanUpdate(torch.nn.Module):
    """Corrects each track's state (x, y, vx, vy) and its covariance with a measured position."""

    def __init__(self, noise: float) -> None:
        super().__init__()
        self.observe = torch.nn.Buffer(torch.eye(2, 4))
        self.noise = torch.nn.Buffer(noise**2 * torch.eye(2))

    def forward(self, state: Tensor, covariance: Tensor, measured: Tensor) -> tuple[Tensor, Tensor]:
        projected = self.observe @ covariance
        factor = torch.linalg.cholesky(projected @ self.observe.T + self.noise)
        gain = torch.cholesky_solve(projected, factor).transpose(1, 2)
        innovation = measured - state @ self.observe.T
        return state + (gain @ innovation[..., None])[..., 0], covariance - gain @ projected


class RigidAlignment(torch.nn.Module):
    """The rotation and translation that take `source` closest to `target`, by Kabsch's method."""

    def forward(self, source: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        source_centre, target_centre = source.mean(0), target.mean(0)
        u, _, vh = torch.linalg.svd((target - target_centre).T @ (source - source_centre))
        # Flipping the weakest direction turns a reflection into the nearest rotation.
        handedness = torch.linalg.det(u @ vh).sign()
        rotation = (u * torch.cat([torch.ones(2), handedness[None]])) @ vh
        return rotation, target_centre - rotation @ source_centre


def export(folder: Path) -> None:
    tracks = {0: torch.export.Dim("tracks")}
    tensorc.torch.export(
        KalmanUpdate(noise=0.5).eval(),
        (torch.zeros(5, 4), torch.eye(4).repeat(5, 1, 1), torch.zeros(5, 2)),
        folder / "kalman.onnx",
        output_names=["new_state", "new_covariance"],
        dynamic_shapes=(tracks, tracks, tracks),
        verbose=False,
    )
    points = {0: torch.export.Dim("points")}
    tensorc.torch.export(
        RigidAlignment().eval(),
        (torch.rand(10, 3), torch.rand(10, 3)),
        folder / "align.onnx",
        output_names=["rotation", "translation"],
        dynamic_shapes=(points, points),
        verbose=False,
    )


if __name__ == "__main__":
    export(Path(sys.argv[1]))
