"""What an embedding is scored on: pairs of faces, or queries and a gallery."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np

from caffe_nets.errors import UserError
from caffe_nets.readers.people.identities import NOBODY, People, Photo, by_person, name_hash

_FOLDS = 10
_DRAWN_PAIRS = 3000  # of each kind, as in LFW
_MOST_PEOPLE, _MOST_PHOTOS, _MOST_QUERIES = 1000, 40, 4  # where the data lists no trial; the last two per person

Placed = list[tuple[Photo, int]]


@dataclass(frozen=True)
class Trial:
    photos: list[Photo]  # for pairs, one pair after another
    groups: list[int]  # a pair's fold; or 1 for a query and 0 for the gallery
    listed: bool  # whether the pairs are the data's own

    @property
    def marks(self) -> np.ndarray:
        """Per photo: its place here, person, camera and group. With no camera known, a file is its own camera."""
        people: dict[str, int] = {}
        files: dict[Path, int] = {}
        rows = []
        for place, (photo, group) in enumerate(zip(self.photos, self.groups)):
            camera = -1 - files.setdefault(photo.path, len(files)) if photo.camera is None else photo.camera
            rows.append((place, people.setdefault(photo.person, len(people)), camera, group))
        return np.array(rows)


def make_trial(people: People, photos: list[Photo], listed: bool = True) -> Trial:
    """Of these photos: the data's own queries, or if `listed` its own pairs; or else ones drawn with a fixed seed."""
    listed = listed and bool(people.pairs)
    if people.options.reid:
        placed = [(photo, int(photo.query)) for photo in photos] if any(p.query for p in photos) else _queries(photos)
        seen: dict[str, set[object]] = defaultdict(set)
        for photo, _ in placed:
            seen[photo.person].add(photo.path if photo.camera is None else photo.camera)
        enough = len(seen) > 1 and any(len(seen[photo.person]) > 1 for photo, query in placed if query)
        enough &= not all(query for _, query in placed)
    else:
        placed = _in_whole_folds(_listed_pairs(people, photos) if listed else _drawn_pairs(photos))
        enough = bool(placed)
    if not enough:
        needed = "two people with two photos each" + ", from different cameras" * people.has_cameras
        if listed:
            needed = f"the photos of two matched and two mismatched pairs of {people.pairs_file}"
        raise UserError(f"There is too little to score in {people.origin}: it takes {needed}, left out of training.")
    return Trial([photo for photo, _ in placed], [group for _, group in placed], listed)


def _in_whole_folds(placed: Placed) -> Placed:
    """Only folds with pairs of both kinds: leaving out people who were trained on can take all the matched ones.

    If there is only one, each kind is dealt into folds anew.
    """
    same = np.array([a.person == b.person for (a, _), (b, _) in zip(placed[::2], placed[1::2])], bool)
    folds = np.array([fold for _, fold in placed[::2]], int)
    kept = np.isin(folds, whole := np.intersect1d(folds[same], folds[~same]))
    if len(whole) < 2:
        if (count := min(_FOLDS, (kept & same).sum(), (kept & ~same).sum())) < 2:
            return []
        folds = np.where(same, (kept & same).cumsum(), (kept & ~same).cumsum()) % count
    return [(photo, int(folds[at // 2])) for at, (photo, _) in enumerate(placed) if kept[at // 2]]


def _listed_pairs(people: People, photos: list[Photo]) -> Placed:
    numbered = defaultdict(list)
    for photo in photos:
        if found := re.search(r"([0-9]+)\D*$", photo.path.stem):
            numbered[photo.person, int(found[1])].append(photo)
    home = (people.pairs_file or Path()).parent

    def only(person: str, number: int) -> Photo:
        found = numbered[person, number]
        found = [photo for photo in found if photo.path.is_relative_to(home)] or found
        if len(found) > 1:
            raise UserError(
                f"{people.pairs_file}: photo {number} of '{person}' could be {found[0].path} or {found[1].path}. "
                "Remove or rename one of them."
            )
        return found[0]

    keys = ((list(zip(pair.people, pair.numbers)), pair.fold) for pair in people.pairs)
    return [(only(*key), fold) for both, fold in keys if all(key in numbered for key in both) for key in both]


def _sample(photos: list[Photo], rng: np.random.Generator) -> list[list[Photo]]:
    """Each person's photos in a random order. People with several come first."""
    groups = by_person(photo for photo in photos if photo.person != NOBODY)
    names = sorted(groups, key=lambda person: (len(groups[person]) < 2, name_hash(person)))[:_MOST_PEOPLE]
    return [[groups[name][at] for at in rng.permutation(len(groups[name]))[:_MOST_PHOTOS]] for name in names]


def _drawn_pairs(photos: list[Photo]) -> Placed:
    """Each person has a fold, at most an equal share of the matched pairs, and a mismatched pair for each."""
    groups = _sample(photos, rng := np.random.default_rng(0))
    several = [own for own in groups if len(own) > 1]
    placed: Placed = []
    for number, own in enumerate(several if len(groups) > 1 else ()):
        matched = list(combinations(own, 2))
        for at in rng.permutation(len(matched))[: _DRAWN_PAIRS // len(several)]:
            other = groups[(number + rng.integers(1, len(groups))) % len(groups)]
            four = (*matched[at], own[rng.integers(len(own))], other[rng.integers(len(other))])
            placed += [(photo, number % _FOLDS) for photo in four]
    return placed


def _queries(photos: list[Photo]) -> Placed:
    """Some of each person's photos, which stay in the gallery: a query never meets its own camera there."""
    groups = _sample(photos, np.random.default_rng(0))
    queries = [(photo, 1) for own in groups if len(own) > 1 for photo in own[:_MOST_QUERIES]]
    return queries + [(photo, 0) for own in groups for photo in own]
