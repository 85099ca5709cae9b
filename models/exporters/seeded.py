"""Seeded weights and inputs that leave no part of a model idle."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.pytorch_utils import Conv1D

VOCAB = 128


@torch.no_grad()
def randomise(module: nn.Module, calibration: Tensor | None = None) -> nn.Module:
    """Gives every layer weights that matter and activations of order one.

    Stock initialisers leave biases at zero, norms at identity and layer scales
    near zero, which would hide a compiler that drops them. BatchNorm statistics
    are measured on the calibration batch and then perturbed.
    """
    for layer in module.modules():
        for name, parameter in layer.named_parameters(recurse=False):
            _randomise_parameter(layer, name, parameter)
    module.eval()
    norms = [layer for layer in module.modules() if isinstance(layer, nn.BatchNorm2d)]
    if norms:
        for norm in norms:
            norm.momentum = 1.0
            norm.train()
        module(calibration)
        for norm in norms:
            norm.running_mean += 0.05 * norm.running_var.sqrt() * torch.randn(norm.num_features)
            norm.running_var.mul_(torch.empty(norm.num_features).uniform_(0.9, 1.2)).add_(0.01)
    return module.eval()


def _randomise_parameter(layer: nn.Module, name: str, parameter: Tensor) -> None:
    if isinstance(layer, nn.RNNBase):
        parameter.normal_(0, parameter.shape[1] ** -0.5 if parameter.ndim == 2 else 0.1)
    elif "bias" in name and parameter.ndim == 1:
        parameter.normal_(0, 0.1)
    elif parameter.ndim == 1:
        parameter.uniform_(0.5, 1.0)
    elif isinstance(layer, nn.Linear | nn.Conv1d | nn.Conv2d | nn.ConvTranspose2d):
        parameter.normal_(0, parameter[0].numel() ** -0.5)
    elif isinstance(layer, Conv1D):
        parameter.normal_(0, parameter.shape[0] ** -0.5)
    else:
        parameter.normal_(0, 0.5)


def images(batch: int, height: int, width: int) -> Tensor:
    """Noise over a coarse random pattern, so that pooling does not erase it."""
    coarse = functional.interpolate(torch.randn(batch, 3, 4, 4), (height, width), mode="bilinear")
    return coarse + 0.5 * torch.randn(batch, 3, height, width)


def tokens(batch: int, seq: int, vocab: int = VOCAB) -> Tensor:
    return torch.randint(vocab, (batch, seq))


def padding_mask(batch: int, seq: int) -> Tensor:
    """Every row but the first is right-padded."""
    lengths = torch.randint(1, max(seq, 2), (batch, 1))
    lengths[0] = seq
    return (torch.arange(seq) < lengths).long()
