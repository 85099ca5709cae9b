"""Decoders with their cache as state, and the generation of text from a folder."""

import json
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
from support import ROOT, assert_close, parse_model, random, reference_session, save_model, tensorc

from tensorc import Error, Generator, InputError
from tensorc.sampling import Sampler

WORDS = 40
WEIGHTS = {"table": random((WORDS, 16)), "places": random((300, 16), seed=1)}
WEIGHTS |= {name: random((16, 16), seed=i) / 3 for i, name in enumerate(["wq", "wk", "wv", "wx"])}
WEIGHTS |= {"head": random((16, WORDS), seed=9), "heads": np.int64([0, 0, 2, 8])}
WEIGHTS |= {"one": np.int64([1]), "two": np.int64([2]), "flat": np.int64([0, 0, 16])}


def split(name, source, weight):
    return f"""{name}0 = MatMul({source}, {weight}) {name}1 = Reshape({name}0, heads)
               {name} = Transpose<perm=[0, 2, 1, 3]>({name}1)"""


def name_caches(model):
    """ONNX's text has no dots in names."""

    def rename(name):
        return name.replace("__", ".")

    def visit(graph):
        for port in (*graph.input, *graph.output):
            port.name = rename(port.name)
        for node in graph.node:
            node.input[:], node.output[:] = map(rename, node.input), map(rename, node.output)
            for attribute in node.attribute:
                visit(attribute.g) if attribute.HasField("g") else None

    visit(model.graph)
    return model


def by_builder(window=-1):
    """As onnxruntime-genai's builder writes it: a fixed size of the cache has a name."""
    cache = "float[batch, 2, past, features]"
    text = f"""g (int64[batch, seq] input_ids, int64[batch, total] attention_mask,
                  {cache} past_key_values__0__key, {cache} past_key_values__0__value)
               => (logits, present__0__key, present__0__value) {{
        e = Gather(table, input_ids) q = MatMul(e, wq) k = MatMul(e, wk) v = MatMul(e, wv)
        counts = ReduceSum<keepdims=0>(attention_mask, one) lasts = Sub(counts, one)
        last = Cast<to=6>(lasts) sizes = Shape<start=1>(attention_mask) length = Cast<to=6>(sizes)
        a, present__0__key, present__0__value = com.microsoft.GroupQueryAttention
            <num_heads=2, kv_num_heads=2, local_window_size={window}>
            (q, k, v, past_key_values__0__key, past_key_values__0__value, last, length)
        h = Add(a, e) logits = MatMul(h, head) }}"""
    return name_caches(parse_model(text, WEIGHTS))


def by_optimum(window=None):
    """With positions, and a cache that is concatenated, and perhaps cut to a window."""
    cache = "float[batch, 2, past, 8]"
    keep = "Identity({})" if window is None else "Slice({}, start, end, two)"
    text = f"""g (int64[batch, seq] input_ids, int64[batch, seq] position_ids,
                  {cache} past_key_values__0__key, {cache} past_key_values__0__value)
               => (logits, present__0__key, present__0__value)
               <int64[1] start = {{{-(window or 0)}}}, int64[1] end = {{99999}}> {{
        w = Gather(table, input_ids) p = Gather(places, position_ids) e = Add(w, p)
        {split("q", "e", "wq")} {split("k", "e", "wk")} {split("v", "e", "wv")}
        a, keys, values = Attention<is_causal=1>(
            q, k, v, "", past_key_values__0__key, past_key_values__0__value)
        present__0__key = {keep.format("keys")} present__0__value = {keep.format("values")}
        t = Transpose<perm=[0, 2, 1, 3]>(a) m = Reshape(t, flat) h = Add(m, e)
        logits = MatMul(h, head) }}"""
    return name_caches(parse_model(text, WEIGHTS))


def merged():
    """A decoder with cross-attention, whose first step takes a branch of its own."""
    own, cross = "past_key_values__0__decoder__key", "past_key_values__0__encoder__key"

    def branch(tag, caches):
        return f"""{tag} () => (out, keys, {tag}_cross) {{
            e = Gather(table, input_ids) {split("q", "e", "wq")} {split("k", "e", "wk")} {caches}
            a = Attention(q, keys, keys) c = Attention(a, source, source)
            t = Transpose<perm=[0, 2, 1, 3]>(c) m = Reshape(t, flat) h = Add(m, e)
            out = MatMul(h, head) }}"""

    later = f"""keys = Concat<axis=2>({own}, k) source = Identity({cross})
                later_cross = Constant<value = float[0, 2, 1, 8] {{}}>()"""
    first = f"""keys = Identity(k) {split("first_cross", "encoder_hidden_states", "wx")}
                source = Identity(first_cross)"""
    text = f"""g (int64[batch, seq] input_ids, float[batch, frames, 16] encoder_hidden_states,
                  float[batch, 2, past, 8] {own}, float[batch, 2, frames, 8] {cross},
                  bool[1] use_cache_branch)
               => (logits, present__0__decoder__key, present__0__encoder__key) {{
        logits, present__0__decoder__key, present__0__encoder__key = If<
            then_branch = {branch("later", later)}, else_branch = {branch("first", first)}>
            (use_cache_branch) }}"""
    return name_caches(parse_model(text, WEIGHTS))


class Reference:
    """Feeds ONNX Runtime all that `--stateful` leaves out."""

    def __init__(self, path, batch=1):
        self.session = reference_session(path)
        self.names = [port.name for port in self.session.get_inputs()]
        empty = np.zeros((batch, 2, 0, 8), "f")
        self.caches = {name: empty for name in self.names if name.startswith("past")}
        self.seen = 0

    def step(self, ids, **others):
        batch, total = len(ids), self.seen + ids.shape[1]
        feeds = self.caches | others | {"input_ids": ids}
        feeds["attention_mask"] = np.ones((batch, total), np.int64)
        feeds["position_ids"] = np.tile(np.arange(self.seen, total), (batch, 1))
        feeds["use_cache_branch"] = np.array([self.seen > 0])
        logits, *presents = self.session.run(None, {name: feeds[name] for name in self.names})
        for name, present in zip(self.caches, presents, strict=True):
            if self.seen == 0 or "encoder" not in name:
                self.caches[name] = present
        self.seen = total
        return logits

    def continue_greedily(self, prompt, count, **others):
        tokens = []
        for _ in range(count):
            logits = self.step(np.array([tokens[-1:] or prompt]), **others)
            tokens.append(int(logits[0, -1].argmax()))
        return tokens


DECODERS = {
    "builder": by_builder,
    "builder with a window": lambda: by_builder(4),
    "optimum": by_optimum,
    "optimum with a window": lambda: by_optimum(4),
    "merged": merged,
}


@pytest.mark.parametrize("last", [False, True])
@pytest.mark.parametrize("name", DECODERS)
def test_stateful_decoder_takes_only_new_tokens(compile_model, name, last):
    model = compile_model(DECODERS[name](), "--stateful", "--remarks", *["--last-logits"] * last)
    assert name.endswith("optimum with a window") or "in place" in model.messages
    for batch in (1, 2):
        others = {"encoder_hidden_states": random((batch, 5, 16))} if name == "merged" else {}
        assert [port.name for port in model.session.get_inputs()] == ["input_ids", *others]
        model.session.reset_state()
        reference = Reference(model.path, batch)
        for step, count in enumerate([7] + [1] * 30):
            ids = np.random.default_rng(step).integers(0, WORDS, (batch, count))
            expected = reference.step(ids, **others)[:, -1 if last else 0 :]
            assert_close(model.run(input_ids=ids, **others), [expected], atol=1e-4)


def test_last_logits_multiplies_one_row(tmp_path):
    path = save_model(by_optimum(), tmp_path / "model")
    command = ["compile", path, "--dim", "seq=7", "--stop-after", "fuse", "-o", "-"]
    assert f"x7x{WORDS}xf32" in tensorc(*command).stdout
    assert f"x7x{WORDS}xf32" not in tensorc(*command, "--last-logits").stdout


@pytest.mark.parametrize(
    ("flag", "cause"), [("--stateful", "pair up by name"), ("--last-logits", "called 'logits'")]
)
def test_flag_needs_a_decoder(compile_error, flag, cause):
    assert cause in compile_error("g (float[n, 3] x) => (y) { y = Relu(x) }", flag)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    from tokenizers import Tokenizer, models, pre_tokenizers

    folder = tmp_path_factory.mktemp("model")
    onnx.save(by_builder(), folder / "decoder.onnx")
    settings = {"decoder": {"filename": "decoder.onnx"}, "context_length": 200}
    (folder / "genai_config.json").write_text(json.dumps({"model": settings}))
    tokenizer = Tokenizer(models.WordLevel({f"w{i}": i for i in range(WORDS)}, "w0"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "chat_template.jinja").write_text("w1 {{ messages[0].content }} w2")
    return folder


def test_generator_continues_as_onnx_runtime_does(folder):
    generator = Generator(folder)
    for length in (3, 150):  # The longer prompt goes in two runs.
        prompt = np.random.default_rng(0).integers(0, WORDS, length).tolist()
        expected = Reference(folder / "decoder.onnx").continue_greedily(prompt, 12)
        assert list(generator.generate(prompt, max_tokens=12)) == expected
    assert len(list(generator.generate([1] * 195))) == 5
    generator.end_tokens = frozenset(expected[-1:])
    assert list(generator.generate(prompt)) == expected[: expected.index(expected[-1])]


def test_generator_samples_by_its_seed(folder):
    generator = Generator(folder)
    first, again, other = (
        list(generator.generate([1], max_tokens=20, temperature=9, seed=seed)) for seed in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.parametrize(
    ("top_k", "top_p", "shares"),
    [
        (None, 1, [1, 4, 2, 3]),
        (2, 1, [0, 4, 0, 3]),
        (None, 0.75, [0, 4, 2, 3]),
        (3, 0.4, [0, 1, 0, 0]),
    ],
)
def test_sampler_draws_from_the_tokens_that_it_keeps(top_k, top_p, shares):
    sampler = Sampler(2, top_k, top_p, seed=0)
    logits = 2 * np.log(np.float32([1, 4, 2, 3]))
    counts = np.bincount([sampler.pick(logits) for _ in range(3000)], minlength=4)
    np.testing.assert_allclose(counts / 3000, np.divide(shares, sum(shares)), rtol=0.15)


def test_generator_runs_the_encoder(tmp_path):
    onnx.save(merged(), tmp_path / "decoder_model_merged.onnx")
    save_model("g (float[b, n, 16] x) => (y) { y = Tanh(x) }", tmp_path / "encoder_model")
    (tmp_path / "config.json").write_text('{"is_encoder_decoder": true}')
    x = random((1, 5, 16))
    reference = Reference(tmp_path / "decoder_model_merged.onnx")
    expected = reference.continue_greedily([1, 2], 8, encoder_hidden_states=np.tanh(x))
    generator = Generator(tmp_path)
    assert list(generator.generate([1, 2], source={"x": x}, max_tokens=8)) == expected
    with pytest.raises(InputError, match="needs a source with 'x'"):
        generator.generate([1])


def test_generator_says_what_is_wrong(folder, tmp_path):
    generator = Generator(folder)
    with pytest.raises(InputError, match="has 201 tokens, but the context holds 200"):
        generator.generate([1] * 201)
    with pytest.raises(InputError, match="one or more token ids"):
        generator.generate([])
    stale = generator.generate([1])
    generator.generate([2])
    with pytest.raises(Error, match="a later call"):
        next(stale)
    with pytest.raises(Error, match="neither genai_config"):
        Generator(tmp_path)
    shutil.copy(folder / "genai_config.json", tmp_path)
    with pytest.raises(Error, match=r"it has no decoder\.onnx"):
        Generator(tmp_path)


def test_command_prints_the_answer_to_a_chat(folder, tmp_path):
    command = [sys.executable, "-m", "tensorc.generate"]
    text = subprocess.check_output([*command, folder, "w7 w8", "--max-tokens=5"], text=True)
    expected = Reference(folder / "decoder.onnx").continue_greedily([1, 7, 8, 2], 5)
    assert text.split() == [f"w{token}" for token in expected]
    failed = subprocess.run([*command, tmp_path, "hello"], capture_output=True, text=True)
    assert failed.returncode == 1 and "tokenizer.json: No such file" in failed.stderr


def test_c_example_generates(folder, tmp_path):
    flags = ["--stateful", "--last-logits", "-o", tmp_path / "libdecoder.so"]
    tensorc("compile", folder / "decoder.onnx", *flags)
    source, program = ROOT / "models" / "example" / "generate.c", tmp_path / "generate"
    link = [f"-I{tmp_path}", f"-L{tmp_path}", "-ldecoder", f"-Wl,-rpath,{tmp_path}"]
    subprocess.run(["clang", source, *link, "-o", program], check=True)
    tokens = subprocess.check_output([program, "6", "3", "4"]).split()
    assert list(map(int, tokens)) == Reference(folder / "decoder.onnx").continue_greedily([3, 4], 6)
