"""Scoring embeddings of faces and people, on people whom the net was not trained on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from google.protobuf.message import DecodeError

from caffe_nets.augment.align import framed
from caffe_nets.data.loader import each_once
from caffe_nets.data.membership import EMPTY_MEMBERSHIP
from caffe_nets.data.read_options import ReadOptions
from caffe_nets.data.sample_keys import get_recorded_splits
from caffe_nets.data.scored import named_for_scoring, resolved
from caffe_nets.engine.weight_files import is_hdf5
from caffe_nets.errors import UserError
from caffe_nets.evaluation.detector import Detector
from caffe_nets.evaluation.embedder import Embedder, Finder
from caffe_nets.evaluation.families import Request
from caffe_nets.evaluation.identity_reports import PairsReport, RankingReport
from caffe_nets.evaluation.recogniser import Recogniser
from caffe_nets.evaluation.trained_net import load_trained_net
from caffe_nets.files import PathLike, read_bytes
from caffe_nets.log import log
from caffe_nets.metrics.ranking import Ranking
from caffe_nets.metrics.verification import Verification
from caffe_nets.project import NetFiles
from caffe_nets.proto import pb
from caffe_nets.proto.text import read_net
from caffe_nets.readers.people.identities import People, Photo, name_hash
from caffe_nets.readers.people.trials import Trial, make_trial

_FEW_PEOPLE = 20


@dataclass(frozen=True)
class Choices:
    """What evaluate.py takes for this family alone."""

    pairs: str | None = None
    landmarks: Sequence[str] = ()
    flip: bool = False

    def applied(self, options: pb.IdentityDataParameter) -> pb.IdentityDataParameter:
        if options.reid and (self.pairs or self.landmarks):
            raise UserError("--pairs and --landmarks are for faces, and this net ranks whole people.")
        options.pairs = self.pairs or options.pairs
        options.landmarks[:] = list(self.landmarks or options.landmarks)
        return options


def evaluate(request: Request, choices: Choices | None = None) -> PairsReport | RankingReport:
    """By default on the net's own validation people; of other data, on those that it names for that, or else all."""
    choices = choices or Choices()
    files = load_trained_net(request.files, request.weights)
    embedder, options = _embedder(replace(request, files=files))
    options = _rooted(options, files)
    own_sources = list(options.source)
    own = not request.data or resolved(request.data) == resolved(options.source)
    if not own:
        options = pb.IdentityDataParameter(source=map(str, request.data), reid=options.reid)
    split = request.split or ("val" if own else None)
    trained = _recorded(embedder.weights) or _in_training_data(files)
    read_options = files.get_read_options(read_net(files.test, pb.TEST).layer[0])
    read_options = request.get_read_options(read_options, own_sources)
    people = People(choices.applied(options), replace(read_options, membership=EMPTY_MEMBERSHIP))  # `_trial` excludes
    photos = [photo for photo in _chosen(people, split) if photo.groups]
    recorded_splits = get_recorded_splits(photos, read_options)
    trained |= {name_hash(photo.person) for photo, recorded in zip(photos, recorded_splits) if recorded == "train"}
    return _score(embedder, people, split, trained, choices.flip, request.detector)


def evaluate_model(
    embedder: Embedder,
    data: Sequence[PathLike],
    split: str | None,
    choices: Choices,
    detector: NetFiles | None,
    encoding: str = "",
) -> PairsReport | RankingReport:
    """Anyone's net: by ranking where the data is in Market-1501's layout, and else on pairs."""
    people = People(choices.applied(pb.IdentityDataParameter(source=map(str, data))), ReadOptions(encoding=encoding))
    people.options.reid = people.has_cameras and not people.pairs
    return _score(embedder, people, split, _recorded(embedder.weights), choices.flip, detector)


def predictor(request: Request) -> Recogniser:
    embedder, options = _embedder(replace(request, size=None) if request.detector else request)
    finder = Finder(embedder.size, Detector(request.detector) if request.detector else None, options.reid, request.size)
    return Recogniser(embedder, finder, request.gallery, request.threshold)


def _embedder(request: Request) -> tuple[Embedder, pb.IdentityDataParameter]:
    if request.size is not None:
        raise UserError("This net works only at the size that it was generated for, so it takes no --size.")
    return Embedder.of_net(request.files, request.weights)


def _rooted(options: pb.IdentityDataParameter, files: NetFiles) -> pb.IdentityDataParameter:
    """A prototxt's paths start from the folder that it is trained in."""
    for paths in (options.source, options.landmarks):
        paths[:] = [str(files.root / path) for path in paths]
    options.pairs = options.pairs and str(files.root / options.pairs)
    return options


def _recorded(weights: PathLike) -> set[int]:
    """Whom a snapshot of the engine's was trained on. Other files do not say."""
    try:
        stored = pb.StoredIdentities.FromString(
            read_bytes(weights) if Path(weights).is_file() and not is_hdf5(weights) else b""
        )
    except DecodeError:
        return set()
    return {number for layer in stored.layer for number in layer.identity_data_param.trained_on}


def _in_training_data(files: NetFiles) -> set[int]:
    """Whom the net would be trained on now."""
    layers = [layer for layer in read_net(files.train, pb.TRAIN).layer if layer.type == "IdentityData"]
    try:
        everyone = [
            People(_rooted(layer.identity_data_param, files), ReadOptions.from_layer(layer, files.root)).for_training()
            for layer in layers
        ]
    except UserError as error:
        log.warning(f"The training data cannot be read. {error}")
        return set()
    log.warning(f"The weights do not say whom they were trained on, so that is taken from {files.train}.")
    return {name_hash(person) for people in everyone for person in people}


def _chosen(people: People, split: str | None) -> list[Photo]:
    if split == "all" or (split in (None, "val") and people.pairs):
        return people.photos
    if split:
        return people.splits()[split]
    return named_for_scoring(people.photos)[0]


def _trial(people: People, split: str | None, trained: set[int]) -> tuple[Trial, list[str], int | None]:
    """With remarks on whom it leaves out, and how many of its people were trained on, if that is known."""
    photos, listed = _chosen(people, split), bool(people.pairs) and split not in ("train", "test")
    if listed:
        paired = {person for pair in people.pairs for person in pair.people}
        photos = [photo for photo in photos if photo.person in paired]
    everyone = {photo.person for photo in photos}
    seen, remarks = {person for person in everyone if name_hash(person) in trained}, []
    if not trained:
        remarks.append("Whom these weights were trained on is not known. The score is fair only if it was others.")
    elif seen and split in ("train", "all"):
        remarks.append(f"NOT A FAIR SCORE: {len(seen):,} of the {len(everyone):,} people were trained on.")
    elif seen:
        remarks.append(
            f"{len(seen):,} of the {len(everyone):,} people, such as '{min(seen)}', were trained on and are left out "
            "(`--split all` keeps them), so this is not comparable with scores on the whole set."
        )
        photos, seen = [photo for photo in photos if photo.person not in seen], set()
    try:
        return make_trial(people, photos, listed), remarks, len(seen) if trained else None
    except UserError as error:
        raise UserError(" ".join([str(error), *remarks[: bool(trained)]])) from None


def _score(
    embedder: Embedder, people: People, split: str | None, trained: set[int], flip: bool, detector: NetFiles | None
) -> PairsReport | RankingReport:
    trial, remarks, seen = _trial(people, split, trained)
    for warning in people.warnings:
        log.warning(warning)
    finder = Finder(embedder.size, Detector(detector) if detector else None, people.options.reid)
    rows: dict[Photo, int] = {}

    def crop(photo: Photo, image: np.ndarray) -> np.ndarray | None:
        return finder.main(image) if detector else framed(image, photo.points, embedder.size)

    def crops() -> Iterator[np.ndarray]:
        for photo, image in each_once(
            list(dict.fromkeys(trial.photos)), lambda photo: embedder.model.read_image(photo.path)
        ):
            if (found := crop(photo, image)) is not None:
                rows[photo] = len(rows)
                yield found

    embeddings = embedder(crops(), flip)
    if not rows:
        raise UserError(f"The detector finds nobody in {people.origin}.")
    if lost := len(set(trial.photos)) - len(rows):
        remarks.append(
            f"{lost:,} photos {'show the detector nobody or ' * bool(detector)}cannot be read, and are left out."
        )
    if (count := len({photo.person for photo in rows if photo.person})) < _FEW_PEOPLE:
        remarks.append(f"With only {count} people, this is a rough guide to the score on others.")
    kept = [place for place, photo in enumerate(trial.photos) if photo in rows]
    embeddings, marks = embeddings[[rows[trial.photos[place]] for place in kept]], trial.marks[kept]

    def report(scores: dict[str, object], what: str) -> tuple[dict[str, object], list[Photo]]:
        how = "aligned by five points" if people.aligned else "whole images"
        how = (f"cut out by {detector.name}" if detector else how) + ", with their mirror images" * flip
        summary = f"{embedder.weights} on {what}, of {count:,} people in {people.origin}; {how}; cosine similarity."
        protocol = {"summary": summary, "remarks": remarks, "weights": str(embedder.weights), "split": split}
        return scores | {"protocol": protocol | {"people": count, "people_trained_on": seen}}, trial.photos

    def reread(photo: Photo) -> np.ndarray | None:
        return crop(photo, embedder.model.read_image(photo.path))

    if people.options.reid:
        ranking = Ranking.of(embeddings, marks)
        what = f"{len(ranking.searches):,} queries in a gallery of {ranking.gallery:,}"
        return RankingReport(*report(ranking.scores(), what), reread, ranking)
    pairs = Verification.of(embeddings, marks)
    what = f"{pairs.same.sum():,} matched and {(~pairs.same).sum():,} mismatched pairs"
    what += f" of the {len(people.pairs):,} in {people.pairs_file}" if trial.listed else ", drawn with a fixed seed"
    return PairsReport(*report(pairs.scores(), what), reread, pairs)
