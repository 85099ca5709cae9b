"""NAME.wasm and NAME.mjs, as Node, TypeScript and a browser see them."""

import json
import math
import re
import subprocess
import time

import numpy as np
import pytest
from browser import needs_browser, open_page
from served import run_served
from support import ROOT, parse_model, save_model, tensorc
from test_containers import MIXED as CONTAINERS
from two_models import layer_weight, save_layer

MIXED = """g (float[n, 2] x, int64[n] ids, bool[n] keep, float16[n] h) =>
    (float[m, 2] kept, int64[n] twice, float16[n] minus) {
  kept = Compress<axis = 0>(x, keep)
  twice = Add(ids, ids)
  minus = Neg(h)
}"""
FEEDS = """{
  x: { data: new Float32Array([9, 1, 2, 3, 4]).subarray(1), dims: [2, 2] },
  ids: { type: 'int64', data: [2 ** 40, -3], dims: [2] },
  keep: { data: [false, true], dims: [2] },
  h: { data: new Uint16Array([0x3c00, 0]), dims: [2] },
}"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    tensorc("compile", save_model(MIXED, folder / "mixed"), "--target=wasm32", cwd=folder)
    return folder


def run_script(folder, body, module="./mixed.mjs"):
    """What the body of an async function returns. `fails(f)` is the message of what `f` throws."""
    (folder / "script.mjs").write_text(f"""
        import fs from 'node:fs';
        import {{ load }} from {json.dumps(module)};
        const feeds = {FEEDS};
        const fails = (f) => f().then(() => 'no error', (error) => error.message);
        const plain = (_, v) => ArrayBuffer.isView(v) ? Array.from(v, Number) : v;
        console.log(JSON.stringify(await (async () => {{ {body} }})(), plain));""")
    return json.loads(subprocess.check_output(["node", "script.mjs"], cwd=folder, timeout=120))


def test_tensors_are_shaped_as_in_onnxruntime_web(folder):
    outputs, metadata, shapes = run_script(
        folder,
        """const model = await load();
        const outputs = await model.run(feeds);
        await model.run({ ...feeds, ids: { data: [0, 0], dims: [2] } });
        outputs.minus.data = new Uint16Array(outputs.minus.data.buffer);
        return [outputs, model.inputMetadata, model.getOutputShapes(feeds)];""",
    )
    assert outputs == {
        "kept": {"type": "float32", "dims": [1, 2], "data": [3, 4], "size": 2},
        "twice": {"type": "int64", "dims": [2], "data": [2**41, -6], "size": 2},
        "minus": {"type": "float16", "dims": [2], "data": [0xBC00, 0x8000], "size": 2},
    }
    assert metadata[0] == {"name": "x", "isTensor": True, "type": "float32", "shape": ["n", 2]}
    assert shapes["kept"]["dims"] == [-1, 2]


def test_strings_sequences_maps_and_optionals(tmp_path):
    tensorc("compile", save_model(CONTAINERS, tmp_path / "mixed"), "--target=wasm32", cwd=tmp_path)
    feeds = """{ images: [{ data: [1, 2], dims: [1, 2] }], names: { data: ['猫'], dims: [1] },
        scores: { data: [0.25, 0.75], dims: [1, 2] } }"""
    body = f"const {{ classes, ...rest }} = await (await load()).run({feeds});"
    body += "return [rest, classes.map((map) => [...map])];"
    outputs, classes = run_script(tmp_path, body)
    assert outputs == {
        "negated": [{"type": "float32", "dims": [1, 2], "data": [-1, -2], "size": 2}],
        "greetings": {"type": "string", "dims": [1], "data": ["猫!"], "size": 1},
        "same": None,
    }
    assert classes == [[["no", 0.25], ["yes", 0.75]]]


def test_a_map_and_a_default_as_inputs(tmp_path):
    text = """g (map(int64, float) m, float[1] x, float[1] w) => (map(int64, float) m, float[1] y)
        <float[1] w = {3}> { y = Mul(x, w) }"""
    tensorc("compile", save_model(text, tmp_path / "mixed"), "--target=wasm32", cwd=tmp_path)
    body = """const model = await load(), x = { data: [2], dims: [1] };
        const first = await model.run({ m: new Map([[7n, 0.5]]), x });
        const second = await model.run({ m: { 8: 1.5 }, x, w: x });
        const results = [first.m.get(7n), first.y.data, second.m.get(8n), second.y.data];
        return [model.inputNames, ...results];"""
    assert run_script(tmp_path, body) == [["m", "x"], 0.5, [6], 1.5, [4]]


def test_converts_every_f16_and_each_midpoint_exactly(tmp_path):
    text = """g (float16[n] h, float[m] f) => (float[n] wide, float16[m] narrow, float16[m] r) {
      wide = Cast<to = 1>(h)
      narrow = Cast<to = 10>(f)
      r = Relu(narrow)
    }"""
    library = tmp_path / "halves.wasm"
    tensorc("compile", save_model(text, tmp_path / "halves"), "-o", library)
    h = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    with np.errstate(all="ignore"):
        middles = np.append((h[1:].astype("f") + h[:-1]) / 2, np.float32([65520, 7e4, 1e-30]))
        f = np.concatenate([h, middles, *(np.nextafter(middles, to) for to in (0, np.inf))])
        expected = [h.astype("f"), f.astype(np.float16), np.maximum(f.astype(np.float16), 0)]
        [outputs] = run_served(library, [[h, f]], "wasm")
        for actual, wanted in zip(outputs, expected, strict=True):
            np.testing.assert_array_equal(actual, wanted, strict=True)


def test_bad_inputs_get_messages_and_leave_the_model_usable(folder):
    changes = {
        "x: undefined": "input 'x' is missing",
        "y: feeds.x": "there is no input 'y'; there are: x, ids, keep, h",
        "x: { data: new Float64Array(4), dims: [2, 2] }": "its data must be a Float32Array",
        "x: { ...feeds.x, type: 'int32' }": "input 'x' is float32, not int32",
        "x: { data: [1, 2, 3], dims: [2, 2] }": "has 3 elements, but [2,2] is 4",
        "x: { data: [1, 2, 3, 4], dims: [-2, -2] }": "needs dims",
        "x: { data: [1, 2, 3, 4] }": "needs dims",
        "x: { data: [1, 2, 3, 4], dims: [1, 4] }": "input 'x'",
        "h: { data: [1, 2], dims: [2] }": "input 'h' is float16",
        "": "no error",
    }
    runs = ", ".join(f"await fails(() => model.run({{ ...feeds, {c} }}))" for c in changes)
    body = f"""const model = await load();
        return [{runs}, await fails(() => model.release().then(() => model.run(feeds)))];"""
    for message, part in zip(
        run_script(folder, body), [*changes.values(), "released"], strict=True
    ):
        assert part in message


def test_memory_grows_to_its_end_and_no_size_wraps_around(tmp_path):
    text = "g (int64[1] n) => (uint8[m] y) { y = Expand(one, n) }"
    model = save_model(parse_model(text, {"one": np.uint8([1])}), tmp_path / "mixed")
    tensorc("compile", model, "--target=wasm32", cwd=tmp_path)
    body = """const model = await load();
        const run = (n) => model.run({ n: { data: [n], dims: [1] } });
        return [await fails(() => run(2 ** 32 + 8)), (await run(5e7)).y.data.at(-1)];"""
    assert run_script(tmp_path, body) == ["cannot allocate 4294967304 bytes for an output", 1]


def test_loads_from_any_source_and_imports_nothing(tmp_path):
    name = "it's #1 100%"
    tensorc("compile", save_layer(tmp_path / "layer", 0), "-o", tmp_path / f"{name}.wasm")
    body = f"""const path = {json.dumps(name + ".wasm")}, bytes = fs.readFileSync(path);
        const module = new WebAssembly.Module(bytes);
        const trickle = new ReadableStream({{ start(stream) {{
          for (let at = 0; at < bytes.length; at += 7) stream.enqueue(bytes.subarray(at, at + 7));
          stream.close();
        }} }});
        const x = {{ data: Array(64).fill(1), dims: [1, 64] }}, results = [];
        for (const source of [undefined, path, bytes, module, new Response(trickle)])
          results.push((await (await load(source)).run({{ x }})).y.data);
        const parts = [bytes.subarray(0, -1), bytes.subarray(0, 999), Buffer.from('<html>')];
        const errors = await Promise.all(parts.map((part) => fails(() => load(part))));
        return [WebAssembly.Module.imports(module), results, errors];"""
    imports, results, errors = run_script(tmp_path, body, "./it's%20%231%20100%25.mjs")
    assert imports == []
    np.testing.assert_allclose(results, [np.tanh(layer_weight(0).sum(0))] * 5, atol=1e-5)
    assert "cut short" in errors[0] and all("not a whole model" in e for e in errors[1:])


def test_typescript_knows_the_ports(folder):
    (folder / "use.mts").write_text(f"""
        import {{ load }} from './mixed.mjs';
        const model = await load();
        const outputs = await model.run({FEEDS});
        const twice: BigInt64Array = outputs.twice.data;
        // @ts-expect-error
        const kept: Float64Array = outputs.kept.data;
        // @ts-expect-error
        await model.run({{ x: outputs.kept }});""")
    flags = ["--noEmit", "--strict", "--module", "nodenext", "--target", "es2022"]
    subprocess.run(["tsc", *flags, "use.mts"], cwd=folder, check=True)


def test_a_static_library_links_into_a_c_program(tmp_path):
    example = ROOT / "models" / "example"
    tensorc("compile", example / "digits.onnx", "--target=wasm32", "--emit=static", cwd=tmp_path)
    command = ["clang", "--target=wasm32-wasi", "-w", "-I.", example / "main.c", "libdigits.a"]
    subprocess.run(command, cwd=tmp_path, check=True)
    script = f"""const wasi = new (require('wasi').WASI)({{
        version: 'preview1', args: ['digits', 'held_out.txt'], preopens: {{ '.': '{example}' }} }});
      const module = new WebAssembly.Module(fs.readFileSync('a.out'));
      const imports = {{ wasi_snapshot_preview1: wasi.wasiImport }};
      wasi.start(new WebAssembly.Instance(module, imports));"""
    printed = subprocess.check_output(["node", "-e", script], cwd=tmp_path, text=True)
    assert int(re.search(r"(\d+) of 300", printed)[1]) > 0.97 * 300


def arc(x, y, width, height, start, end):
    """Clockwise on the screen if `end` is larger, in turns from the right."""
    angles = np.linspace(start, end, 10) * math.tau
    return [(x + width * math.cos(a), y + height * math.sin(a)) for a in angles]


DRAWINGS = {
    "0": [arc(140, 140, 60, 95, 0, 1)],
    "2": [[*arc(110, 80, 35, 30, 0.5, 1.1), (80, 170), (160, 170)]],
    "4": [[(130, 40), (70, 160), (210, 160)], [(175, 90), (160, 250)]],
    "3": [[*arc(135, 90, 55, 45, 0.58, 1.25), *arc(135, 185, 65, 50, 0.75, 1.42)]],
}


@needs_browser
def test_the_page_recognises_drawn_digits(tmp_path):
    site = tmp_path / "site"
    command = [ROOT / "models" / "example" / "web" / "serve", "0", site]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://[\d.:]+", server.stdout.readline())[0]
            with open_page(url, tmp_path / "profile") as page:
                draw_digits(page)
                page.save_screenshot(tmp_path / "page.png")

                model = save_layer(tmp_path / "layer", 0)
                tensorc("compile", model, "--cpu=all", "-o", site / "layer.wasm")
                cpu, y = page.evaluate("""import('./layer.mjs').then(async ({ load }) => {
                    const model = await load();
                    const x = { data: Array(64).fill(1), dims: [1, 64] };
                    const { y } = await model.run({ x });
                    return [model.getInfo().cpu, [...y.data]];
                })""")
        finally:
            server.terminate()
    assert cpu == "relaxed-simd"
    np.testing.assert_allclose(y, np.tanh(layer_weight(0).sum(0)), atol=1e-5)
    assert sum((site / f"digits.{end}").stat().st_size for end in ("wasm", "mjs")) < 150_000


def draw_digits(page):
    while not page.evaluate("!!document.getElementById('clear')?.onclick"):
        time.sleep(0.05)

    def locate(name):
        return page.evaluate(f"(({{ x, y }}) => [x, y])({name}.getBoundingClientRect())")

    for digit, strokes in DRAWINGS.items():
        page.drag([np.add(locate("document.getElementById('clear')"), 5).tolist()])
        assert page.evaluate("digit.value") == ""
        for stroke in strokes:
            page.drag(np.add(stroke, locate("pad")).tolist())
        assert page.evaluate("digit.value") == digit
