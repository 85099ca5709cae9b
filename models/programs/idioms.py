"""The expressions that programs are made of, and the functions that those call.

| Field | Stands for |
|---|---|
| `x`, `y` | earlier values |
| `d`, `e` | axes of `x` |
| `at` | the colons that lead up to axis `d`, and `after`, a `None` for each axis behind it |
| `n` | the size of axis `d` |
| `m` | one of `SIZES`, `window` one of `WINDOWS`, and `step` one of `STEPS` |
| `k`, `i` | a small positive number, and a small index |
"""

import torch
from torch import Tensor

SIZES = (
    "{n} - 1",
    "{n} - {k}",
    "{n} // 2",
    "({n} + 1) // 2",
    "{n} - {n} % 2",
    "{x}[{at}:{k}].shape[{d}]",
    "{y}.shape[0]",
    "{y}.shape[-2]",
)
STEPS = ("0:1", ":1", "-1:", "-1:", "1:2", "-2:-1")
WINDOWS = (
    *("{k}:", ":{k}", "-{k}:", ":-{k}", "1:-1", "::2", "1::2", "-{k}::2", "{step}"),
    *(":{m}", ":{m}", "{m}:", "-({m}):", "{m}:{m} + {k}"),
)

_SLICES = (
    *["{x}[{at}{window}]"] * 5,
    *["{x}[{at}{step}].squeeze({d})"] * 2,
    "{x}[{at}{step}]",
    "{x}[{at}{i}]",
    "{x}[{at}{m}]",
    "{x}.narrow({d}, 0, {m})",
    "{x}.flip({d})",
    "{x}.roll({i}, {d})",
    "{x}.chunk(2, {d})[{i}]",
    "{x}.split({k}, {d})[{i}]",
    "{x}.split([{m}, {n} - ({m})], {d})[{i}]",
    "{x}.unbind(-1)[{i}]",
)
_SHAPES = (
    "{x}.unsqueeze({d})",
    "{x}.transpose({d}, {e})",
    "{x}.flatten({d})",
    "{x}.reshape(-1, {x}.shape[-1])",
    "{x}.reshape({x}.shape[0], -1)",
    "{x}.reshape({y}.shape)",
    "{x}[{at}:{n} // 2 * 2].unflatten({d}, ({n} // 2, 2))",
    "{x}[{at}{step}].expand_as({x})",
    "{x}[None].expand({y}.shape[0], *{x}.shape)",
    "{x}.repeat_interleave(2, {d})",
    "{x}.tile(2)",
    "torch.stack([{x}, {y}], {d})",
    "torch.cat([{x}, {y}], {d})",
    "torch.cat([{x}[{at}{step}], {x}[{at}{window}]], {d})",
    "torch.cat([torch.zeros_like({x}[{at}:1]), {x}], {d})",
    "pad({x}, {d}, {k}, {i})",
    "pad({x}, {d}, 0, -{n} % ({k} + 1))",
)
_SUMS = (
    *["{x} + {y}"] * 3,
    "{x} - {x}[{at}{step}]",
    "{x}[{at}1:] - {x}[{at}:-1]",
    "{x}[{at}{step}].squeeze({d}) + {x}.mean({d})",
    "{x} + {y}[{at}:{n}]",
    "{x} - {x}.mean({d}, keepdim=True)",
    "{x}.sum({d}) / {n}",
    "{x}.cumsum({d})",
)
_MASKS = (
    "{x} + torch.arange({m}, {m} + {n})[:, {after}]",
    "{x}.masked_fill(torch.arange({n})[:, {after}] >= {m}, -7)",
    "{x} * torch.ones({x}.shape[-2:]).tril({i})",
    "torch.where({x} > THRESHOLD, {x}, {y})",
    "{x}[{at}torch.arange(0, {n}, 2)]",
    "{x}[torch.arange({x}.shape[0]), {i}]",
    "{x}[{x}.sum(-1) > THRESHOLD]",
)
_BRANCHES = ("keep_last({x}, {d}, {k})", "negate_if_longer({x}, {d}, {k})")
EXPRESSIONS = (*_SLICES, *_SHAPES, *_SUMS, *_MASKS, *_BRANCHES)

ASSIGNMENTS = (
    "[{at}{window}] = 5",
    "[{at}{window}] += {x}[{at}{step}]",
    "[{at}1:] = {x}[{at}:-1]",
    "[{at}{i}] = {x}[{at}0] * 2",
    "[{at}{m}] = 5",
    "[{at}:{y}.shape[{d}]] = {y}",
    "[{x} > THRESHOLD] = 5",
)
"""What may be done to a clone of `x`."""

THRESHOLD = 0.318
"""Far from any mean of a few whole numbers, so that rounding decides no comparison."""


def pad(x: Tensor, axis: int, before: int, after: int) -> Tensor:
    return torch.nn.functional.pad(x, (*(0, 0) * (x.dim() - 1 - axis), before, after))


@torch.jit.script_if_tracing
def keep_last(x: Tensor, axis: int, limit: int) -> Tensor:
    """TorchScript writes an If. Dynamo keeps the branch that it traces."""
    if x.size(axis) > limit:
        x = x.narrow(axis, x.size(axis) - limit, limit)
    return x


@torch.jit.script_if_tracing
def _negate_if_longer(x: Tensor, axis: int, limit: int) -> Tensor:
    return -x if x.size(axis) > limit else x


def negate_if_longer(x: Tensor, axis: int, limit: int) -> Tensor:
    """Both exporters write an If."""
    if torch.compiler.is_exporting():
        return torch.cond(x.size(axis) > limit, lambda x: -x, lambda x: x.clone(), (x,))
    return _negate_if_longer(x, axis, limit)
