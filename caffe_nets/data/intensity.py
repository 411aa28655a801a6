"""Estimation of the intensity range that maps a data set's 16-bit images to 8 bits."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2

from caffe_nets.data.images import BadImageError, read_image
from caffe_nets.data.loader import default_workers
from caffe_nets.data.preprocessing import MAX_16_BIT, IntensityRange
from caffe_nets.errors import UserError

_SAMPLE_COUNT = 300
_MIN_LEVEL_COUNT = 16  # 8-bit levels; an image with fewer has lost its contrast
_MAX_NARROW_SHARE = 0.1  # of the images, which may be blank scenes
_PNG_BIT_DEPTH_OFFSET = 24


def estimate_intensity_range(paths: Iterable[Path]) -> tuple[IntensityRange, list[str]]:
    """Return the range spanned by a sample of the 16-bit images among `paths`, and notes for the user.

    The range is empty if there is no 16-bit image, or if the values span at least half of the 16-bit range.
    Raises UserError if many images would lose their contrast in it.
    """
    candidates = sorted(path for path in set(paths) if _may_be_16_bit(path))
    sample = candidates[:: len(candidates) // _SAMPLE_COUNT + 1]
    with ThreadPoolExecutor(default_workers() or 1) as pool:
        extrema = {path: pair for path, pair in zip(sample, pool.map(_measure_extrema, sample)) if pair}
    if not extrema:
        return (), []
    low = min(minimum for minimum, _ in extrema.values())
    high = max(maximum for _, maximum in extrema.values())
    intensity_range: IntensityRange = (low, high) if 0 < high - low <= MAX_16_BIT // 2 else ()
    low, high = intensity_range or (0, MAX_16_BIT)
    notes = [f"16-bit values from {low} to {high} are scaled to 0 to 255. --intensity-range LOW HIGH overrides this."]
    min_span = (high - low) * _MIN_LEVEL_COUNT / 255
    if narrow := [path for path, (minimum, maximum) in extrema.items() if 0 < maximum - minimum <= min_span]:
        message = (
            f"In the range {low} to {high}, {len(narrow):,} of {len(extrema):,} sampled 16-bit images keep at most "
            f"{_MIN_LEVEL_COUNT} grey levels, such as {narrow[0]}. If the images have different bit depths, convert "
            "them to one. Otherwise give the range of interest, as --intensity-range LOW HIGH."
        )
        if len(narrow) > _MAX_NARROW_SHARE * len(extrema):
            raise UserError(message)
        notes.append(message)
    return intensity_range, notes


def is_low_contrast_16_bit(path: Path) -> bool:
    """Return whether `path` is a 16-bit image that loses its contrast when scaled from the full range."""
    extrema = _measure_extrema(path) if _may_be_16_bit(path) else None
    return extrema is not None and 0 < extrema[1] - extrema[0] <= MAX_16_BIT * _MIN_LEVEL_COUNT / 255


def require_full_range(path: Path) -> None:
    """Raise UserError if `path` would lose its contrast in a command that has no intensity range for it."""
    if is_low_contrast_16_bit(path):
        raise UserError(f"{path} is a 16-bit image with a narrow range of values. Convert it to 8 bits.")


def _may_be_16_bit(path: Path) -> bool:
    """Exclude, without decoding, the formats and PNG headers that have 8 bits per sample."""
    if path.suffix.lower() != ".png":
        return path.suffix.lower() in (".tif", ".tiff", ".pgm", ".ppm")
    try:
        with path.open("rb", buffering=0) as file:
            return file.read(_PNG_BIT_DEPTH_OFFSET + 1)[_PNG_BIT_DEPTH_OFFSET:] == bytes([16])
    except OSError:  # the loader reports unreadable images
        return False


def _measure_extrema(path: Path) -> tuple[int, int] | None:
    """Return the minimum and maximum of a 16-bit image. A median filter removes isolated dead and hot pixels."""
    try:
        image = read_image(path, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    except BadImageError:
        return None
    if image.dtype != "uint16":
        return None
    filtered = cv2.medianBlur(image, 3)
    return int(filtered.min()), int(filtered.max())
