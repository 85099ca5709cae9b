"""Writes a program a statement at a time, and keeps those that PyTorch can run at every size."""

import textwrap
from random import Random
from typing import Any

import torch
from torch import Tensor, nn

from models.exporters.export import BATCH_SEQ, Model
from models.programs import idioms

_INPUTS = {"x": BATCH_SEQ, "y": {0: "batch", 1: "other"}}
_SIZES = ((3, 11, 7), (1, 1, 1), (2, 1, 3), (1, 2, 2), (2, 3, 1), (4, 4, 4), (2, 17, 6))
"""Of batch, seq and other. Exporters trace the first, and take sizes that are equal for one."""
_MOST_AXES = 4


class Program(nn.Module):
    def __init__(self, source: str) -> None:
        super().__init__()
        self.source = source
        scope = dict(vars(idioms))
        exec(source, scope)
        self.function = scope["program"]

    def forward(self, x: Tensor, y: Tensor) -> tuple[Tensor, ...]:
        return self.function(x, y)


class _Writer:
    def __init__(self, seed: int) -> None:
        self.random = Random(seed)
        self.cases = self._draw_cases(torch.Generator().manual_seed(seed))
        self.runs = [dict(zip(_INPUTS, case, strict=True)) for case in self.cases]
        """The values of the program so far, for each case."""
        self.statements: list[str] = []
        self.used: set[str] = set()

    def _draw_cases(self, generator: torch.Generator) -> list[tuple[Tensor, ...]]:
        """Whole numbers, whose sums are exact. Some programs may count on two steps or more."""
        channels, least = self.random.choice((2, 4, 6)), self.random.choice((1, 1, 1, 2))
        return [
            tuple(
                torch.randint(-9, 10, (batch, max(n, least), channels), generator=generator).float()
                for n in lengths
            )
            for batch, *lengths in _SIZES
        ]

    def _draw_fields(self, x: str, y: str) -> dict[str, Any]:
        choice, rank = self.random.choice, self.runs[0][x].dim()
        d = choice([*range(rank), *[min(1, rank - 1)] * 2])
        fields = {
            "x": x,
            "y": y,
            "d": d,
            "e": choice(range(rank)),
            "at": ":, " * d,
            "after": "None, " * (rank - 1 - d),
            "n": f"{x}.shape[{d}]",
            "k": choice((1, 2, 3)),
            "i": choice((0, -1, -1, 1, -2)),
            "step": choice(idioms.STEPS),
        }
        fields["m"] = choice(idioms.SIZES).format(**fields)
        return fields | {"window": choice(idioms.WINDOWS).format(**fields)}

    def try_statement(self) -> None:
        choice, names = self.random.choice, list(self.runs[0])
        x = names[-1] if self.statements and self.random.random() < 0.6 else choice(names)
        name, y = f"t{len(self.statements)}", choice(names)
        if self.random.random() < 0.15:
            template = f"{name} = {{x}}.clone()\n{name}{choice(idioms.ASSIGNMENTS)}"
        else:
            template = f"{name} = {choice(idioms.EXPRESSIONS)}"
        statement = template.format(**self._draw_fields(x, y))
        runs = [dict(run) for run in self.runs]
        try:
            for run in runs:
                exec(statement, dict(vars(idioms)), run)
        except (IndexError, RuntimeError, ZeroDivisionError):
            return
        if _is_exportable([run[name] for run in runs]):
            self.runs = runs
            self.statements.append(statement)
            self.used |= {x, y} if "{y}" in template else {x}

    def choose_outputs(self) -> list[str]:
        made = [name for name in self.runs[0] if name not in _INPUTS]
        return [name for name in made if name not in self.used or self.random.random() < 0.25]


def _is_exportable(results: list[Tensor]) -> bool:
    """A value must have one rank in all runs, and elements in the run that is traced."""
    traced = results[0]
    return (
        0 < traced.dim() <= _MOST_AXES
        and traced.numel() > 0
        and all(result.dim() == traced.dim() and result.isfinite().all() for result in results)
    )


def write_program(seed: int) -> Model:
    writer = _Writer(seed)
    length = writer.random.randint(3, 5)
    while len(writer.statements) < length:
        writer.try_statement()
    outputs = writer.choose_outputs()
    body = "\n".join([*writer.statements, f"return ({', '.join(outputs)},)"])
    source = f"def program(x, y):\n{textwrap.indent(body, '    ')}\n"
    return Model(Program(source).eval(), _INPUTS, {name: {} for name in outputs}, writer.cases)
