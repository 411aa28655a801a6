"""Naming the faces or people in photos from a gallery, or comparing them with the first photo."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from caffe_nets.data.class_folders import by_class, class_name
from caffe_nets.data.folder import Folder
from caffe_nets.data.loader import each_once
from caffe_nets.data.videos import VIDEO_SUFFIXES
from caffe_nets.errors import UserError
from caffe_nets.evaluation.embedder import Embedder, Finder
from caffe_nets.evaluation.prediction import Predictor
from caffe_nets.log import log
from caffe_nets.pictures.objects import draw_objects

_LISTED = 5  # names per face
_LEAST_PICTURE = 256  # pixels on the long side, so that a caption fits


def gallery_names(root: Path) -> dict[Path, str]:
    """A photo is named by its person's folder, or if it is in none by its own name."""
    images = [path for path in Folder(root).images if not path.stem.endswith(".detected")]
    if not images:
        raise UserError(f"There are no photos in {root}. A gallery is a folder such as {root / 'ann/1.jpg'} is in.")
    loose = {path: class_name(path.stem) for path in images}
    return loose | {member.path: member.name for member in by_class(root, images)[0]}


class Recogniser(Predictor):
    def __init__(self, embedder: Embedder, finder: Finder, gallery: Path | None, threshold: float | None) -> None:
        self.embedder, self.finder, self.gallery, self.threshold = embedder, finder, gallery, threshold
        self.intensity_range = embedder.model.intensity_range
        self.key = "people" if finder.reid else "faces"
        self.settings = {"weights": str(embedder.weights), "threshold": threshold}
        self.known: list[tuple[str, Path]] = []
        if gallery:
            self._enrol(gallery_names(gallery))

    def _enrol(self, names: dict[Path, str]) -> None:
        def crops() -> Iterator[np.ndarray]:
            for path, image in each_once(list(names), self.embedder.model.read_image):
                if (crop := self.finder.main(image)) is None:
                    log.warning(f"The detector finds nobody in {path}.")
                else:
                    self.known.append((names[path], path))
                    yield crop

        self.embeddings = self.embedder(crops())
        if not self.known:
            raise UserError(f"There is nobody in {self.gallery or next(iter(names))} to compare the others with.")

    def run(self, targets: dict[Path, Path]) -> Iterator[dict[str, Any]]:
        """With no gallery, the first input is one."""
        first, *others = targets
        if not self.gallery and others and first.suffix.lower() not in VIDEO_SUFFIXES:
            self._enrol({first: class_name(str(first))})
            targets = {file: targets[file] for file in others}
        if not self.finder.detector:
            log.info(
                "With no --detector, each image is taken as one " + ("person." if self.finder.reid else "aligned face.")
            )
        if self.known and self.threshold is None:
            log.info("With no --threshold, the nearest is given even for a stranger. evaluate.py suggests one.")
        return super().run(targets)

    def look(self, image: np.ndarray) -> tuple[dict[str, Any], np.ndarray]:
        objects, crops = self.finder.all(image)
        found = [
            {"box": box.astype(float).round(1).tolist(), **self._named(embedding)}
            for box, embedding in zip(objects.boxes, self.embedder(crops))
        ]
        zoom = -(-_LEAST_PICTURE // max(image.shape[:2]))
        picture = draw_objects(
            cv2.resize(image, None, fx=zoom, fy=zoom),
            objects.moved(np.full(2, zoom), np.zeros(2)),
            [self._caption(item, short=True) for item in found if self.known],
        )
        return {"width": image.shape[1], "height": image.shape[0], self.key: found}, picture

    def _named(self, embedding: np.ndarray) -> dict[str, Any]:
        """A person is as near as their nearest photo. `match` is None with no threshold."""
        described = {"embedding": embedding.astype(float).round(5).tolist()}
        if not self.known:
            return described
        similarity, nearest = self.embeddings @ embedding, dict[str, dict[str, Any]]()
        for index in np.argsort(-similarity, kind="stable"):
            name, path = self.known[index]
            nearest.setdefault(
                name, {"name": name, "similarity": round(float(similarity[index]), 4), "file": str(path)}
            )
            if len(nearest) == _LISTED:
                break
        best = next(iter(nearest.values()))
        match = None if self.threshold is None else bool(similarity.max() >= self.threshold)
        verdict = {"name": None if match is False else best["name"], "similarity": best["similarity"], "match": match}
        return verdict | {"nearest": list(nearest.values())} | described

    def _caption(self, item: dict[str, Any], short: bool = False) -> str:
        if not self.known:
            return f"an embedding of {len(item['embedding'])} values"
        if self.gallery:
            return f"{item['name'] or 'unknown'} {item['similarity']:.2f}"
        verdict = {None: "similarity", True: "same person,", False: "different people,"}[item["match"]]
        return f"{verdict} {item['similarity']:.2f}" + f" with {self.known[0][0]}" * (not short)

    def describe(self, result: dict[str, Any]) -> str:
        return "; ".join(map(self._caption, result[self.key])) or "nobody"
