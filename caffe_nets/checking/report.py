"""The result of a data check, as JSON and as text."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from caffe_nets.checking.kinds import Kind
from caffe_nets.data.diagnostics import Problem
from caffe_nets.data.survey import Look

Spread = dict[str, Any]

_PERCENTILES = {"min": 0, "p5": 5, "median": 50, "p95": 95, "max": 100}
_BANDS = {"tiny": 0, "small": 8, "medium": 32, "large": 96}  # from this side of a square; the last two are COCO's
_LISTED_CLASSES = 30
_BAR = 30


@dataclass(frozen=True)
class Split:
    images: int
    boxes: int
    classes: dict[str, int]


def spread_of(looks: Sequence[Look]) -> tuple[Spread, Spread]:
    """Of the images' sizes and the boxes', in pixels. Each is empty if there are none."""

    def percentiles(sizes: np.ndarray) -> Spread:
        rows = np.percentile(sizes.astype(float), list(_PERCENTILES.values()), axis=0).round(1).T.tolist()
        return {side: dict(zip(_PERCENTILES, row)) for side, row in zip(("width", "height"), rows)}

    images = np.array([look.size for look in looks if look.size])
    boxes = np.vstack([np.zeros((0, 4)), *(look.objects.boxes for look in looks)])
    sizes = boxes[:, 2:] - boxes[:, :2]
    bands = dict(zip(_BANDS, np.histogram(np.sqrt(sizes.prod(1)), [*_BANDS.values(), np.inf])[0].tolist()))
    return percentiles(images) if len(images) else {}, percentiles(sizes) | {"counts": bands} if len(sizes) else {}


@dataclass(frozen=True)
class Report:
    data: tuple[Path, ...]
    kind: Kind
    format: str  # "unknown" if the labels are too faulty to read
    splits: dict[str, Split]
    problems: list[Problem]  # the errors first
    notes: list[str] = field(default_factory=list)  # what is worth knowing, and no fault
    examined: int = 0  # how many of the images were opened
    image_sizes: Spread = field(default_factory=dict)
    box_sizes: Spread = field(default_factory=dict)
    classes: dict[str, int] = field(default_factory=dict)
    samples: list[dict[str, Any]] | None = None  # with --list: each sample's path, split, boxes and classes

    @property
    def images(self) -> int:
        """Or videos."""
        return sum(split.images for split in self.splits.values())

    @property
    def boxes(self) -> int:
        return sum(split.boxes for split in self.splits.values())

    @property
    def errors(self) -> int:
        """How many of the problems would stop training."""
        return sum(problem.severity == "error" for problem in self.problems)

    @property
    def result(self) -> dict[str, Any]:
        names = ("format", "images", "boxes", "classes", "examined", "image_sizes", "box_sizes", "notes")
        return {
            "data": list(map(str, self.data)),
            "kind": self.kind.name,
            **{name: getattr(self, name) for name in names},
            "splits": {name: asdict(split) for name, split in self.splits.items()},
            "problems": list(map(asdict, self.problems)),
            **({} if self.samples is None else {"samples": self.samples}),
        }

    def describe(self, most: int | None = None) -> str:
        """With up to `most` problems of each kind."""
        parts = [self._counts(self.kind), self._classes(self.kind), self._sizes()] if self.splits else []
        parts.append(f"{x['split']:6}{x['path']}  {', '.join(x['classes'])}".rstrip() for x in self.samples or ())
        data, nets = ", ".join(map(str, self.data)), "any detector" if self.kind.nets[1:] else self.kind.nets[0]
        title = f"{data} holds {self.kind.name}. Format: {self.format}. Read as for {nets}; --net names another."
        parts = [iter([title]), *parts, (f"Note: {note}" for note in self.notes), *self._problems(most)]
        errors, warnings = self.errors, len(self.problems) - self.errors
        verdict = f"{errors:,} error{'s' * (errors != 1)}, {warnings:,} warning{'s' * (warnings != 1)}."
        verdict += " Training would stop at an error." if errors else " Training goes on despite warnings."
        return "\n\n".join(filter(None, [*map("\n".join, parts), verdict if self.problems else "No problems."]))

    def _counts(self, kind: Kind) -> Iterator[str]:
        if self.examined < self.images:
            yield f"Only {self.examined:,} of the {kind.unit} were opened."
        rows = {name: (split.images, split.boxes, len(split.classes)) for name, split in self.splits.items()}
        rows["all"] = self.images, self.boxes, sum(map(bool, self.classes.values()))
        shown = (0, 1, 2) if self.boxes else (0, 2)
        yield f"{'':8}" + "".join(f"{(kind.unit, 'boxes', kind.class_word)[at]:>12}" for at in shown)
        yield from (f"{name:8}" + "".join(f"{row[at]:12,}" for at in shown) for name, row in rows.items())

    def _classes(self, kind: Kind) -> Iterator[str]:
        """The commonest and the rarest."""
        if not (names := sorted(self.classes, key=lambda name: -self.classes[name])):
            return
        hidden, half = max(len(names) - _LISTED_CLASSES, 0), _LISTED_CLASSES // 2
        names = names[:half] + names[half + hidden :]
        labels = [repr(name) if len(name) == 1 else name[:40] for name in names]
        width, most = max(map(len, [kind.class_word, *labels])), max(*self.classes.values(), 1)
        yield f"{kind.class_word:{width}}" + "".join(f"{split:>10}" for split in self.splits)
        for at, (name, label) in enumerate(zip(names, labels)):
            if hidden and at == half:
                yield f"({hidden:,} more)"
            counts = "".join(f"{split.classes.get(name, 0):10,}" for split in self.splits.values())
            yield f"{label:{width}}{counts}  {'#' * -(-_BAR * self.classes[name] // most)}".rstrip()

    def _sizes(self) -> Iterator[str]:
        if self.image_sizes:
            yield f"{'pixels':14}" + "".join(f"{name:>8}" for name in _PERCENTILES)
        for what, spread in (("image", self.image_sizes), ("box", self.box_sizes)):
            for side in ("width", "height") if spread else ():
                yield f"{f'{what} {side}':14}" + "".join(f"{value:8,.0f}" for value in spread[side].values())
        if counts := self.box_sizes.get("counts"):
            edges = list(_BANDS.values())[1:]
            bands = [f"under {edges[0]}", *(f"{a} to {b}" for a, b in pairwise(edges)), f"over {edges[-1]}"]
            shares = (
                f"{band} pixels {count / sum(counts.values()):.0%}" for band, count in zip(bands, counts.values())
            )
            yield f"Boxes by size (the root of their area): {', '.join(shares)}."

    def _problems(self, most: int | None) -> Iterator[Iterator[str]]:
        def lines(title: str, problems: list[Problem]) -> Iterator[str]:
            yield f"{title} ({len(problems):,})"
            for problem in problems[:most]:
                yield (
                    f"  {problem.message}"
                    if problem.file in problem.message
                    else f"  {problem.file}: {problem.message}"
                )
            if most is not None and len(problems) > most:
                yield f"  and {len(problems) - most:,} more, which --all or --json lists"

        groups = defaultdict(list)
        for problem in self.problems:
            groups[f"{problem.severity.capitalize()}: {problem.kind}"].append(problem)
        return (lines(*group) for group in groups.items())
