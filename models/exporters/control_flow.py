"""Small modules whose loops and branches survive export."""

import torch
from torch import Tensor, nn
from torch._higher_order_ops.scan import scan
from torch.jit._script import script

from models.exporters.export import BATCH, BATCH_SEQ, Model
from models.exporters.seeded import randomise


class RowLoop(nn.Module):
    """Iterations are independent: each writes one row of a preallocated result."""

    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(16, 8)

    def forward(self, x: Tensor) -> Tensor:
        y = torch.zeros(x.size(0), 8)
        for i in range(x.size(0)):
            y[i] = torch.softmax(self.linear(x[i]), 0)
        return y


class RowLoopStacked(RowLoop):
    """The same computation, collecting the rows in a list."""

    def forward(self, x: Tensor) -> Tensor:
        return torch.stack([torch.softmax(self.linear(x[i]), 0) for i in range(x.size(0))])


def _row_model(module: nn.Module) -> Model:
    cases = [(torch.randn(rows, 16),) for rows in (5, 1, 33)]
    return Model(script(randomise(module)), {"x": {0: "rows"}}, {"y": {0: "rows"}}, cases)


def loop_rows() -> Model:
    return _row_model(RowLoop())


def loop_rows_stacked() -> Model:
    return _row_model(RowLoopStacked())


class Recurrence(nn.Module):
    """An Elman cell: each step reads the state that the previous one wrote."""

    def __init__(self) -> None:
        super().__init__()
        self.input = nn.Linear(8, 16)
        self.hidden = nn.Linear(16, 16)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        h = torch.zeros(x.size(0), 16)
        states = []
        for t in range(x.size(1)):
            h = torch.tanh(self.input(x[:, t]) + self.hidden(h))
            states.append(h)
        return torch.stack(states, 1), h


class ScanRecurrence(Recurrence):
    """The same cell in the form that torch.export keeps as a loop."""

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        def step(h: Tensor, x_t: Tensor) -> tuple[Tensor, Tensor]:
            h = torch.tanh(self.input(x_t) + self.hidden(h))
            return h, h.clone()

        h, states = scan(step, torch.zeros(x.size(0), 16), x.transpose(0, 1))
        return states.transpose(0, 1), h


def _recurrent_model(module: nn.Module) -> Model:
    cases = [(torch.randn(*shape, 8),) for shape in [(2, 5), (3, 17), (1, 1)]]
    return Model(module, {"x": BATCH_SEQ}, {"states": BATCH_SEQ, "last": BATCH}, cases)


def loop_recurrence() -> Model:
    return _recurrent_model(script(randomise(Recurrence())))


def scan_recurrence() -> Model:
    return _recurrent_model(randomise(ScanRecurrence()))


class Branches(nn.Module):
    """Branches once on a value, and once on a shape by squeezing a dynamic dimension."""

    def __init__(self) -> None:
        super().__init__()
        self.positive = nn.Linear(8, 4)
        self.negative = nn.Linear(8, 4)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        y = self.positive(x) if bool(x.sum() > 0) else self.negative(x)
        return y, y.squeeze(0).sum(-1).reshape(-1)


def branches() -> Model:
    cases = [(torch.randn(batch, 8) + shift,) for batch, shift in [(3, 1), (1, -1), (5, -1)]]
    module = script(randomise(Branches()))
    return Model(module, {"x": BATCH}, {"y": BATCH, "sums": BATCH}, cases)
