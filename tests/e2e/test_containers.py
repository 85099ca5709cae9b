"""Sequences, optionals and maps as inputs and outputs, and sequences of irregular shapes."""

import json
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from support import random, save_model, tensorc

from tensorc import InferenceSession, InputError

MIXED = """
    <ir_version: 10, opset_import: ["" : 21, "ai.onnx.ml" : 3]>
    g (seq(float[?, ?]) images, string[n] names, optional(float[2]) bias, float[m, 2] scores)
      => (seq(float[?, ?]) negated, string[n] greetings, optional(float[2]) same,
          seq(map(string, float)) classes) {
      negated = SequenceMap(images) <body = each (float[?, ?] a) => (float[?, ?] b) { b = Neg(a) }>
      mark = Constant<value_string = "!">()
      greetings = StringConcat(names, mark)
      same = Identity(bias)
      classes = ai.onnx.ml.ZipMap<classlabels_strings = ["no", "yes"]>(scores)
    }"""
FEEDS = {
    "images": [random((2, 3)), random((0, 4)), random((5, 1))],
    "names": np.array(["a", "ß"], object),
    "bias": np.float32([1, 2]),
    "scores": random((3, 2)),
}


def ragged(*shapes):
    return [random(shape, seed=seed) for seed, shape in enumerate(shapes)]


def test_python_takes_and_gives_lists_dicts_and_none(compile_model):
    model = compile_model(MIXED)
    model.check(FEEDS)
    assert [port.type for port in model.session.get_outputs()] == [
        "seq(tensor(float))",
        "tensor(string)",
        "optional(tensor(float))",
        "seq(map(string,tensor(float)))",
    ]
    bare = {"images": [], "names": [], "scores": random((0, 2))}
    for feeds in (bare, bare | {"bias": None}):
        negated, _, same, classes = model.run(feeds)
        assert (negated, same, classes) == ([], None, [])
    with pytest.raises(InputError, match="an item of input 'images': the rank is 1"):
        model.run(FEEDS | {"images": ragged(3)})
    with pytest.raises(InputError, match="must be a list"):
        model.run(FEEDS | {"images": random((1, 2, 3))})


def test_c_takes_and_gives_them(tmp_path):
    tensorc("compile", save_model(MIXED, tmp_path / "mixed"), "-o", tmp_path / "libmixed.a")
    source = Path(__file__).with_name("containers_caller.c")
    flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-fsanitize=address", "-I."]
    subprocess.run(["clang", *flags, source, "libmixed.a", "-lm"], cwd=tmp_path, check=True)
    subprocess.run([tmp_path / "a.out"], check=True)


def test_check_reads_them_from_protobuf_files(tmp_path):
    save_model(MIXED, tmp_path / "model")
    data = tmp_path / "test_data_set_0"
    data.mkdir()

    def write(name, proto):
        (data / f"{name}.pb").write_bytes(proto.SerializeToString())

    classes = [{"yes": row[1], "no": row[0]} for row in FEEDS["scores"]]
    write("input_0", numpy_helper.from_list(FEEDS["images"]))
    write("input_1", numpy_helper.from_array(FEEDS["names"]))
    write("input_2", numpy_helper.from_optional(FEEDS["bias"]))
    write("input_3", numpy_helper.from_array(FEEDS["scores"]))
    write("output_0", numpy_helper.from_list([-image for image in FEEDS["images"]]))
    write("output_1", numpy_helper.from_array(FEEDS["names"] + "!"))
    write("output_2", numpy_helper.from_optional(FEEDS["bias"]))
    write("output_3", numpy_helper.from_list(classes))
    assert "1 pass" in tensorc("check", tmp_path).stdout
    classes[2]["no"] += 1
    write("output_3", numpy_helper.from_list(classes))
    assert "'classes/2/values': 1 of 2" in tensorc("check", tmp_path, status=1).stdout
    write("input_2", onnx.OptionalProto(name="bias"))
    assert "'same' is none, but float32[2]" in tensorc("check", tmp_path, status=1).stdout


def test_run_inspect_and_bench_take_them(compile_model, tmp_path):
    library = compile_model(MIXED).library
    np.savez(tmp_path / "images.npz", *FEEDS["images"])
    np.savez(tmp_path / "rest.npz", names=["a"], scores=FEEDS["scores"])
    inputs = ["--input", f"images={tmp_path}/images.npz", "--input", tmp_path / "rest.npz"]
    printed = tensorc("run", library, *inputs, "--output-dir", tmp_path / "out").stdout
    assert "same: none" in printed
    assert (np.load(tmp_path / "out/negated/2.npy") == -FEEDS["images"][2]).all()
    assert np.load(tmp_path / "out/classes/1/keys.npy").tolist() == ["no", "yes"]
    ports = json.loads(tensorc("inspect", library, "--json").stdout)
    assert ports["inputs"][0]["sequence"] and ports["outputs"][3]["key_type"] == "string"
    tensorc("bench", library, "--runs", 1)


def test_a_map_passes_through(tmp_path):
    path = save_model("g (map(string, float) x) => (map(string, float) x) {}", tmp_path / "map")
    session = InferenceSession(path)
    for entries in ({"b": 1.5, "a": -2.0}, {}):
        assert session.run(None, {"x": entries}) == [entries]


def test_items_differ_on_several_axes(compile_model):
    model = compile_model("""
        g (seq(float[?, 2, ?]) s, float[a, b, c] x, int64 at)
          => (float[?, ?, ?] item, seq(float[?, ?, ?]) longer, seq(float[?, 2, ?]) shorter) {
          longer = SequenceInsert(s, x, at)
          item = SequenceAt(s, at)
          shorter = SequenceErase(s, at)
        }""")
    for at in (0, 1, -1):
        model.check(s=ragged((1, 2, 3), (0, 2, 2), (4, 2, 5)), x=random((3, 1, 2)), at=np.array(at))


@pytest.mark.parametrize(
    ("attributes", "shapes"),
    [
        ("axis = 0", [(2, 3), (0, 3), (1, 3)]),
        ("axis = 1", [(2, 3), (2, 0), (2, 1)]),
        ("axis = 1, new_axis = 1", [(2, 3), (2, 3)]),
    ],
)
def test_an_input_sequence_is_concatenated(compile_model, attributes, shapes):
    model = compile_model(
        f"g (seq(float[?, ?]) s) => (float[] y) {{ y = ConcatFromSequence<{attributes}>(s) }}"
    )
    model.check(s=ragged(*shapes))
    with pytest.raises(InputError, match="the tensors of a sequence"):
        model.run(s=ragged((2, 3), (4, 5)))


def test_a_loop_collects_tensors_of_any_shapes(compile_model):
    model = compile_model("""
        g (float[n, m] x, int64 trips, int64[k] sizes) => (seq(float[]) all, seq(float[]) columns)
        <int64[2] zeros = {0, 0}, int64[2] ones = {1, 1}> {
          first = SequenceConstruct(zeros_f)
          zeros_f = Cast<to = 1>(zeros)
          all = Loop(trips, "", first) <body = step (int64 i, bool c, seq(float[]) s)
              => (bool more, seq(float[]) grown) {
            more = Identity(c)
            ends = Add(ones, i)
            corner = Slice(x, zeros, ends)
            grown = SequenceInsert(s, corner)
          }>
          columns = SplitToSequence<axis = 1>(x, sizes)
        }""")
    for trips in (0, 1, 4):
        model.check(x=random((3, 5)), trips=np.array(trips), sizes=np.int64([2, 0, 3]))


def test_sequence_map_reads_an_outer_value(compile_model):
    model = compile_model("""
        g (float[n, 2] a, float[m, 2] b) => (float[?, 2] y) <float[2] gain = {2, 3}> {
          list = SequenceConstruct(a, b)
          mapped = SequenceMap(list) <body = each (float[?, 2] item) => (float[?, 2] scaled) {
            scaled = Mul(item, gain)
          }>
          y = ConcatFromSequence<axis = 0>(mapped)
        }""")
    model.check(a=random((3, 2)), b=random((1, 2)))


def test_repeat_interleave_as_torch_writes_it(compile_model):
    model = compile_model("""
        g (float[n, 3] x, int64[n] counts) => (float[?, 3] y) <int64[1] width = {3}> {
          size = Shape(counts)
          ones = ConstantOfShape<value = int64[1] {1}>(size)
          rows = SplitToSequence(x, ones)
          each = SplitToSequence(counts, ones)
          trips = SequenceLength(rows)
          none = SequenceEmpty<dtype = 1>()
          runs = Loop(trips, "", none) <body = step (int64 i, bool c, seq(float[]) done)
              => (bool more, seq(float[]) grown) {
            more = Identity(c)
            row = SequenceAt(rows, i)
            count = SequenceAt(each, i)
            target = Concat<axis = 0>(count, width)
            run = Expand(row, target)
            grown = SequenceInsert(done, run)
          }>
          y = ConcatFromSequence<axis = 0>(runs)
        }""")
    for counts in ([1, 0, 3, 2], [4], [0, 0]):
        model.check(x=random((len(counts), 3)), counts=np.int64(counts))
