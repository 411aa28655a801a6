"""Plots: precision against recall, and figures against iterations."""

from __future__ import annotations

import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from caffe_nets.errors import UserError
from caffe_nets.files import PathLike, escape_unprintable
from caffe_nets.metrics.precision_recall import Curve
from caffe_nets.outputs import atomic_output

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Panel = list[tuple[str, Sequence[int], Sequence[float]]]  # lines: a label, iterations and values

_FORMATS = ("png", "svg", "pdf", "jpg")
_MOST_PANELS, _COLUMNS = 24, 3
_FEW_POINTS = 30


@contextmanager
def figure_for(path: PathLike, size: tuple[float, float], dpi: float = 120, **options: Any) -> Iterator[Figure]:
    """A figure, `size` inches large, that is then written in the format of the path's suffix. Text stays text."""
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.text import Text

    if (kind := Path(path).suffix[1:].lower()) not in _FORMATS:
        raise UserError(f"{path}: a picture's name ends in .{', .'.join(_FORMATS)}.")
    settings: Any = {"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none"}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield (figure := Figure(figsize=size, **options))
        for text in figure.findobj(Text):
            text.set_text(escape_unprintable(text.get_text()))
        with atomic_output(path) as scratch:
            figure.savefig(scratch, format=kind, dpi=dpi)


def plot_curves(path: PathLike, curves: dict[str, Curve], caption: str) -> None:
    with figure_for(path, (6.4, 5.6), layout="constrained") as figure:
        axes = figure.add_subplot(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.01))
        for curve in curves.values():
            shown = curve.recall > 0
            axes.plot(curve.recall[shown], curve.precision[shown])
        axes.set_title(textwrap.fill(caption, 90), fontsize=8)
        axes.grid(alpha=0.3)
        labels = [f"{name}: AP {curve.envelope_area():.3f}" for name, curve in curves.items()]
        axes.legend(axes.lines, labels, loc="lower left", fontsize=8)


def plot_panels(path: PathLike, panels: dict[str, Panel]) -> None:
    """A label has the same colour throughout."""
    from matplotlib.ticker import FormatStrFormatter, LogLocator, MaxNLocator, NullFormatter

    shown = list(panels.items())[:_MOST_PANELS]
    columns = min(len(shown), 2 if len(shown) == 4 else _COLUMNS)
    rows, colours = -(-len(shown) // columns), dict[str, int]()
    last = max((iterations[-1] for _, lines in shown for _, iterations, _ in lines if iterations), default=1) or 1
    with figure_for(path, (4.2 * columns, 3 * rows), dpi=100) as figure:
        # A fixed layout takes half the time of a fitted one.
        edges = {"left": 0.17 / columns, "right": 1 - 0.04 / columns, "bottom": 0.17 / rows, "top": 1 - 0.1 / rows}
        figure.subplots_adjust(wspace=0.27, hspace=0.4, **edges)
        for place, (title, lines) in enumerate(shown, 1):
            axes = figure.add_subplot(rows, columns, place, xlim=(0, 1.02 * last))
            for label, iterations, values in lines:
                colour = f"C{colours.setdefault(label, len(colours))}"
                axes.plot(iterations, values, ".-" if len(values) < _FEW_POINTS else "-", color=colour, linewidth=1.2)
            every = np.concatenate([values for _, _, values in lines])
            every = every[np.isfinite(every)]
            if "loss" in title and len(every) and 0 < 10 * every.min() < every.max():
                axes.set_yscale("log")
                axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if every.max() < 1e3 * every.min() else (1,)))
                axes.yaxis.set_minor_formatter(NullFormatter())
            axes.yaxis.set_major_formatter(FormatStrFormatter("%.4g"))
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
            axes.set_title(title[:50], fontsize=10)
            axes.set_xlabel("Iteration", fontsize=8)
            axes.tick_params(labelsize=8)
            axes.grid(alpha=0.3)
            axes.legend(axes.lines, [label[-40:] for label, _, _ in lines], fontsize=7)
