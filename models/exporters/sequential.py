"""Dense and recurrent networks with seeded weights."""

import torch
from torch import Tensor, nn

from models.exporters.export import BATCH, BATCH_SEQ, Model
from models.exporters.seeded import VOCAB, randomise, tokens


def mlp() -> Model:
    module = nn.Sequential(
        nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 10)
    )
    cases = [(torch.randn(batch, 64),) for batch in (4, 1, 257)]
    return Model(randomise(module), {"x": BATCH}, {"logits": BATCH}, cases)


class Tagger(nn.Module):
    def __init__(self, vocab: int, rnn: nn.RNNBase, tags: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocab, rnn.input_size)
        self.rnn = rnn
        self.head = nn.Linear(rnn.hidden_size * (1 + rnn.bidirectional), tags)

    def forward(self, ids: Tensor) -> Tensor:
        return self.head(self.rnn(self.embedding(ids))[0])


def _tagger(vocab: int, rnn: nn.RNNBase, shapes: list[tuple[int, int]]) -> Model:
    cases = [(tokens(*shape, vocab),) for shape in shapes]
    return Model(randomise(Tagger(vocab, rnn, 17)), {"ids": BATCH_SEQ}, {"tags": BATCH_SEQ}, cases)


def lstm() -> Model:
    rnn = nn.LSTM(128, 256, num_layers=2, batch_first=True)
    return _tagger(10000, rnn, [(2, 12), (1, 64), (8, 31)])


def bigru() -> Model:
    rnn = nn.GRU(16, 24, num_layers=2, batch_first=True, bidirectional=True)
    return _tagger(VOCAB, rnn, [(2, 7), (3, 19), (1, 1)])
