"""CPU time to read and split a YOLO set whose file names repeat in every directory, at two sizes.

The exit status is 1 if ten times the images take more than MAX_RATIO times as long.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from caffe_nets.readers.detection.sets import read_sets

MAX_RATIO = 12
FRAMES_PER_VIDEO = 100


def write_dataset(root: Path, image_count: int) -> None:
    """Write distinct images, so that each is its own group."""
    rng = np.random.default_rng(0)
    for video in range(image_count // FRAMES_PER_VIDEO):
        images = root / "images" / f"video{video}"
        labels = root / "labels" / f"video{video}"
        images.mkdir(parents=True)
        labels.mkdir(parents=True)
        for frame in range(FRAMES_PER_VIDEO):
            cv2.imwrite(str(images / f"{frame:06d}.jpg"), rng.integers(0, 256, (40, 40, 3), np.uint8))
            (labels / f"{frame:06d}.txt").write_text("0 0.5 0.5 0.3 0.3\n")


def measure_reading(image_count: int) -> float:
    with tempfile.TemporaryDirectory() as directory:
        write_dataset(Path(directory), image_count)
        start = time.process_time()
        [splits] = read_sets([directory])
        seconds = time.process_time() - start
    assert sum(len(data.entries) for data in splits.values()) == image_count
    print(f"{image_count:9,} images: {seconds:6.2f} s", flush=True)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=10_000, help="the smaller size, a multiple of 100")
    image_count = parser.parse_args().images
    small_seconds = measure_reading(image_count)
    ratio = measure_reading(10 * image_count) / small_seconds
    print(f"Ratio: {ratio:.1f} (target: at most {MAX_RATIO})")
    sys.exit(ratio > MAX_RATIO)


if __name__ == "__main__":
    main()
