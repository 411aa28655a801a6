"""Crops kept in memory, since decoding a whole page for each of its lines would take most of a training run."""

import threading
from collections.abc import Callable

import numpy as np

from caffe_nets.data.images import read_image
from caffe_nets.data.preprocessing import IntensityRange
from caffe_nets.log import log
from caffe_nets.readers.text.sets import Line, Lines

Crop = tuple[np.ndarray, ...]


class CropCache:
    """An image is decoded when one of its lines is first wanted, and all of them are cut then, while there is room."""

    def __init__(
        self,
        lines: Lines,
        cut: Callable[[np.ndarray, np.ndarray], Crop],
        limit: int,
        intensity_range: IntensityRange = (),
    ) -> None:
        """`cut` takes an image and a quadrilateral. `limit` is in bytes."""
        self.cut, self.limit, self.bytes, self.full = cut, limit, 0, False
        self.intensity_range = intensity_range
        self._by_image = lines.by_image()
        self._crops: dict[Line, Crop] = {}
        self._lock = threading.Lock()

    def __getitem__(self, line: Line) -> Crop:
        if crop := self._crops.get(line):
            return crop
        image = read_image(line.path, intensity_range=self.intensity_range)
        crops = {
            own: self.cut(image, own.corners(image)) for own in ([line] if self.full else self._by_image[line.path])
        }
        size = sum(array.nbytes for crop in crops.values() for array in crop)
        with self._lock:
            if not self.full and line not in self._crops:
                self.full = self.bytes + size > self.limit
                if self.full:
                    log.warning(f"The crops exceed cache_mb ({self.limit >> 20:,}), so the rest are cut at each use.")
                else:
                    self._crops |= crops
                    self.bytes += size
        return crops[line]
