"""docs/operators.md lists the ONNX operators of `tensorc ops`. To update it, run this file."""

import json
import textwrap

from support import ROOT, tensorc

PAGE = ROOT / "docs" / "operators.md"
MARKER = "<!-- The rest of this page is written by tests/e2e/test_operator_docs.py. -->\n"


def render():
    domains = {}
    for op in json.loads(tensorc("ops", "--json").stdout)["ops"]:
        since = f"&nbsp;({op['since']})" if op["since"] > 1 else ""
        mark = "†" if op.get("expanded") else ""
        domains.setdefault(op["domain"], []).append(f"{op['name']}{mark}{since}")
    lists = [
        f"\n### {domain}\n\n{textwrap.fill(', '.join(names), 100)}\n"
        for domain, names in domains.items()
        if domain != "openvino"
    ]
    return PAGE.read_text(encoding="utf-8").partition(MARKER)[0] + MARKER + "".join(lists)


def test_page_lists_every_operator():
    assert PAGE.read_text(encoding="utf-8") == render(), f"run `python {__file__}`"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
