"""Tensors of strings, and the operators on their characters."""

import itertools
import random as chance

import numpy as np
import pytest
from onnx import helper
from support import make_model, parse_model, tensorc

from tensorc import InputError

WORDS = ["", "cat", "Cat", "naïve", "猫", "a b", "nul\0inside", "cat" * 2000]
TEXTS = [
    "The quick  brown fox, a_b; and 42 Äpfel!",
    "",
    "   ",
    " x ",
    "ΑΒΓ δεζ İı\nline two\n",
    ",,a,,bc,",
    "😀 ok",
]


def strings(values):
    return np.array(values, object)


def one_node(op, outputs=("y",), shape=("n",), **attributes):
    node = helper.make_node(op, ["x"], outputs, **attributes)
    return make_model([node], {"x": (object, list(shape))})


def test_strings_move_and_compare_like_numbers(compile_model):
    model = compile_model("""
        g (string[n] x, int64[k] at) => (string[?] y, bool[n] same, string[n] kept, string[?] all)
        <string[2] names = {"cat", "dog"}> {
          cat = Constant<value_string = "cat">()
          other = Constant<value_strings = ["other"]>()
          all = Concat<axis = 0>(names, x)
          y = Gather(all, at)
          same = Equal(x, cat)
          kept = Where(same, other, x)
        }""")
    many = [f"word{number % 700}" for number in range(3000)]
    for words in (WORDS, [], many, WORDS):
        model.check(x=strings(words), at=np.int64([0, 1, len(words) + 1]))
    assert [port.type for port in model.session.get_inputs()] == ["tensor(string)", "tensor(int64)"]
    for given in (["cat", "猫"], np.array(["cat", "猫"]), strings(["猫", "", b"cat"])[::-2]):
        assert model.run(x=given, at=[2, 3])[0].tolist() == ["cat", "猫"]
    with pytest.raises(InputError, match="float32, but must be string"):
        model.run(x=np.float32([1]), at=[0])


def test_arithmetic_on_strings_is_refused(compile_error):
    assert "must be numbers, not strings" in compile_error("""
        g (string[3] x, int64[2] at, string[2] more) => (string[3] y) {
          y = ScatterElements<reduction = "add">(x, at, more)
        }""")


def test_only_a_model_with_strings_holds_their_code(compile_model):
    numbers = compile_model("g (int64[n] x) => (int64[n] y) { y = Identity(x) }")
    words = compile_model("g (string[n] x) => (string[n] y) { y = Identity(x) }")
    message = b"strings and containers"
    assert message in words.library.read_bytes()
    assert message not in numbers.library.read_bytes()


def test_concat_broadcasts_and_equals_a_constant(compile_model):
    model = compile_model("""
        g (string[n, 1] a, string[m] b) => (string[n, m] y, bool[n, m] same) {
          y = StringConcat(a, b)
          word = Constant<value_string = "catCat">()
          same = Equal(y, word)
        }""")
    for words in (WORDS, WORDS[1:2]):
        model.check(a=strings(words)[:, None], b=strings(WORDS))


@pytest.mark.parametrize(
    "options", [{}, {"maxsplit": 1}, {"delimiter": ","}, {"delimiter": ",,", "maxsplit": 1}]
)
def test_split(compile_model, options):
    model = compile_model(one_node("StringSplit", ["y", "counts"], **options))
    for texts in (TEXTS, ["a", "b c"]):
        model.check(x=strings(texts))
    assert model.run(x=[""])[0].shape == (1, 0)


@pytest.mark.parametrize(
    "options",
    [
        {"tokenexp": "[a-zA-Z0-9_]+", "mincharnum": 2},
        {"tokenexp": r"\b\w\w+\b|\pL", "mark": 1},
        {"tokenexp": "."},
        {"separators": [" ", r"[,;]+|\n"], "mincharnum": 2, "mark": 1},
    ],
)
def test_tokenizer(compile_model, options):
    options = {"mark": 0, "mincharnum": 1, "pad_value": "#"} | options
    model = compile_model(one_node("Tokenizer", shape=["n", 1], domain="com.microsoft", **options))
    for texts in (TEXTS, [""]):
        model.check(x=strings(texts)[:, None])
    with pytest.raises(InputError, match="not UTF-8 from its byte 1"):
        model.run(x=strings([[b"a\xff"]]))


@pytest.mark.parametrize(
    "options",
    [
        {"case_change_action": "UPPER"},
        {"case_change_action": "LOWER", "stopwords": ["CAT", "NAÏVE"]},
        {"stopwords": ["cat"], "is_case_sensitive": 1},
    ],
)
def test_normalizer(compile_model, options):
    model = compile_model(one_node("StringNormalizer", locale="C.UTF-8", **options))
    for words in (WORDS[:6] + TEXTS, ["cat"]):
        model.check(x=strings(words))


PATTERNS = [
    r"",
    r"(a|b)*abb",
    r"a{2}b{1,}[^a]{0,2}",
    r"a{,2}|a{x",
    r"(?i)k(?-i:a)\x{e4}?",
    r"(?P<word>\w+?)\b.\B.*",
    r"(?m)a$\n^b|(?s:\A.\z)",
    r"[]a-b[:upper:]\d]+",
    r"\Qa{\E+|\141\n|\p{Greek}\PL",
    r"(a*)*(|b)+",
]


def test_patterns_match_as_in_re2(compile_model):
    nodes = [
        helper.make_node("RegexFullMatch", ["x"], [f"y{index}"], pattern=pattern)
        for index, pattern in enumerate(PATTERNS)
    ]
    outputs = [node.output[0] for node in nodes]
    model = compile_model(make_model(nodes, {"x": (object, ["n"])}, outputs))
    letters = "ab{K\u212aÄλ]1 \n"
    texts = ["".join(t) for n in range(4) for t in itertools.product(letters, repeat=n)]
    draw = chance.Random(0)
    texts += ["".join(draw.choices("aab 1", k=draw.randrange(4, 9))) for _ in range(2000)]
    assert all(found.any() for found in model.check(x=strings([*texts, "a{,2}"])))


@pytest.mark.parametrize(
    ("pattern", "message"), [("a(b", "missing )"), ("[ab]*a[ab]{30}", "past the limit")]
)
def test_a_bad_pattern_is_refused(compile_error, pattern, message):
    assert message in compile_error(one_node("RegexFullMatch", pattern=pattern))


def test_casts(compile_model):
    model = compile_model("""
        g (float[?] f, int64[?] i, uint64[?] u, bool[?] b, string[?] real, string[?] whole)
          => (string[?] fs, string[?] is, string[?] us, string[?] bs, double[?] d, int32[?] w) {
          fs = Cast<to = 8>(f)
          is = Cast<to = 8>(i)
          us = Cast<to = 8>(u)
          bs = Cast<to = 8>(b)
          d = Cast<to = 11>(real)
          w = Cast<to = 6>(whole)
        }""")
    feeds = {
        "f": np.float32([0.1, -2, 1e20, 3e-9, np.nan, np.inf, -np.inf]),
        "i": np.int64([0, -(2**63), 7]),
        "u": np.uint64([2**64 - 1]),
        "b": np.array([True, False]),
        "real": strings(["0.5", " -1e-3", "+INF", "nan", "7", "2,5"]),
        "whole": strings(["12", "-3", " +4", "100.5"]),
    }
    model.check(feeds)
    with pytest.raises(InputError, match="'many' cannot be cast to an integer"):
        model.run(feeds | {"whole": ["many"]})


@pytest.mark.parametrize("is_sorted", [0, 1])
def test_unique_orders_strings_by_their_bytes(compile_model, is_sorted):
    model = compile_model(one_node("Unique", ["y", "first", "places", "counts"], sorted=is_sorted))
    model.check(x=strings([*WORDS[:6], "catalogues", "catalogued", "cat", "zebra", "Cat"]))


def test_run_reads_and_writes_numpy_strings(tmp_path):
    path = tmp_path / "twice.onnx"
    text = "g (string[n, m] x) => (string[n, m] y) { y = StringConcat(x, x) }"
    path.write_bytes(parse_model(text).SerializeToString())
    words = np.array([["é", "猫 b"], ["", "xyz"]])
    np.save(tmp_path / "x.npy", np.asfortranarray(words))
    printed = tensorc("run", path, "--input", tmp_path / "x.npy").stdout
    assert printed == 'y: string[2, 2]\n  "éé" "猫 b猫 b" "" "xyzxyz"\n'
    tensorc("run", path, "--input", tmp_path / "x.npy", "--output-dir", tmp_path)
    assert np.load(tmp_path / "y.npy").tolist() == np.char.add(words, words).tolist()
