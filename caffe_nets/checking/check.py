"""Reading a data set, looking at its files, and gathering what is wrong."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from caffe_nets.checking.contents import Contents, Item, Roots, ground_truth_faults
from caffe_nets.checking.kinds import KINDS, Kind, kind_of, read_any, read_as
from caffe_nets.checking.names import alike
from caffe_nets.checking.repeats import look_alikes, repeated_boxes, repeats
from caffe_nets.checking.report import Report, Split, spread_of
from caffe_nets.data.dataset import Entry
from caffe_nets.data.diagnostics import UNUSABLE, Diagnostics
from caffe_nets.data.folder import has_files
from caffe_nets.data.intensity import estimate_intensity_range
from caffe_nets.data.loader import too_many_bad
from caffe_nets.data.read_options import DEFAULT_READ_OPTIONS, ReadOptions
from caffe_nets.data.readings import shared_readings
from caffe_nets.data.survey import UNREADABLE, Look, survey
from caffe_nets.errors import UserError
from caffe_nets.files import PathLike, several

SAMPLED = 300  # images of a quick check; a tenth as many videos
CLASS_NAME, CLASS_ABSENT = "class name", "class missing from a split"

_BACKGROUNDS = ("background", "__background__", "_background_", "none_of_the_above")


def check_data(
    data: PathLike | Sequence[PathLike],
    net: str | None = None,
    quick: bool = False,
    options: ReadOptions = DEFAULT_READ_OPTIONS,
    list_samples: bool = False,
) -> Report:
    """What the readers and the files show. `api.check_data` adds what a net would refuse to be generated for."""
    roots = tuple(several(data))
    if not roots:
        raise UserError("Name a folder to check.")
    if absent := [root for root in roots if not has_files(root)]:
        raise UserError(f"There is no data in {absent[0]}.")
    with shared_readings():
        kind, contents = (kind_of(net), read_as(kind_of(net), roots, options)) if net else read_any(roots, options)
    found = _Findings.of(kind, contents, quick)
    splits = {split: found.counted(split) for split in contents.splits}
    diagnostics = Diagnostics.merge([contents.diagnostics, found.diagnostics])
    _check_trainable(found, splits, roots, diagnostics)
    _check_class_coverage(found, splits, diagnostics)
    _check_intensity_range(contents, roots, diagnostics)
    if not quick:
        ground_truth_faults(roots[0], contents, diagnostics)
    problems = sorted(dict.fromkeys(diagnostics.problems), key=lambda problem: problem.severity != "error")
    notes = [warning.summary for warning in diagnostics.warnings if not warning.kind]
    samples = found.list_samples() if list_samples else None
    sizes = spread_of(list(found.looks.values()))
    return Report(
        roots, kind, contents.format, splits, problems, notes, len(found.looks), *sizes, found.classes, samples
    )


def _check_intensity_range(contents: Contents, roots: Roots, diagnostics: Diagnostics) -> None:
    try:
        for note in estimate_intensity_range(item.source.path for item in contents.splits.get("train", ()))[1]:
            diagnostics.add_warning(note)
    except UserError as error:
        diagnostics.add_error(error, roots[0], UNUSABLE)


def quick_remarks(data: Sequence[PathLike], net: str, options: ReadOptions) -> Diagnostics:
    """One line for each kind of fault in a sample of the images, in the class names, and among copies.

    The readers' own warnings are not among them, and nor is what only a net's options let it read.
    """
    with suppress(UserError):
        roots = tuple(Path(root) for root in data if has_files(root))
        if roots and net in KINDS:
            return _Findings.of(KINDS[net], KINDS[net].read(roots, options), True).diagnostics
    return Diagnostics()


@dataclass
class _Findings:
    kind: Kind
    placed: list[tuple[str, Item]]
    looks: dict[int, Look]  # by place
    classes: dict[str, int]
    diagnostics: Diagnostics

    @classmethod
    def of(cls, kind: Kind, contents: Contents, quick: bool) -> "_Findings":
        placed = [(split, item) for split, items in contents.splits.items() for item in items]
        count = SAMPLED // (10 if kind.unit == "videos" else 1) if quick else 0
        looks, diagnostics = survey([item.source for _, item in placed], count, kind.unit)
        for at, look in looks.items():
            if look.labels:
                placed[at] = placed[at][0], replace(placed[at][1], labels=look.labels)
            diagnostics.extend(look.errors)
        counts = Counter(name for _, item in placed for name in item.labels)
        classes = {name: counts[name] for name in (*contents.classes, *sorted(counts))}
        repeats(placed, looks, kind.unit, diagnostics)
        repeated_boxes(placed, looks, diagnostics)
        if kind.scenes and not quick:
            look_alikes(placed, looks, diagnostics)
        found = cls(kind, placed, looks, classes, diagnostics)
        found._check_class_names()
        return found

    def list_samples(self) -> list[dict[str, Any]]:
        """Return each readable sample as training gets it, with its boxes in pixels and clipped to the image."""
        unopened = [index for index in range(len(self.placed)) if index not in self.looks]
        looks = survey([self.placed[index][1].source for index in unopened], 0, self.kind.unit)[0]
        looks = self.looks | {unopened[index]: look for index, look in looks.items()}
        samples = []
        for index, (split, item) in enumerate(self.placed):
            if not (look := looks[index]).size:
                continue
            classes = list(look.labels or item.labels)
            if self.kind.name == "boxes" and isinstance(item.source, Entry):
                names = dict(zip(item.source.objects.classes.tolist(), item.labels))
                classes = [names[label] for label in look.objects.classes.tolist()]
            boxes = look.objects.boxes.astype(float).round(2).tolist()
            samples.append({"path": str(item.source.path), "split": split, "boxes": boxes, "classes": classes})
        return samples

    def counted(self, split: str) -> Split:
        items = [item for own, item in self.placed if own == split]
        classes = Counter(name for item in items for name in item.labels)
        return Split(len(items), sum(item.boxes for item in items), dict(classes))

    def files_with(self, name: str) -> list[Path]:
        return [item.labelled_in for _, item in self.placed if name in item.labels]

    def _check_class_names(self) -> None:
        """People's names may well be one letter apart, and characters differ in case."""
        used = {name: count for name, count in self.classes.items() if count}
        for rare, common in alike(used, self.kind.named_classes) if self.kind.name != "texts" else ():
            counts = f"{rare!r} ({used[rare]:,}) and {common!r} ({used[common]:,})"
            self.diagnostics.add_warning(
                f"{counts} are two classes. If they are one, rename.", CLASS_NAME, self.files_with(rare)
            )
        for name in (name for name in used if name.lower() in _BACKGROUNDS and self.kind.name == "boxes"):
            summary = f"Boxes labelled '{name}' are learned as objects. Background needs no box; remove them."
            self.diagnostics.add_warning(summary, CLASS_NAME, self.files_with(name))


def _check_trainable(found: _Findings, splits: dict[str, Split], roots: Roots, diagnostics: Diagnostics) -> None:
    """What would stop training, though no one file is at fault."""
    train = splits.get("train", Split(0, 0, {}))
    if not splits or (not train.images and any(problem.severity == "error" for problem in diagnostics.problems)):
        return  # the reader has reported the cause
    if not train.images or (found.kind.name == "boxes" and not _has_learnable_boxes(found)):
        diagnostics.add_error(UserError(f"There is nothing labelled to train on in {roots[0]}."), roots[0], UNUSABLE)
    for split in ("train", "val"):
        looks = [look for at, look in found.looks.items() if found.placed[at][0] == split]
        bad = sum(any(kind == UNREADABLE for kind, *_ in look.faults) for look in looks)
        if bad and too_many_bad(bad, bad, len(looks)):
            message = f"Too many to skip: {bad:,} of {len(looks):,} {found.kind.unit} of '{split}' cannot be read."
            diagnostics.add_error(UserError(message), roots[0], UNUSABLE)


def _has_learnable_boxes(found: _Findings) -> bool:
    """Return whether a training box is neither difficult nor, in an image that was opened, outside it."""
    for index, (split, item) in enumerate(found.placed):
        if split == "train" and isinstance(item.source, Entry):
            look = found.looks.get(index)
            if not (look.objects if look and look.size else item.source.objects).difficult.all():
                return True
    return False


def _check_class_coverage(found: _Findings, splits: dict[str, Split], diagnostics: Diagnostics) -> None:
    """A class that is never learned is a problem; one that is never scored, as small sets have, a note."""
    if not (found.kind.named_classes or found.kind.name == "texts") or "train" not in splits:
        return
    if found.kind.name == "masks" and len(found.looks) < len(found.placed):  # only the sample's classes are known
        return
    for name in (name for name, count in found.classes.items() if count and name not in splits["train"].classes):
        summary = f"{name!r} is only in held-out {found.kind.unit}, so the net cannot learn it."
        diagnostics.add_warning(summary, CLASS_ABSENT, found.files_with(name))
    if unused := [name for name, count in found.classes.items() if not count]:
        diagnostics.add_warning(f"Named, but never used: {', '.join(unused[:20])}.")
    unscored = [name for name in splits["train"].classes if "val" in splits and name not in splits["val"].classes]
    if unscored and found.kind.named_classes:
        diagnostics.add_warning(f"Not in the validation split, and so not scored: {', '.join(unscored[:20])}.")
