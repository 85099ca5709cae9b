"""Common architectures at full size, with seeded weights, for the benchmark's `wide` group."""

import torch
import torchvision
import transformers
from torch import Tensor, nn
from torch.nn import functional
from transformers.models.whisper.modeling_whisper import WhisperEncoder

from models.exporters.adapters import ByKeyword
from models.exporters.detection import COUNT, OneImage
from models.exporters.export import BATCH, BATCH_IMAGE, BATCH_SEQ, Model
from models.exporters.seeded import images, padding_mask, randomise, tokens


def _classifier(module: nn.Module) -> Model:
    randomise(module, images(4, 224, 224))
    cases = [(images(batch, 224, 224),) for batch in (2, 1)]
    return Model(module, {"image": BATCH}, {"logits": BATCH}, cases)


def convnext_tiny() -> Model:
    return _classifier(torchvision.models.convnext_tiny())


def swin_tiny() -> Model:
    return _classifier(torchvision.models.swin_t())


def densenet121() -> Model:
    return _classifier(torchvision.models.densenet121())


def _segmenter(module: nn.Module) -> Model:
    randomise(module, images(4, 128, 128))
    cases = [(images(*shape),) for shape in [(2, 96, 128), (1, 160, 112)]]
    return Model(module, {"image": BATCH_IMAGE}, {"mask": BATCH_IMAGE}, cases)


class _UNet(nn.Module):
    """Four levels from 32 channels up, with batch norms and transposed convolutions."""

    def __init__(self) -> None:
        super().__init__()

        def block(inputs: int, outputs: int) -> nn.Module:
            layers: list[nn.Module] = []
            for width in (inputs, outputs):
                conv = nn.Conv2d(width, outputs, 3, padding=1, bias=False)
                layers += [conv, nn.BatchNorm2d(outputs), nn.ReLU()]
            return nn.Sequential(*layers)

        widths = [32, 64, 128, 256]
        self.first = block(3, widths[0])
        self.down = nn.ModuleList(block(n, 2 * n) for n in widths)
        self.widen = nn.ModuleList(nn.ConvTranspose2d(2 * n, n, 2, 2) for n in reversed(widths))
        self.up = nn.ModuleList(block(2 * n, n) for n in reversed(widths))
        self.head = nn.Conv2d(widths[0], 1, 1)

    def forward(self, image: Tensor) -> Tensor:
        x, skips = self.first(image), []
        for down in self.down:
            skips.append(x)
            x = down(functional.max_pool2d(x, 2))
        for widen, up in zip(self.widen, self.up, strict=True):
            x = up(torch.cat([widen(x), skips.pop()], 1))
        return self.head(x).sigmoid()


def unet32() -> Model:
    return _segmenter(_UNet())


def deeplab_v3() -> Model:
    model = torchvision.models.segmentation.deeplabv3_mobilenet_v3_large(weights_backbone=None)
    return _segmenter(ByKeyword(model, ["x"], ["out"]))


def _text_encoder(model: nn.Module) -> Model:
    inputs = dict.fromkeys(["input_ids", "attention_mask"], BATCH_SEQ)
    outputs = {"last_hidden_state": BATCH_SEQ}
    cases = [(tokens(*s, 30000), padding_mask(*s)) for s in [(2, 16), (1, 77)]]
    return Model(randomise(ByKeyword(model, inputs, outputs)), inputs, outputs, cases)


def bert_base() -> Model:
    return _text_encoder(transformers.BertModel(transformers.BertConfig()))


def deberta_v2() -> Model:
    """The layers of deberta-v3-xsmall, with a quarter of its vocabulary."""
    config = transformers.DebertaV2Config(
        vocab_size=32000,
        hidden_size=384,
        num_hidden_layers=12,
        num_attention_heads=6,
        intermediate_size=1536,
        relative_attention=True,
        position_buckets=256,
        norm_rel_ebd="layer_norm",
        share_att_key=True,
        pos_att_type=["p2c", "c2p"],
        position_biased_input=False,
    )
    return _text_encoder(transformers.DebertaV2Model(config))


def whisper_tiny_encoder() -> Model:
    inputs, outputs = {"input_features": BATCH}, {"last_hidden_state": BATCH}
    module = randomise(ByKeyword(WhisperEncoder(transformers.WhisperConfig()), inputs, outputs))
    return Model(module, inputs, outputs, [(torch.randn(n, 80, 3000),) for n in (2, 1)])


def wav2vec2() -> Model:
    inputs = {"input_values": {0: "batch", 1: "samples"}}
    outputs = {"logits": {0: "batch", 1: "frames"}}
    model = transformers.Wav2Vec2ForCTC(transformers.Wav2Vec2Config())
    cases = [(torch.randn(shape),) for shape in [(2, 8000), (1, 17001)]]
    return Model(randomise(ByKeyword(model, inputs, outputs)), inputs, outputs, cases)


@torch.no_grad()
def ssdlite() -> Model:
    """The background is favoured until 1% of the scores pass the threshold, about 3000."""
    detector = torchvision.models.detection.ssdlite320_mobilenet_v3_large(
        weights_backbone=None, detections_per_img=20
    )
    calibration = images(4, 320, 320) / 2
    features = nn.Sequential(detector.backbone, _Values(), detector.head)
    randomise(features, calibration)
    logits = features(calibration)["cls_logits"]
    shift = (logits[..., 1:] - logits[..., :1]).flatten().quantile(0.99)
    for level in detector.head.classification_head.module_list:
        level[-1].bias[:: logits.shape[-1]] += shift - torch.tensor(detector.score_thresh).log()
    cases = [(images(1, *size)[0] / 4 + 0.5,) for size in [(320, 320), (240, 400)]]
    outputs = dict.fromkeys(["boxes", "scores", "labels"], COUNT)
    return Model(OneImage(detector).eval(), {"image": {1: "height", 2: "width"}}, outputs, cases)


class _Values(nn.Module):
    def forward(self, features: dict[str, Tensor]) -> list[Tensor]:
        return list(features.values())
