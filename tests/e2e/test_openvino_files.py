"""The ways in which an IR file may be written, and those in which it may be broken."""

import numpy as np
import pytest
from support import assert_close, random, tensorc

WEIGHTS = random((3,))
BIN = b"?" + WEIGHTS.tobytes()  # The first byte leaves the floats unaligned.
LAYERS = [
    '<layer id="0" name="x" type="Parameter" version="opset1">'
    '<data shape="?,3,2" element_type="f32"/><output><port id="0" names="x"/></output></layer>',
    '<layer id="1" name="w" type="Const" version="opset1">'
    '<data element_type="f32" shape="3, 1" offset="1" size="12"/>'
    '<output><port id="0"/></output></layer>',
    '<layer id="2" name="minus" type="Subtract" version="opset1"><data auto_broadcast="numpy"/>'
    '<input><port id="7"/><port id="4"/></input><output><port id="5" names="d"/></output></layer>',
    '<layer id="3" name="sum" type="CumSum" version="opset3"><data reverse="true"/>'
    '<input><port id="0"/></input><output><port id="1" names="a\\,b"/></output></layer>',
    '<layer id="4" name="end" type="Result" version="opset1"><input><port id="0"/></input></layer>',
]
EDGES = [
    '<edge from-layer="0" from-port="0" to-layer="2" to-port="7"/>',
    '<edge from-layer="1" from-port="0" to-layer="2" to-port="4"/>',
    '<edge from-layer="2" from-port="5" to-layer="3" to-port="0"/>',
    '<edge from-layer="3" from-port="1" to-layer="4" to-port="0"/>',
]


def document(layers=LAYERS, edges=EDGES):
    """The layers are on lines 3 to 7, and the edges on lines 9 to 12."""
    lines = ['<?xml version="1.0"?>', '<net name="n" version="11"><layers>', *layers]
    return "\n".join([*lines, "</layers><edges>", *edges, "</edges></net>"])


def edit(old, new):
    assert old in document()
    return document().replace(old, new)


@pytest.fixture
def write(tmp_path):
    def write_files(text, weights=BIN):
        (tmp_path / "m.xml").write_bytes(text.encode())
        if weights is not None:
            (tmp_path / "m.bin").write_bytes(weights)
        return tmp_path / "m.xml"

    return write_files


def paddle(axis):
    text = edit('"numpy"', f'"pdpd" auto_broadcast.auto_broadcast_axis="{axis}"')
    return text.replace('shape="3, 1"', 'shape="3"')


SPELLINGS = {
    "plain": document(),
    "byte-order mark and CRLF": "\ufeff" + document().replace("\n", "\r\n"),
    "comments": document().replace("><", "><!-- <layer> --><"),
    "reordered attributes": edit('id="2" name="minus"', 'name="minus" id="2"'),
    "unsorted": document(LAYERS[::-1], EDGES[::-1]),
    "version 10": edit('version="11"', 'version="10"'),
    "letter case": edit("f32", "FP32").replace("Subtract", "subtract").replace("true", "True"),
    "numbers for flags and dimensions": edit("true", "1").replace("?,3,2", "-1, 3, 2..2"),
    "pdpd broadcasting": paddle(1),
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_gives_the_same_result(text, write, compile_model):
    model = compile_model(write(text))
    x = random((5, 3, 2))
    assert_close(model.run(x=x), [np.cumsum((x - WEIGHTS[:, None])[::-1], 0)[::-1]])
    assert [port.name for port in model.session.get_outputs()] == ["a,b"]


def test_output_flag_and_output_names_choose_the_outputs(write, compile_model):
    path = write(edit('name="end"', 'name="end" output_names="total"'))
    model = compile_model(path, "--output", "d", "--output", "total")
    x = random((1, 3, 2))
    assert_close(model.run(x=x), [x - WEIGHTS[:, None]] * 2)


def test_upper_case_endings(write, compile_model):
    path = write(document())
    path.with_suffix(".bin").rename(path.with_name("M.BIN"))
    model = compile_model(path.rename(path.with_name("M.XML")))
    x = random((1, 3, 2))
    assert_close(model.run(x=x), [x - WEIGHTS[:, None]])


def test_shape_flag_gives_an_unknown_rank(write, compile_model, compile_error):
    path = write(edit("?,3,2", "..."))
    assert "--shape x=" in compile_error(path)
    assert compile_model(path, "--shape", "x=3,n").session.get_outputs()[0].shape == [3, "n"]


FAULTS = {
    "empty": ("", ["empty"]),
    "cut short": (document()[:400], ["line 5", "malformed"]),
    "not IR": ("<html/>", ["not OpenVINO IR"]),
    "old version": (edit('version="11"', 'version="7"'), ["line 2", "version '7'"]),
    "pre-process": (edit("</net>", "<pre-process><channel/></pre-process></net>"), ["pre-process"]),
    "dangling edge": (edit('from-layer="1"', 'from-layer="9"'), ["line 10", "'9'", "'minus'"]),
    "wrong port": (edit('to-port="4"', 'to-port="1"'), ["line 10", "port '1'", "'minus'"]),
    "missing edge": (document(edges=EDGES[1:]), ["line 5", "'minus'", "no edge"]),
    "cycle": (
        edit('from-layer="0" from-port="0"', 'from-layer="3" from-port="1"'),
        ["line 5", "'minus'", "cycle"],
    ),
    "repeated id": (edit('layer id="1"', 'layer id="0"'), ["line 4", "'w'", "'x'"]),
    "unknown ops": (
        edit("Subtract", "Blend").replace("opset3", "extension"),
        ["'minus' (Blend, opset1, line 5)", "'sum' (CumSum, extension, line 6)"],
    ),
    "mixed types": (edit('"f32" shape', '"i32" shape'), ["line 5", "float32 and int32"]),
    "wrong kind of type": (edit("Subtract", "LogicalOr"), ["line 5", "float32, not bools"]),
    "wrong arity": (edit("Subtract", "Abs"), ["line 5", "2 inputs, but takes 1"]),
    "no broadcasting": (edit("numpy", "none"), ["line 5", "'minus'", "must be equal"]),
    "pdpd on the wrong axis": (paddle(2), ["line 5", "'minus'"]),
    "bad attribute": (edit("true", "maybe"), ["line 6", "'reverse' is 'maybe'"]),
    "carriage returns": (edit("true", "maybe").replace("\n", "\r"), ["line 6"]),
    "bad shape": (edit("?,3,2", "3,x"), ["line 3", "'3,x' is not a shape"]),
    "size too small": (edit('size="12"', 'size="8"'), ["line 4", "12 bytes"]),
}


@pytest.mark.parametrize(("text", "facts"), FAULTS.values(), ids=FAULTS)
def test_fault_is_named(text, facts, write, compile_error):
    message = compile_error(write(text))
    for fact in ["m.xml", *facts]:
        assert fact in message


@pytest.mark.parametrize(("weights", "fact"), [(None, "cannot read"), (bytes(12), "has only 12")])
def test_missing_or_short_weights_are_named(weights, fact, write, compile_error):
    message = compile_error(write(document(), weights))
    for expected in ("line 4", "'w'", "m.bin", fact):
        assert expected in message


def test_inspect_describes_a_model_that_does_not_import(write):
    result = tensorc("inspect", write(edit("Subtract", "Blend")), status=None)
    assert "Blend" in result.stdout
