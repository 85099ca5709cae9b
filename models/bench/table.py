"""A table that is printed as it is measured."""

from collections.abc import Sequence

_MIN_WIDTH = 9


class Table:
    def __init__(self, headings: Sequence[str], *, markdown: bool, first_width: int = 28) -> None:
        self._markdown = markdown
        self._widths = [first_width] + [max(len(text), _MIN_WIDTH) for text in headings[1:]]
        self.add(headings)
        if markdown:
            self.add(["---"] + ["--:"] * (len(headings) - 1))

    def add(self, cells: Sequence[str]) -> None:
        aligned = [
            cell.rjust(width) if column else cell.ljust(width)
            for column, (cell, width) in enumerate(zip(cells, self._widths, strict=True))
        ]
        print(f"| {' | '.join(aligned)} |" if self._markdown else "  ".join(aligned), flush=True)


def milliseconds(seconds: float) -> str:
    value = seconds * 1e3
    return f"{value:.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")
