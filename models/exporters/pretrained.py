"""Models with their published weights, from the Hugging Face hub."""

import json
from pathlib import Path

import timm
import torch
import transformers
from sklearn.datasets import load_sample_images
from torch import Tensor
from torch.nn import functional

from models.exporters.adapters import ByKeyword, cached_decoder
from models.exporters.export import BATCH, BATCH_IMAGE, BATCH_SEQ, Model
from models.exporters.seeded import padding_mask, tokens

BATCH_TARGET = {0: "batch", 1: "target"}


def photos(batch: int, height: int, width: int) -> Tensor:
    """Random crops of scikit-learn's two sample photographs, scaled to about unit variance."""
    originals = [torch.tensor(photo).permute(2, 0, 1) for photo in load_sample_images().images]
    crops = []
    for index in range(batch):
        top, left = torch.randint(100, (2,)).tolist()
        crop = originals[index % len(originals)][None, :, top:, left:] / 255
        crops.append(functional.interpolate(crop, (height, width), mode="bilinear", antialias=True))
    return (torch.cat(crops) - 0.45) / 0.225


def _timm_classifier(name: str) -> Model:
    module = timm.create_model(name, pretrained=True).eval()
    cases = [(photos(batch, 224, 224),) for batch in (2, 1, 3)]
    return Model(module, {"image": BATCH}, {"logits": BATCH}, cases)


def resnet18() -> Model:
    return _timm_classifier("resnet18.a1_in1k")


def resnet50() -> Model:
    return _timm_classifier("resnet50.a1_in1k")


def vit_base() -> Model:
    model = transformers.ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
    inputs, outputs = {"pixel_values": BATCH}, {"logits": BATCH}
    cases = [(photos(batch, 224, 224),) for batch in (2, 1)]
    return Model(ByKeyword(model, inputs, outputs).eval(), inputs, outputs, cases)


def detr() -> Model:
    model = transformers.DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")
    inputs, outputs = {"pixel_values": BATCH_IMAGE}, {"logits": BATCH, "pred_boxes": BATCH}
    cases = [(photos(*shape),) for shape in [(2, 192, 256), (1, 320, 480), (1, 211, 173)]]
    return Model(ByKeyword(model, inputs, outputs).eval(), inputs, outputs, cases)


def distilbert() -> Model:
    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    model = transformers.DistilBertForSequenceClassification.from_pretrained(name)
    inputs = dict.fromkeys(["input_ids", "attention_mask"], BATCH_SEQ)
    outputs = {"logits": BATCH}
    vocab = model.config.vocab_size
    cases = [(tokens(*s, vocab), padding_mask(*s)) for s in [(2, 16), (1, 128), (3, 37)]]
    return Model(ByKeyword(model, inputs, outputs).eval(), inputs, outputs, cases)


def _language_model(name: str) -> Model:
    language_model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)

    def write_greedy_tokens(case: Path) -> None:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        prompt = tokenizer("A compiler translates a program into", return_tensors="pt")
        generated = language_model.generate(**prompt, do_sample=False, max_new_tokens=24)
        ids, start = generated[0].tolist(), prompt.input_ids.shape[1]
        (case / "greedy.json").write_text(json.dumps({"prompt": ids[:start], "next": ids[start:]}))

    model = cached_decoder(language_model)
    model.write_extras = write_greedy_tokens
    return model


def distilgpt2() -> Model:
    return _language_model("distilbert/distilgpt2")


def smollm2() -> Model:
    return _language_model("HuggingFaceTB/SmolLM2-135M-Instruct")


def t5_small() -> Model:
    model = transformers.T5ForConditionalGeneration.from_pretrained("google-t5/t5-small")
    inputs = {
        "input_ids": BATCH_SEQ,
        "attention_mask": BATCH_SEQ,
        "decoder_input_ids": BATCH_TARGET,
    }
    outputs = {"logits": BATCH_TARGET, "encoder_last_hidden_state": BATCH_SEQ}
    cases = [
        (tokens(batch, seq, 32000), padding_mask(batch, seq), tokens(batch, target, 32000))
        for batch, seq, target in [(2, 9, 4), (1, 150, 1), (3, 33, 18)]
    ]
    module = ByKeyword(model, inputs, outputs, use_cache=False).eval()
    return Model(module, inputs, outputs, cases)


def whisper_tiny() -> Model:
    name = "openai/whisper-tiny"
    model = transformers.WhisperForConditionalGeneration.from_pretrained(name)
    extractor = transformers.WhisperFeatureExtractor.from_pretrained(name)

    def case(batch: int, target: int) -> tuple[Tensor, ...]:
        seconds = torch.arange(5 * extractor.sampling_rate) / extractor.sampling_rate
        chirps = torch.sin(2000 * torch.rand(batch, 1) * seconds**2)
        sound = 0.3 * chirps + 0.01 * torch.randn(chirps.shape)
        features = extractor(sound.numpy(), sampling_rate=extractor.sampling_rate).input_features
        ids = tokens(batch, target, 50000)
        ids[:, 0] = model.config.decoder_start_token_id
        return torch.stack([torch.tensor(row) for row in features]), ids

    inputs = {"input_features": BATCH, "decoder_input_ids": BATCH_TARGET}
    outputs = {"logits": BATCH_TARGET}
    module = ByKeyword(model, inputs, outputs, use_cache=False).eval()
    return Model(module, inputs, outputs, [case(2, 4), case(1, 1), case(1, 19)])
