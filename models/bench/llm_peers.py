"""Greedy decoding in each engine, behind one calling convention."""

import json
import os
import subprocess
import sys
import tarfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import tensorc
from models.runners import Tensors, onnxruntime_session, openvino_request
from models.zoo.cache import cached
from models.zoo.folders import download

Stream = Callable[[list[int]], Iterator[int]]
"""Takes a prompt, and gives the likeliest tokens after it. An end token does not stop it."""

CONTEXT = 2304
_LLAMA_CPP = "llama-cpp-python==0.3.38"


def stream_tensorc(folder: Path, threads: int) -> Stream:
    generator = tensorc.Generator(folder, threads=threads)
    generator.end_tokens = frozenset()
    return generator.generate


def _describe_step(ids: list[int], seen: int, names: list[str]) -> Tensors:
    total = seen + len(ids)
    inputs = {
        "input_ids": np.array([ids]),
        "attention_mask": np.ones((1, total), np.int64),
        "position_ids": np.arange(seen, total)[None],
    }
    return {name: array for name, array in inputs.items() if name in names}


def _cache_shape(folder: Path, length: int) -> tuple[int, ...]:
    if (folder / "genai_config.json").exists():
        decoder = json.loads((folder / "genai_config.json").read_bytes())["model"]["decoder"]
        return 1, decoder["num_key_value_heads"], length, decoder["head_size"]
    config = json.loads((folder / "config.json").read_bytes())
    features = config["hidden_size"] // config["num_attention_heads"]
    return 1, config["num_key_value_heads"], length, features


def _pass_caches(folder: Path, names: list[str], run: Callable[[Tensors], Any]) -> Stream:
    """Each step takes the caches that the last one gave."""
    pasts = [name for name in names if name.startswith("past")]

    def stream(ids: list[int]) -> Iterator[int]:
        seen, caches = 0, [np.zeros(_cache_shape(folder, 0), np.float32)] * len(pasts)
        while True:
            inputs = _describe_step(ids, seen, names) | dict(zip(pasts, caches, strict=True))
            logits, *caches = run(inputs)
            seen, ids = seen + len(ids), [int(logits[0, -1].argmax())]
            yield ids[0]

    return stream


def stream_onnxruntime(folder: Path, threads: int) -> Stream:
    """The builder's attention can have its past and its present in one buffer."""
    from onnxruntime import OrtValue

    session = onnxruntime_session(folder / "model.onnx", threads, exact=False)
    names = [port.name for port in session.get_inputs()]
    if not (folder / "genai_config.json").exists():
        return _pass_caches(folder, names, lambda inputs: session.run(None, inputs))
    binding = session.io_binding()
    binding.bind_output("logits")
    buffers = {
        name: OrtValue.ortvalue_from_numpy(np.zeros(_cache_shape(folder, CONTEXT), np.float32))
        for name in names
        if name.startswith("past")
    }
    for name, buffer in buffers.items():
        binding.bind_ortvalue_input(name, buffer)
        binding.bind_ortvalue_output(name.replace("past_key_values", "present"), buffer)

    def stream(ids: list[int]) -> Iterator[int]:
        seen = 0
        while buffers:
            for name, array in _describe_step(ids, seen, names).items():
                binding.bind_cpu_input(name, array)
            binding.bind_output("logits")
            session.run_with_iobinding(binding)
            seen, ids = seen + len(ids), [int(binding.get_outputs()[0].numpy()[0, -1].argmax())]
            yield ids[0]

    return stream


def stream_genai(folder: Path, threads: int) -> Stream:
    import onnxruntime_genai as genai

    config = genai.Config(str(folder))
    options = {"session_options": {"intra_op_num_threads": threads}}
    config.overlay(json.dumps({"model": {"decoder": options}}))
    model = genai.Model(config)

    def stream(ids: list[int]) -> Iterator[int]:
        parameters = genai.GeneratorParams(model)
        parameters.set_search_options(max_length=CONTEXT, min_length=CONTEXT, do_sample=False)
        generator = genai.Generator(model, parameters)
        generator.append_tokens(ids)
        while True:
            generator.generate_next_token()
            yield int(generator.get_next_tokens()[0])

    return stream


def stream_openvino(folder: Path, threads: int) -> Stream:
    request = openvino_request(folder / "model.onnx", threads, exact=False)
    names = [port.any_name for port in request.model_inputs]
    return _pass_caches(folder, names, lambda inputs: request.infer(inputs).to_tuple())


def _build_llama_cpp(folder: Path) -> None:
    """From source, since that is built for this machine's CPU."""
    pip = [sys.executable, "-m", "pip", "-q"]
    source = ["--no-binary", "llama-cpp-python", "--no-deps", _LLAMA_CPP]
    subprocess.run([*pip, "download", "--dest", folder, *source], check=True)
    (archive,) = folder.glob("*.tar.gz")
    options = "-DLLAVA_BUILD=OFF -DLLAMA_BUILD_COMMON=OFF -DLLAMA_BUILD_TOOLS=OFF"
    subprocess.run(
        [*pip, "install", "--no-deps", "-t", folder, archive, "diskcache", "sentencepiece"],
        check=True,
        env=os.environ | {"CMAKE_ARGS": options},
    )
    with tarfile.open(archive) as sources:
        sources.extractall(folder)


def stream_llama_cpp(repository: str, threads: int) -> Stream:
    packages = cached(".llama.cpp", _build_llama_cpp)
    sys.path.append(str(packages))
    import llama_cpp

    def convert(folder: Path) -> None:
        (script,) = packages.glob("*/vendor/llama.cpp/convert_hf_to_gguf.py")
        command = [
            str(script),
            str(download(repository)),
            "--outtype=f16",
            f"--outfile={folder}/f16",
        ]
        environment = os.environ | {"PYTHONPATH": str(packages)}
        subprocess.run([sys.executable, *command], check=True, env=environment, capture_output=True)
        settings = llama_cpp.llama_model_quantize_default_params()
        settings.ftype = llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_0
        llama_cpp.llama_model_quantize(bytes(folder / "f16"), bytes(folder / "q4_0"), settings)

    file = cached(f".gguf-{repository.replace('/', '-')}", convert) / "q4_0"
    model = llama_cpp.Llama(
        str(file), n_ctx=CONTEXT, n_threads=threads, n_threads_batch=threads, verbose=False
    )

    def stream(ids: list[int]) -> Iterator[int]:
        model.reset()
        while True:
            model.eval(ids)
            logits = llama_cpp.llama_get_logits_ith(model.ctx, -1)
            ids = [int(np.ctypeslib.as_array(logits, (model.n_vocab(),)).argmax())]
            yield ids[0]

    return stream
