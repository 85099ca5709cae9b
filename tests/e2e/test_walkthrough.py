"""Follows docs/walkthrough.md, and holds its excerpts to what the compiler writes."""

import re
import shlex
import subprocess
import sys

from support import ROOT, tensorc

PAGE = (ROOT / "docs" / "walkthrough.md").read_text()


def block(language, text=PAGE):
    return re.search(rf"```{language}\n(.*?)```", text, re.S)[1]


def normalize(line):
    return re.sub(r"%[\w#-]+", "%", line.strip())


def assert_excerpt_of(excerpt, text, where):
    lines = map(normalize, text.splitlines())
    for wanted in excerpt.splitlines():
        pattern = ".*".join(re.escape(part.strip()) for part in normalize(wanted).split("..."))
        assert any(re.fullmatch(pattern, line) for line in lines), f"{where} lacks: {wanted}"


def test_walkthrough_is_true(tmp_path):
    subprocess.run([sys.executable, "-c", block("python")], cwd=tmp_path, check=True)
    remarks = tensorc(*shlex.split(block("sh"))[1:], cwd=tmp_path).stderr
    assert_excerpt_of(block("text"), remarks, "the output")
    dumps = sorted((tmp_path / "dumps").glob("*.mlir"))
    for section, dump in zip(PAGE.split("\n## ")[1:], dumps, strict=True):
        assert section.startswith(dump.stem.partition("-")[2])
        assert_excerpt_of(block("mlir", section), dump.read_text(), dump.name)
