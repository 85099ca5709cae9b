"""Draws speed-ups as an SVG bar chart."""

from html import escape
from pathlib import Path

_LABEL_WIDTH, _UNIT_WIDTH, _BAR_HEIGHT, _ROW_GAP, _TOP = 170, 220, 13, 10, 34
_COLOURS = ("#4477aa", "#ee7733", "#228833", "#aa3377")


def write_chart(path: Path, speedups: dict[str, dict[int, float]]) -> None:
    """`speedups` maps each row's name to its speed-up at each thread count."""
    thread_counts = list(next(iter(speedups.values())))
    row_height = _BAR_HEIGHT * len(thread_counts) + _ROW_GAP
    longest = max(1.0, *(max(row.values()) for row in speedups.values()))
    width, height = _LABEL_WIDTH + _UNIT_WIDTH * longest + 60, _TOP + row_height * len(speedups)

    shapes = [f'<rect width="{width:.0f}" height="{height}" fill="white"/>']
    for series, threads in enumerate(thread_counts):
        colour = _COLOURS[series % len(_COLOURS)]
        legend = f"{threads} thread{'s' * (threads > 1)}"
        shapes.append(f'<text x="{10 + 75 * series}" y="18" fill="{colour}">{legend}</text>')
        for index, row in enumerate(speedups.values()):
            y, length = _TOP + index * row_height + series * _BAR_HEIGHT, _UNIT_WIDTH * row[threads]
            end = _LABEL_WIDTH + length + 4
            shapes += [
                f'<rect x="{_LABEL_WIDTH}" y="{y}" width="{length:.0f}" height="{_BAR_HEIGHT - 1}"'
                f' fill="{colour}"/>',
                f'<text x="{end:.0f}" y="{y + 10}">{row[threads]:.2f}x</text>',
            ]
    for index, name in enumerate(speedups):
        y = _TOP + index * row_height + (row_height - _ROW_GAP) // 2 + 4
        shapes.append(
            f'<text x="{_LABEL_WIDTH - 8}" y="{y}" text-anchor="end">{escape(name)}</text>'
        )
    even = _LABEL_WIDTH + _UNIT_WIDTH
    shapes += [
        f'<line x1="{even}" y1="24" x2="{even}" y2="{height}" stroke="black"/>',
        f'<text x="{even}" y="18" text-anchor="middle">the faster peer</text>',
    ]
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height}"'
        ' font-family="sans-serif" font-size="12">'
    )
    path.write_text("\n".join([opening, *shapes, "</svg>", ""]))
