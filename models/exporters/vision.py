"""Vision architectures with seeded weights, at full size or shrunk."""

import dataclasses

import timm
import torch
import torchvision
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models.mobilenetv3 import InvertedResidualConfig, MobileNetV3

from models.exporters.export import BATCH, BATCH_IMAGE, Model
from models.exporters.seeded import images, randomise


def _classifier(module: nn.Module, size: int) -> Model:
    randomise(module, images(8, size, size))
    cases = [(images(batch, size, size),) for batch in (2, 1, 3)]
    return Model(module, {"image": BATCH}, {"logits": BATCH}, cases)


def mobilenet_v2() -> Model:
    return _classifier(torchvision.models.mobilenet_v2(), 224)


def efficientnet_b0() -> Model:
    return _classifier(torchvision.models.efficientnet_b0(), 224)


def vit_small() -> Model:
    return _classifier(timm.create_model("vit_small_patch16_224"), 224)


def resnet() -> Model:
    module = timm.models.ResNet(
        timm.models.resnet.Bottleneck,
        (2, 1, 1, 1),
        channels=(8, 8, 16, 32),
        base_width=64,
        stem_type="deep",
        stem_width=8,
        num_classes=10,
    )
    return dataclasses.replace(_classifier(module, 64), external_data=True)


def mobilenet_v3() -> Model:
    blocks = [  # in, kernel, expanded, out, squeeze-excite, activation, stride
        (16, 3, 16, 16, True, "RE", 2),
        (16, 3, 72, 24, False, "RE", 2),
        (24, 5, 96, 40, True, "HS", 2),
        (40, 5, 120, 40, True, "HS", 1),
    ]
    config = [InvertedResidualConfig(*block, 1, 1.0) for block in blocks]
    return _classifier(MobileNetV3(config, last_channel=64, num_classes=10), 64)


def convnext() -> Model:
    module = timm.models.ConvNeXt(depths=(1, 1, 2, 1), dims=(16, 24, 32, 48), num_classes=10)
    return _classifier(module, 64)


def swin() -> Model:
    module = timm.models.SwinTransformer(
        img_size=64, window_size=4, embed_dim=16, depths=(2, 2), num_heads=(2, 4), num_classes=10
    )
    return _classifier(module, 64)


class UNet(nn.Module):
    """Upsamples three ways: transposed convolution, by a factor, and to a skip's size."""

    def __init__(self) -> None:
        super().__init__()

        def block(inputs: int, outputs: int, norm: nn.Module) -> nn.Module:
            return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1), norm, nn.SiLU())

        self.down1 = block(3, 8, nn.BatchNorm2d(8))
        self.down2 = block(8, 16, nn.GroupNorm(4, 16))
        self.down3 = block(16, 16, nn.BatchNorm2d(16))
        self.bottom = block(16, 32, nn.BatchNorm2d(32))
        self.deconv = nn.ConvTranspose2d(32, 16, 2, stride=2)
        self.up3 = block(32, 16, nn.BatchNorm2d(16))
        self.up2 = block(32, 8, nn.InstanceNorm2d(8, affine=True))
        self.up1 = block(16, 8, nn.BatchNorm2d(8))
        self.head = nn.Conv2d(8, 2, 1)

    @staticmethod
    def pad_to(x: Tensor, skip: Tensor) -> Tensor:
        dh, dw = skip.shape[2] - x.shape[2], skip.shape[3] - x.shape[3]
        return functional.pad(x, (dw // 2, dw - dw // 2, dh // 2, dh - dh // 2))

    def forward(self, image: Tensor) -> Tensor:
        s1 = self.down1(image)
        s2 = self.down2(functional.max_pool2d(s1, 2))
        s3 = self.down3(functional.max_pool2d(s2, 2))
        x = self.deconv(self.bottom(functional.max_pool2d(s3, 2)))
        x = self.up3(torch.cat([s3, self.pad_to(x, s3)], 1))
        x = functional.interpolate(x, scale_factor=2.0, mode="nearest")
        x = self.up2(torch.cat([s2, self.pad_to(x, s2)], 1))
        x = functional.interpolate(x, size=s1.shape[2:], mode="bilinear")
        return self.head(self.up1(torch.cat([s1, x], 1)))


def unet() -> Model:
    cases = [(images(*shape),) for shape in [(2, 32, 48), (1, 64, 40), (1, 37, 51)]]
    module = randomise(UNet(), images(8, 32, 32))
    return Model(module, {"image": BATCH_IMAGE}, {"mask": BATCH_IMAGE}, cases)


class Detector(nn.Module):
    """An anchor-free head on one image: TopK, a score threshold, then NMS."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = nn.Sequential(
            nn.Conv2d(3, 16, 4, stride=4),
            nn.LeakyReLU(0.1),
            nn.Conv2d(16, 16, 3, stride=2, padding=1),
            nn.LeakyReLU(0.1),
        )
        self.classes = nn.Conv2d(16, 3, 1)
        self.distances = nn.Conv2d(16, 4, 1)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x = self.backbone(image)
        ys, xs = torch.meshgrid(torch.arange(x.shape[2]), torch.arange(x.shape[3]), indexing="ij")
        centres = (torch.stack([xs, ys], -1).reshape(-1, 2).float() + 0.5) * 8
        distances = self.distances(x)[0].flatten(1).t().exp() * 12
        boxes = torch.cat([centres - distances[:, :2], centres + distances[:, 2:]], 1)
        scores, labels = self.classes(x)[0].flatten(1).sigmoid().max(0)
        scores, top = scores.topk(32)
        confident = scores > 0.6
        boxes, scores, labels = boxes[top][confident], scores[confident], labels[top][confident]
        keep = torchvision.ops.nms(boxes, scores, 0.4)
        return boxes[keep], scores[keep], labels[keep]


def detector() -> Model:
    # The blank image yields no detections.
    cases = [(images(1, 64, 96),), (images(1, 128, 80),), (torch.zeros(1, 3, 64, 64),)]
    outputs = {name: {0: "detections"} for name in ("boxes", "scores", "labels")}
    return Model(randomise(Detector()), {"image": {2: "height", 3: "width"}}, outputs, cases)


class BatchOne(nn.Module):
    """Convolution and self-attention with the batch size written into every reshape."""

    def __init__(self) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, 32, 8, stride=8)
        self.token = nn.Parameter(torch.zeros(1, 1, 32))
        self.qkv = nn.Linear(32, 96)
        self.norm = nn.LayerNorm(32)
        self.head = nn.Linear(17 * 32, 10)

    def forward(self, image: Tensor) -> Tensor:
        x = self.patches(image).view(1, 32, 16).transpose(1, 2)
        x = torch.cat([self.token, x], 1)
        q, k, v = self.qkv(x).view(1, 17, 3, 4, 8).permute(2, 0, 3, 1, 4).unbind(0)
        attended = (q @ k.transpose(2, 3) / 8**0.5).softmax(-1) @ v
        x = self.norm(x + attended.transpose(1, 2).reshape(1, 17, 32))
        return self.head(x.reshape(1, -1))


def batch_one() -> Model:
    cases = [(images(1, 32, 32),) for _ in range(2)]
    return Model(randomise(BatchOne()), {"image": {}}, {"logits": {}}, cases)
