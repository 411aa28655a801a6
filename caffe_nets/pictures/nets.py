"""A net as rows in the order of its file, with its wiring in lanes at the left."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from caffe_nets.errors import UserError
from caffe_nets.files import PathLike
from caffe_nets.pictures.curves import figure_for

MAX_ROWS = 2500
_ROW, _LANE, _LETTER, _BAR = 0.2, 0.13, 0.068, 1.0  # inches
_FONT: dict[str, Any] = {"family": "DejaVu Sans Mono", "fontsize": 8, "va": "center"}
_MOST_LANES = 60


@dataclass
class Row:
    cells: list[str]
    sources: list[int]  # the earlier rows whose tops it reads
    kind: str  # rows of a kind have one colour
    share: float = 0  # of the largest row's work


def aligned(table: Sequence[Sequence[str]], text_columns: int) -> list[str]:
    """Cells after the first `text_columns` are numbers, which go to the right."""
    widths = [max(map(len, column)) for column in zip(*table)]
    pads = [str.ljust] * text_columns + [str.rjust] * len(widths)
    return ["  ".join(pad(cell, width) for pad, cell, width in zip(pads, cells, widths)) for cells in table]


def lanes_of(rows: Sequence[Row]) -> list[int]:
    """A row keeps its lane until its last reader, so that no wire runs through another row's dot."""
    last_reader = {source: at for at, row in enumerate(rows) for source in row.sources}
    lanes: list[int] = []
    busy_until: dict[int, int] = {}
    for at, row in enumerate(rows):
        choices = itertools.chain(sorted(lanes[source] for source in row.sources), itertools.count())
        lanes.append(next(lane for lane in choices if busy_until.get(lane, 0) <= at))
        busy_until[lanes[-1]] = last_reader.get(at, at)
    return lanes


def draw_rows(path: PathLike, title: str, headings: Sequence[str], rows: Sequence[Row], text_columns: int) -> None:
    from matplotlib.collections import LineCollection

    if len(rows) > MAX_ROWS:
        raise UserError(f"{path}: a picture has at most {MAX_ROWS:,} rows, and this net needs {len(rows):,}.")
    lanes = lanes_of(rows)
    step = _LANE * min(_MOST_LANES / (max(lanes) + 1), 1)
    xs, lines = [0.2 + step * lane for lane in lanes], aligned([headings, *(row.cells for row in rows)], text_columns)
    left = max(xs) + 0.2
    right = left + _LETTER * len(lines[0]) + 0.1
    width = max(right + _BAR, _LETTER * len(title)) + 0.2
    kinds = {kind: f"C{number}" for number, kind in enumerate(dict.fromkeys(row.kind for row in rows))}
    with figure_for(path, (width, _ROW * (len(rows) + 3)), dpi=110) as figure:
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(len(rows), -3), frame_on=False)
        axes.set_axis_off()
        axes.text(0.1, -2.3, title, weight="bold", **_FONT)
        for at, line in enumerate(lines, -1):
            axes.text(left, at, line, weight="bold" if at < 0 else "normal", **_FONT)
        places = range(len(rows))
        axes.hlines(places[::2], 0, width, "0.95", linewidth=72 * _ROW, zorder=0)
        axes.hlines(places, right, [right + _BAR * row.share for row in rows], "0.6", linewidth=6)
        wires = [[(xs[s], s), (xs[s], at - 0.7), (xs[at], at)] for at, row in enumerate(rows) for s in row.sources]
        axes.add_collection(LineCollection(wires, colors="0.4", linewidths=1), autolim=False)
        axes.scatter(xs, places, 36, [kinds[row.kind] for row in rows], zorder=3)
