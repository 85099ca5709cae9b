"""Trains the example model, and writes digits.onnx and held_out.txt beside this file.

The data is "Optical Recognition of Handwritten Digits" by E. Alpaydin and C. Kaynak (UCI Machine
Learning Repository, CC BY 4.0), as scikit-learn bundles it: 1,797 images of 8x8 pixels.

Run as `python -m models.example.train`, with models/requirements.txt installed.
"""

from pathlib import Path

import torch
from sklearn.datasets import load_digits
from torch import Tensor, nn

from models.exporters.export import BATCH, Model, write_onnx

HERE = Path(__file__).parent
HELD_OUT = 300
FULL_INK = 16


def make_network() -> nn.Module:
    def block(inputs: int, outputs: int) -> list[nn.Module]:
        convolution = nn.Conv2d(inputs, outputs, 3, padding=1)
        return [convolution, nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2)]

    return nn.Sequential(
        *block(1, 16), *block(16, 32), nn.Flatten(), nn.Dropout(0.3), nn.Linear(32 * 2 * 2, 10)
    )


def train(network: nn.Module, images: Tensor, labels: Tensor) -> None:
    optimizer = torch.optim.AdamW(network.parameters(), lr=3e-3, weight_decay=0.05)
    for _ in range(30):
        for batch in torch.randperm(len(images)).split(64):
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(images[batch]), labels[batch]).backward()
            optimizer.step()


def write_held_out(pixels: Tensor, labels: Tensor) -> None:
    """A line for each image: its digit, then its pixels as the letters a (blank) to q (full)."""
    with (HERE / "held_out.txt").open("w") as file:
        for label, image in zip(labels.tolist(), pixels.tolist(), strict=True):
            print(label, "".join(chr(ord("a") + pixel) for pixel in image), file=file)


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    pixels, labels = (torch.tensor(array).long() for array in load_digits(return_X_y=True))
    images = pixels.reshape(-1, 1, 8, 8) / FULL_INK
    order = torch.randperm(len(images))
    held_out, seen = order[:HELD_OUT], order[HELD_OUT:]

    network = make_network()
    train(network, images[seen], labels[seen])
    classifier = nn.Sequential(network, nn.Softmax(1)).eval()
    correct = (classifier(images[held_out]).argmax(1) == labels[held_out]).sum()
    print(f"{correct} of {HELD_OUT} held-out digits are right")

    model = Model(classifier, {"image": BATCH}, {"probabilities": BATCH}, [(images[:2],)])
    write_onnx(model, HERE / "digits.onnx", dynamo=False)
    write_held_out(pixels[held_out], labels[held_out])


if __name__ == "__main__":
    main()
