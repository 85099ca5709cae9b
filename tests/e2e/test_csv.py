"""`tensorc run` on CSV files, as spreadsheets and pandas save them."""

import re
import subprocess
import sys

import pytest
from programs import require
from support import ROOT, Compiled, save_model, tensorc

NAMED = """g (float[n, 1] Size__m_, string[n] city, int64[n, 1] rooms)
    => (float[n, 1] size, string[n] place, int64[n, 1] count) {
    size = Identity(Size__m_)  place = Identity(city)  count = Identity(rooms) }"""
MATRIX = "g (float[n, 3] x) => (float[n, 3] y) { y = Identity(x) }"
LONE = "g (double[n] x) => (double[n] y) { y = Identity(x) }"

CLEAN = 'Size (m),city,rooms\n1234.5,"Köln, ""Alt""",3\n,Oslo,9007199254740993\n-0.1,,1\n'
RESULT = 'size,place,count\n1234.5,"Köln, ""Alt""",3\nnan,Oslo,9007199254740993\n-0.1,"",1\n'
GERMAN = 'Size (m);city;rooms\n1.234,5;"Köln, ""Alt""";3\nNA;Oslo;9007199254740993\n-0,1;;1,0\n'


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """run(model, contents, *flags) gives the result of the command."""
    folder = tmp_path_factory.mktemp("csv")
    models = enumerate((NAMED, MATRIX, LONE))
    libraries = {text: Compiled(text, folder / f"model{i}").library for i, text in models}

    def run_one(model, contents, *flags, status=0):
        path = folder / "rows.csv"
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return tensorc("run", libraries[model], "--input", path, *flags, status=status)

    return run_one


@pytest.mark.parametrize(
    "contents",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n") + ",,\n,,\n",
        CLEAN.replace("\n", ",\n").replace("Size (m),city,rooms", '"SIZE_M", City ,rooms'),
        CLEAN.replace("1234.5", '"1,234.50"').replace("-0.1", "\N{MINUS SIGN}1E-1"),
        "Flats for sale,,\nExported,2024-01-02,\n,,\n" + CLEAN,
        GERMAN,
        "sep=;\n" + GERMAN,
        GERMAN.replace(";", "\t").encode("utf-16"),
        ',rooms,note,city,Size (m)\n0,3,"two\nlines","Köln, ""Alt""",1234.5\n'
        '1,9007199254740993,5" pipe,Oslo,#N/A\n2,TRUE,,,-.1\n',
    ],
)
def test_saved_forms_give_one_result(run, contents):
    result = run(NAMED, contents)
    assert (result.stdout, result.stderr) == (RESULT, "")


@pytest.mark.parametrize(
    ("contents", "flags"),
    [
        ("a,b,c\n,2,3.5\n,,\n4,5,6\n", []),
        (",2,3.5\n,,\n4,5,6\n", []),
        (";2;3,5\n;;\n4;5;6\n", []),
        (",0,1,2\n0,,2,3.5\n1,,,\n2,4,5,6\n", []),
        ("Report,,\na,b,c\n,2,3.5\n,,\n4,5,6\n,,\n", []),
        ('c,id,"a,1",b\n3.5,p,,2\n,q,,\n6,r,4,5\n', ["--columns", '"a,1",b,c']),
        ("c,a,b\n3.5,,2\n,,\n6,4,5\n", ["--columns", "x=a,b", "--columns", "x=c"]),
        ("a;b;c\n;2;3,500\n;;\n4;5;6\n", ["--decimal", ","]),
    ],
)
def test_matrix_input(run, contents, flags):
    assert run(MATRIX, contents, *flags).stdout == "y_0,y_1,y_2\nnan,2,3.5\nnan,nan,nan\n4,5,6\n"


@pytest.mark.parametrize(
    ("contents", "warning"),
    [
        ("c,b,a\n1,2,3\n", "input 'x' takes the columns in the file's order"),
        ("0,1,2\n1,2,3\n", "row 1 is taken to be a header"),
        ("a,b,c\n1,2,3\n4,5\n", "row 3 has fewer cells than the header"),
    ],
)
def test_assumption_is_stated(run, contents, warning):
    assert warning in run(MATRIX, contents).stderr


@pytest.mark.parametrize("contents", ["x\n0.1\n\n2\n", "x\n0,1\n\n2,0\n", "id,x\n1,0.1\n2,\n3,2\n"])
def test_lone_column_keeps_its_empty_cells(run, contents):
    assert run(LONE, contents).stdout == "y\n0.1\nnan\n2\n"


def test_rows_above_a_late_header_are_not_dropped_in_silence(run):
    assert "row 3 is taken to be the header" in run(LONE, "a\n1\nx\n2\n").stderr


def test_model_for_one_row_says_how_to_take_more(tmp_path):
    model = save_model(MATRIX.replace("[n,", "[1,"), tmp_path / "model")
    (tmp_path / "rows.csv").write_text("1,2,3\n4,5,6\n")
    arguments = ["run", model, "--input", tmp_path / "rows.csv"]
    assert "--shape x=rows,3" in tensorc(*arguments, status=1).stderr
    assert tensorc(*arguments, "--shape", "x=rows,3").stdout.endswith("\n1,2,3\n4,5,6\n")


def test_result_goes_to_a_file_with_every_digit(run, tmp_path):
    assert run(LONE, "x\n0.30000000000000004\n", "-o", tmp_path / "out.csv").stdout == ""
    assert (tmp_path / "out.csv").read_text() == "y\n0.30000000000000004\n"
    assert run(LONE, "x\n").stdout == "y\n"


@pytest.mark.parametrize(
    ("model", "contents", "message"),
    [
        (NAMED, CLEAN + "\nbig,Rome,2\n", "row 6, column 'Size (m)': 'big' is not a number"),
        (NAMED, CLEAN + "1,Rome,2.5\n", "row 5, column 'rooms': '2.5' does not fit int64"),
        (NAMED, CLEAN + "1e39,Rome,2\n", "row 5, column 'Size (m)': '1e39' does not fit float32"),
        (NAMED, CLEAN + "1,Rome,\n", "row 5, column 'rooms': '' is a missing value"),
        (NAMED, CLEAN + '"1,5",Rome,2\n', "'1,5' is not a number with the decimal mark '.'"),
        (
            NAMED,
            CLEAN + "1,Rome, Italy,2\n",
            "row 5, column 4: '2' is beyond the table's 3 columns",
        ),
        (NAMED, CLEAN + '1,"Rome,2\n2,Oslo,3\n', "row 5: a quote is never closed"),
        (NAMED, CLEAN.encode("cp1252"), 'is not UTF-8; save the file as "CSV UTF-8"'),
        (NAMED, CLEAN.replace("city", "town"), "no column 'city'; the file has 'Size (m)', 'town'"),
        (NAMED, "Size (m),city,rooms,rooms\n1,a,2,3\n", "more than one column 'rooms'"),
        (NAMED, "", "neither a header nor a row of numbers"),
        (MATRIX, "a,b,c,label\n1,2,3,4\n", "input 'x' takes 3 columns, not 4; name them"),
        (MATRIX, "a;b;c\n1,234;2;3\n", "row 2, column 'a': '1,234' may have a decimal mark"),
        (MATRIX, "1,2,3\n4,five,6\n", "row 2, column 2: 'five' is not a number"),
        (MATRIX, "1,two,3\n4,5,6\n", "row 1, column 2: 'two' is not a number"),
        (LONE, "a,b\n1,2\n", "input 'x' takes 1 columns, not 2"),
    ],
)
def test_bad_file_is_explained(run, model, contents, message):
    assert message in run(model, contents, status=1).stderr


def test_page_takes_a_pipeline_to_a_program_and_a_table(tmp_path):
    require("cc")
    page = (ROOT / "docs" / "tabular.md").read_text()

    def block(language):
        return re.search(rf"```{language}\n(.*?)```", page, re.S)[1]

    subprocess.run([sys.executable, "-c", block("python")], cwd=tmp_path, check=True)
    (tmp_path / "main.c").write_text(block("c"))
    command = ["sh", "-ec", block("sh")]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert printed.stdout == block("text"), printed.stderr

    (tmp_path / "customers.csv").write_text("plan,months\nfree,2\n")
    table = tensorc("run", "libchurn.so", "--input", "customers.csv", cwd=tmp_path).stdout
    assert table.startswith("label,probabilities_0,probabilities_1\nleaves,")
