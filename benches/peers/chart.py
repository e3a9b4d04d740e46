#!/usr/bin/env python3
"""Draw docs/images/peers.svg from the first table of docs/performance.md."""

import itertools
from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parents[2] / "docs"
WIDTH, TOP, ROW, BAR_WIDTH = 760, 56, 26, 190
# A panel's title, the column that it draws, and its left edge.
PANELS = [
    ("times as fast as the fastest peer", "peer ÷ ours", 110),
    ("times as fast as Spark", "Spark ÷ ours", 480),
]


def read_table() -> list[dict[str, str]]:
    lines = (DOCS / "performance.md").read_text(encoding="utf-8").splitlines()
    from_table = itertools.dropwhile(lambda line: not line.startswith("|"), lines)
    table = itertools.takewhile(lambda line: line.startswith("|"), from_table)
    names, _, *rows = ([cell.strip(" `*") for cell in line.strip("|").split("|")] for line in table)
    return [dict(zip(names, row, strict=True)) for row in rows]


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def draw(rows: list[dict[str, str]]) -> str:
    height = TOP + ROW * len(rows)
    parts = [f'<rect width="{WIDTH}" height="{height}" fill="#fff"/>']
    parts += [text(100, TOP + ROW * at, row["workload"], 'text-anchor="end"') for at, row in enumerate(rows)]
    for title, column, left in PANELS:
        parts.append(text(left, 24, title, 'font-weight="600"'))
        scale = BAR_WIDTH / max(float(row[column]) for row in rows if row[column])
        for at, row in enumerate(rows):
            y, width = TOP + ROW * at, float(row[column] or 0) * scale
            peer = row["fastest peer"].rpartition(" ")[0] if column == "peer ÷ ours" else ""
            parts.append(f'<rect x="{left}" y="{y - 13}" width="{width:.1f}" height="17" fill="#2f6fb3"/>')
            label = f"{row[column]}× {peer}" if row[column] else "only Spark runs this"
            parts.append(text(left + width + 6, y, label.strip()))
    size = f'width="{WIDTH}" height="{height}" font-family="sans-serif" font-size="13" fill="#222"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>", ""])


if __name__ == "__main__":
    (DOCS / "images/peers.svg").write_text(draw(read_table()), encoding="utf-8")
