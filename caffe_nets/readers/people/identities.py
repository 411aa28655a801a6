"""Photos of people, in a folder per person or in Market-1501's layout, and splitting them by person."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from caffe_nets.data.class_folders import by_class, class_name
from caffe_nets.data.content_keys import Content
from caffe_nets.data.diagnostics import NO_IMAGE, NO_LABEL, NoLabelsError
from caffe_nets.data.folder import Folder, data_folder
from caffe_nets.data.read_options import DEFAULT_READ_OPTIONS, ReadOptions
from caffe_nets.data.readings import shared
from caffe_nets.data.split_names import SPLITS
from caffe_nets.data.splits import HoldOutRule, SampleList, assign_splits, get_stated_splits
from caffe_nets.errors import UserError
from caffe_nets.proto import pb
from caffe_nets.readers.people.face_lists import Pair, look_like_faces, read_landmarks, read_pairs

NOBODY = ""  # the person in Market-1501's distractors
MOST_HELD_OUT = 500  # people with several photos

_MARKET_SPLITS = {"bounding_box_train": "train", "bounding_box_test": "test", "query": "test"}
_MARKET_NAME = re.compile(r"(-1|\d+)_c(\d{1,6})", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Photo:
    path: Path
    person: str
    split: str | None = None  # where a folder names one
    camera: int | None = None
    query: bool = False
    points: np.ndarray | None = field(default=None, compare=False)  # 5 x 2, with the first pixel's centre at 0.5

    @property
    def file(self) -> Path:
        return self.path

    @property
    def content(self) -> Content:
        return self.path

    @property
    def groups(self) -> tuple[str, ...]:
        return (self.person,) if self.person != NOBODY else ()


def person_named(name: str) -> str:
    """`Ann_Lee` and `ann lee` are one person."""
    return " ".join(class_name(name).casefold().replace("_", " ").split()) or name


def name_hash(person: str) -> int:
    return int.from_bytes(hashlib.sha256(person.encode()).digest()[:8])


def by_person(photos: Iterable[Photo]) -> dict[str, list[Photo]]:
    groups = defaultdict(list)
    for photo in photos:
        groups[photo.person].append(photo)
    return dict(sorted(groups.items()))


def is_market(folder: Folder) -> bool:
    return any(path.parent.name.lower().startswith("bounding_box_t") for path in folder.images)


def lists_among(folder: Folder) -> tuple[list[Path], list[Path]]:
    """Its files of landmarks, and of pairs."""
    texts = folder.with_suffix(".txt", ".csv", ".tsv")
    return [t for t in texts if "landmark" in t.name.lower()], [t for t in texts if t.name.lower() == "pairs.txt"]


class People:
    """All that an IdentityData layer's options name."""

    def __init__(self, options: pb.IdentityDataParameter, read_options: ReadOptions = DEFAULT_READ_OPTIONS) -> None:
        self.options, self.origin = options, ", ".join(options.source)
        self.photos: list[Photo] = []
        self.read_options = read_options
        self.diagnostics = read_options.create_diagnostics()
        self._encoding = read_options.get_source_options(next(iter(options.source), "")).encoding
        self.has_cameras = False
        pair_files = [path for source in options.source for path in self._add(Path(source))]
        if options.landmarks and not self.aligned:
            raise UserError(f"No line of {', '.join(options.landmarks)} names a photo in {self.origin}.")
        if len(pair_files) > 1 and not options.pairs:
            raise UserError(f"There are both {pair_files[0]} and {pair_files[1]}. Choose one with the option `pairs`.")
        self.pairs_file = Path(options.pairs) if options.pairs else next(iter(pair_files), None)
        self.pairs: list[Pair] = []
        if self.pairs_file:
            with self.diagnostics.catch_label_errors(self.pairs_file):
                self.pairs = [
                    replace(pair, people=(person_named(pair.people[0]), person_named(pair.people[1])))
                    for pair in read_pairs(self.pairs_file, self._encoding)
                ]

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(self.diagnostics.messages))

    @property
    def aligned(self) -> bool:
        return any(photo.points is not None for photo in self.photos)

    def _add(self, root: Path) -> list[Path]:
        """Take in one folder, and return its files of pairs."""
        folder = data_folder(root, self.read_options)
        market = is_market(folder)
        self.has_cameras |= market
        photos = self._market(folder) if market else self._folders(folder)
        if not photos:
            raise NoLabelsError(
                f"{root} has no photos of people. Put them in a folder per person, as in {root / 'ann/1.jpg'}, or in "
                "Market-1501's bounding_box_train, bounding_box_test and query."
            )
        if shared := {photo.person for photo in photos} & {photo.person for photo in self.photos} - {NOBODY}:
            self.diagnostics.add_warning(
                f"{len(shared):,} names in {root}, such as '{min(shared)}', are in an earlier folder too, and are "
                "taken as the same people."
            )
        landmarks, pairs = ([], []) if self.options.reid or market else lists_among(folder)
        self.photos += self._with_points(photos, list(map(Path, self.options.landmarks)) or landmarks, root)
        return pairs

    def _folders(self, folder: Folder) -> list[Photo]:
        members, diagnostics = by_class(folder.root, folder.images, folder.options)
        self.diagnostics.extend(diagnostics)
        role = folder.options.parse_split(folder.root.name) if len(self.options.source) > 1 else None
        names = {name: person_named(name) for name in {member.name for member in members}}
        return [Photo(member.path, names[member.name], member.split or role) for member in members]

    def _market(self, folder: Folder) -> list[Photo]:
        """Junk, whose number is -1, is ignored in ranking and so is not read at all."""
        photos, misnamed = [], []
        sets = {parent: parent.resolve().parent.name for parent in {path.parent for path in folder.images}}
        for path in folder.images:
            if (part := path.parent.name.lower()) not in _MARKET_SPLITS:
                continue
            if not (found := _MARKET_NAME.match(path.name)):
                misnamed.append(path)
            elif (number := int(found[1])) >= 0:
                distractor = number == 0 and part == "bounding_box_test"
                person = NOBODY if distractor else f"{class_name(sets[path.parent])}/{number}"  # sets reuse numbers
                photos.append(Photo(path, person, _MARKET_SPLITS[part], int(found[2]), part == "query"))
        self.diagnostics.add_excluded("not named like 0002_c1s1_000451_03.jpg", NO_LABEL, misnamed)
        return photos if self.read_options.is_legacy else self._separate_restarted_numbers(photos)

    def _separate_restarted_numbers(self, photos: list[Photo]) -> list[Photo]:
        """Rename the test people of each set in which most numbers of the smaller split occur in both splits."""
        numbers: dict[tuple[str, str | None], set[str]] = defaultdict(set)
        for photo in photos:
            if photo.person != NOBODY:
                numbers[photo.person.rpartition("/")[0], photo.split].add(photo.person)
        renamed: dict[str, str] = {}
        for set_name in sorted({set_name for set_name, _ in numbers}):
            train, test = numbers[set_name, "train"], numbers[set_name, "test"]
            if 2 * len(train & test) > min(len(train), len(test)):
                renamed |= {person: f"{set_name}/test/{person.rpartition('/')[2]}" for person in test}
                self.diagnostics.add_warning(
                    f"The numbering of {set_name} restarts in each split, so its test people are distinct from its "
                    "training people."
                )
        return [
            replace(photo, person=renamed.get(photo.person, photo.person)) if photo.split == "test" else photo
            for photo in photos
        ]

    def _with_points(self, photos: list[Photo], lists: Sequence[Path], root: Path) -> list[Photo]:
        """A line names a photo by its person's folder and the path from there, or by its name where that is unique."""
        if not lists:
            return photos
        places: dict[tuple[str, ...], int | None] = {}
        for index, photo in enumerate(photos):
            parts = tuple(map(class_name, photo.path.relative_to(root).with_suffix("").parts))
            own = max((at for at, part in enumerate(parts[:-1]) if person_named(part) == photo.person), default=0)
            for key in {parts[-1:], *(parts[at:] for at in range(own + 1))}:
                places[key] = None if key in places else index
        points, absent = {}, []
        for file, parts, five in (
            (path, *line) for path in lists for line in read_landmarks(path, self.diagnostics, self._encoding)
        ):
            endings = (parts[at:] for at in range(max(len(parts) - 1, 1)))
            place = next((places[ending] for ending in endings if ending in places), None)
            if place is None:
                absent.append((file, f"It names {'/'.join(parts)}, which is not there, or could be several photos."))
            elif np.ptp(five, axis=0).any():  # a face that was not found is all 0 or -1
                points[place] = five + 0.5
        if not points:
            self.diagnostics.add_warning(
                f"No line of {', '.join(map(str, lists))} names a photo in {root}: none is aligned."
            )
            return photos
        if not look_like_faces(np.array(list(points.values()))):
            raise UserError(
                f"The points in {', '.join(map(str, lists))} do not look like faces. Their order is x then y of: "
                "the eye on the picture's left, the other eye, the nose, and the mouth's left and right corners."
            )
        lacking = [photo.path for index, photo in enumerate(photos) if index not in points]
        self.diagnostics.add_excluded("having no landmarks", NO_LABEL, lacking)
        if absent and len(self.options.source) == 1:  # one list may serve several folders
            self.diagnostics.add_warning(
                f"{len(absent):,} lines of landmarks name no photo in {root}.", NO_IMAGE, absent
            )
        return [replace(photos[index], points=points[index]) for index in sorted(points)]

    def splits(self) -> dict[str, list[Photo]]:
        """Train, val and test, with nobody in both train and another. With no val of its own, test serves as one."""
        return self._splits

    @cached_property
    def _splits(self) -> dict[str, list[Photo]]:
        """State the splits of the directories and of the pairs, and let the splitter assign the rest."""
        options = self.read_options
        photos = [
            photo if split == photo.split else replace(photo, split=split, query=photo.query and split != "train")
            for photo, split in zip(self.photos, get_stated_splits(self.photos, options))
        ]
        held_out = {photo.person for photo in photos if photo.split in ("val", "test")}
        others = {photo.person for photo in photos if photo.split not in ("val", "test")}
        if held_out and (not others or 2 * len(held_out & others) > len(others)):
            message = f"The splits of {self.origin} leave few people to train on"
            if options.is_legacy:
                self.diagnostics.add_warning(f"{message}, so it is split anew, by person.")
                photos = [replace(photo, split=None, query=False) for photo in photos]
            else:
                self.diagnostics.add_warning(f"{message}. To pool them and split by person, use --train-data.")
        elif both := held_out & others:
            self.diagnostics.add_warning(f"{len(both):,} people, such as '{min(both)}', are in two splits.")
        paired = {person for pair in self.pairs for person in pair.people}
        samples = [replace(x, split="val") if x.person in paired and x.split != "test" else x for x in photos]
        root = Path(self.origin)
        is_presplit = bool(self.pairs) or any(photo.split in ("val", "test") for photo in photos)
        rule = HoldOutRule(self.options.held_out, min_group_size=2, min_group_count=2, max_group_count=MOST_HELD_OUT)
        options = replace(options, train_data=(), val_data=())  # applied above; the pairs have priority over them
        assigned = assign_splits({root: SampleList(samples)}, options, [root] if is_presplit else [], rule)[root]
        self.diagnostics.extend(assigned["train"].diagnostics)
        train, val, test = (assigned[split].entries for split in SPLITS)
        if self.pairs:
            val = [photo for photo in samples if photo.person in paired]
        return {"train": [photo for photo in train if photo.person != NOBODY], "val": val or test, "test": test}

    def for_training(self) -> dict[str, list[Photo]]:
        least, everyone = self.options.least_photos, by_person(self.splits()["train"])
        people = {person: own for person, own in everyone.items() if len(own) >= least}
        if len(people) < 2:
            raise UserError(
                f"Training needs two people with at least {least} photos each, and {self.origin} has {len(people)}"
                + f" besides those in {self.pairs_file}" * bool(self.pairs)
                + ". Each person needs a folder of their own."
                + "".join(f" {warning}" for warning in self.warnings if "--train-data" in warning)
            )
        if few := len(everyone) - len(people):
            self.diagnostics.add_warning(
                f"{few:,} people have fewer than {least} photos (`least_photos`), and are not trained on."
            )
        return people


def read_people(options: pb.IdentityDataParameter, read_options: ReadOptions = DEFAULT_READ_OPTIONS) -> People:
    """Read once for the training and test layers of one solver."""
    names = ("source", "landmarks", "pairs", "held_out", "least_photos", "reid")
    return _read_people(
        pb.IdentityDataParameter(**{name: getattr(options, name) for name in names}).SerializeToString(), read_options
    )


@shared
def _read_people(options: bytes, read_options: ReadOptions) -> People:
    return People(pb.IdentityDataParameter.FromString(options), read_options)
