"""torchvision's R-CNNs, with a published backbone and seeded heads."""

from collections.abc import Callable

import timm
import torch
from torch import Tensor, nn
from torchvision.models import detection

from models.exporters.export import Model
from models.exporters.pretrained import photos

COUNT = {0: "detections"}


class OneImage(nn.Module):
    def __init__(self, detector: nn.Module) -> None:
        super().__init__()
        self.detector = detector

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.detector([image])[0].values())


@torch.no_grad()
def _calibrate(detector: nn.Module, found: Tensor, blank: Tensor) -> None:
    """Spreads the scores of the classes, and puts the background's above all that `blank` gets."""
    scorer = detector.roi_heads.box_predictor.cls_score
    logits: list[Tensor] = []
    scorer.bias.zero_()
    with scorer.register_forward_hook(lambda _layer, _inputs, output: logits.append(output)):
        detector([found])
        detector([blank])
    gain = 3 / logits[0].std()
    scorer.weight *= gain
    scorer.weight[0] = 0
    scorer.bias[0] = gain * logits[1].max() + 4


def _rcnn(create: Callable[..., nn.Module], outputs: list[str]) -> Model:
    detector = create(
        weights_backbone=None,
        min_size=192,
        max_size=320,
        rpn_post_nms_top_n_test=100,
        box_detections_per_img=20,
    ).eval()
    backbone = timm.create_model("resnet50.a1_in1k", pretrained=True).state_dict()
    detector.backbone.body.load_state_dict(backbone, strict=False)
    images = [photos(1, *size)[0] * 0.225 + 0.45 for size in [(240, 320), (333, 211)]]
    blank = torch.full((3, 200, 200), 0.45)
    _calibrate(detector, images[0], blank)
    return Model(
        OneImage(detector).eval(),
        {"image": {1: "height", 2: "width"}},
        dict.fromkeys(outputs, COUNT),
        [(image,) for image in [*images, blank]],
    )


def faster_rcnn() -> Model:
    return _rcnn(detection.fasterrcnn_resnet50_fpn, ["boxes", "labels", "scores"])


def mask_rcnn() -> Model:
    return _rcnn(detection.maskrcnn_resnet50_fpn, ["boxes", "labels", "scores", "masks"])
