"""Language models as folders, which their exporters write at their default settings."""

from pathlib import Path

from models.zoo.cache import cached
from models.zoo.origins import ByOptimum

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"


def download(repository: str) -> Path:
    from huggingface_hub import snapshot_download

    patterns = ["*.json", "*.jinja", "*.txt", "model.safetensors"]
    return Path(snapshot_download(repository, allow_patterns=patterns, ignore_patterns=["*/*"]))


def by_builder(repository: str) -> Path:
    def build(folder: Path) -> None:
        from models.exporters.genai import run_builder

        run_builder(download(repository), folder, "int4")

    return cached(f".builder-{repository.replace('/', '-')}", build)


def by_optimum(repository: str) -> Path:
    return ByOptimum(repository, "config.json")(Path()).parent
