"""Result files for the VOC, COCO and ILSVRC servers, as SSD's save_output_param asks for them."""

import json
from pathlib import Path

import numpy as np

from caffe_nets.data.label_map import read_label_map
from caffe_nets.data.lists import read_name_sizes
from caffe_nets.errors import require
from caffe_nets.outputs import write_output
from caffe_nets.proto import pb


def to_pixels(boxes: np.ndarray, height: int, width: int, resize: pb.ResizeParameter) -> np.ndarray:
    """Fractions of the net's input as clipped pixels of the original image."""
    size = np.array([width, height])
    if resize.resize_mode == resize.FIT_LARGE_SIZE_AND_PAD:
        canvas = np.array([resize.width, resize.height])
        filled = np.tile(size * (canvas / size).min() / canvas, 2)
        boxes = (boxes - (1 - filled) / 2) / filled
    return np.asarray(boxes.clip(0, 1) * np.tile(size, 2))


class ResultWriter:
    """Gathers detections, and writes the files each time the test set has been seen."""

    def __init__(self, options: pb.SaveOutputParameter) -> None:
        require(options.output_format in ("VOC", "COCO", "ILSVRC"), "output_format must be VOC, COCO or ILSVRC")
        self.options = options
        self.sizes: list[tuple[str, int, int]] = []
        self.seen: list[np.ndarray] = []

    def add(self, images: list[np.ndarray]) -> None:
        """Per image, rows of class, score and four corners as fractions."""
        self.sizes = self.sizes or read_name_sizes(self.options.name_size_file)[: self.options.num_test_image or None]
        for rows in images:
            _, height, width = self.sizes[len(self.seen)]
            self.seen.append(np.hstack([rows[:, :2], to_pixels(rows[:, 2:], height, width, self.options.resize_param)]))
            if len(self.seen) == len(self.sizes):
                for suffix, text in self._files().items():
                    name = (self.options.output_name_prefix + suffix).replace("/", "_")
                    write_output(Path(self.options.output_directory, name), text.encode(errors="surrogateescape"))
                self.seen = []

    def _files(self) -> dict[str, str]:
        kind, label_map = self.options.output_format, self.options.label_map_file
        names = {label: name for name, label in read_label_map(label_map).items()} if label_map else {}
        found = [
            (image, int(label), score, box)
            for (image, _, _), rows in zip(self.sizes, self.seen)
            for label, score, *box in rows.tolist()
        ]
        if kind == "COCO":
            return {".json": json.dumps([_coco(i, names.get(c, str(c)), score, box) for i, c, score, box in found])}
        lines: dict[str, list[str]] = {f"{name}.txt": [] for label, name in names.items() if label and kind == "VOC"}
        for image, label, score, box in found:
            suffix, start = (f"{names.get(label, label)}.txt", image) if kind == "VOC" else (".txt", f"{image} {label}")
            lines.setdefault(suffix, []).append(f"{start} {score:g} {' '.join(str(int(x)) for x in box)}\n")
        return {suffix: "".join(text) for suffix, text in lines.items()}


def _coco(image: str, category: str, score: float, box: list[float]) -> dict:
    image_id, category_id = (int(name) if name.isdecimal() else name for name in (image, category))
    bbox = [round(x, 2) for x in (box[0], box[1], box[2] - box[0], box[3] - box[1])]
    return {"image_id": image_id, "category_id": category_id, "bbox": bbox, "score": score}
