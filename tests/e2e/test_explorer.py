"""The page that `--dump-dir` writes, as a browser shows it."""

import html
import re
import subprocess

import pytest
from browser import BROWSER, FLAGS, needs_browser
from support import parse_model, random, save_model, tensorc

HOSTILE = """</script><!-- <img src=x onerror="document.title='taken'"> @SCRIPT@"""
LAYERS = """g (float[batch, 512] x) => (float[batch, 512] y) {
    [dense0] a = MatMul(x, w0)
    [relu0] b = Relu(a)
    [dense1] c = MatMul(b, w1)
    [relu1] d = Relu(c)
    [last] y = MatMul(d, w0)
}"""

pytestmark = needs_browser


@pytest.fixture(scope="module")
def show(tmp_path_factory):
    """show(address) is the page's title, list of nodes and view, after its script has run."""
    folder = tmp_path_factory.mktemp("explorer")
    model = parse_model(LAYERS, {f"w{n}": random((512, 512), seed=n) for n in range(2)})
    model.graph.node[-1].name = HOSTILE
    return dump(model, folder)


def dump(model, folder):
    path = save_model(model, folder / "layers")
    tensorc("compile", path, "-o", folder / "libm.so", "--dump-dir", folder)

    def load(address):
        url = f"{(folder / 'index.html').as_uri()}#{address}"
        command = [BROWSER, *FLAGS, f"--user-data-dir={folder / 'profile'}", "--dump-dom", url]
        page = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
        pattern = r'<title>(.*?)</title>.*<div id="nodes">(.*?)</aside>.*?<main[^>]*>(.*?)</main>'
        return re.search(pattern, page, re.S).groups()

    return load


def text_of(markup):
    return html.unescape(re.sub(r"<[^>]*>", "", markup))


def test_node_shows_its_ir_kernel_and_remarks(show):
    view = text_of(show("node=0&stage=import")[2])
    assert view.startswith("dense0 MatMul")
    assert view.count("linalg.matmul") == 1 and "// [batch, 512]" in view
    assert re.search(r"In kernel \w+, with relu0", view)
    assert "batch-reduce GEMM" in view


def test_node_of_a_merged_kernel_shows_that_kernel(show):
    view = text_of(show("node=2&stage=tile")[2])
    assert view.count("tensorc.launch") == 1
    assert "linalg.batch_reduce_matmul" in view


def test_kernel_graph_and_arena(show):
    graph = show("view=kernels&node=2")[2]
    kinds = re.findall(r'<a [^>]*class="([^"]*)"', graph)
    assert kinds == ["input", "kernel", "kernel chosen", "kernel", "output"]
    assert graph.count("<path") == 4
    arena = show("view=arena")[2]
    assert arena.count('class="buffer') == 2
    assert "[1, 512], 2 KiB" in arena


def test_graph_folds_all_layers_but_that_of_the_chosen_node(tmp_path):
    layers = range(12)
    past = ", ".join(f"float[b, past, 8] past{n}" for n in layers)
    present = ", ".join(f"float[b, total, 8] present{n}" for n in layers)
    nodes = " ".join(
        f"""[dense{n}] k{n} = MatMul(x{n}, w{n})
        present{n} = Concat<axis = 1>(past{n}, k{n})
        s{n} = Einsum<equation = "bqd,bkd->bqk">(x{n}, present{n})
        x{n + 1} = MatMul(s{n}, present{n})"""
        for n in layers
    )
    text = f"g (float[b, n, 8] x0, {past}) => (float[b, n, 8] x12, {present}) {{ {nodes} }}"
    show = dump(parse_model(text, {f"w{n}": random((8, 8), seed=n) for n in layers}), tmp_path)

    def list_shown(address):
        graph = show(f"view=kernels&{address}")[2]
        return re.findall(r">past(\d+)<", graph), re.findall(r">(\d+ more like \w+ \w+)<", graph)

    folds = ["4 more like that below", "6 more like that above"]
    assert list_shown("node=20") == (["0", "5"], folds)  # The first has kernels of its own.
    assert list_shown("node=20&all=1") == ([*map(str, layers)], [])


def test_a_name_stays_text(show):
    title, nodes, view = show("node=4")
    assert title.endswith("layers.onnx - tensorc")
    assert HOSTILE in text_of(nodes) and text_of(view).startswith(HOSTILE)
    assert "<img" not in nodes + view
