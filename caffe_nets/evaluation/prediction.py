"""Running a net over images, folders and videos, and writing what it finds."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from caffe_nets.data.folder import IMAGE_SUFFIXES, Folder
from caffe_nets.data.images import read_image
from caffe_nets.data.intensity import is_low_contrast_16_bit
from caffe_nets.data.loader import each_once
from caffe_nets.data.preprocessing import IntensityRange
from caffe_nets.data.videos import VIDEO_SUFFIXES, Video
from caffe_nets.errors import UserError
from caffe_nets.evaluation.output_files import open_output_video, write_output_image
from caffe_nets.log import log, progress


def plan_outputs(inputs: Sequence[Path], out: Path) -> dict[Path, Path]:
    """Each image or video with the file that it is drawn into. No two share one, and none is an input.

    Of several folders, each is drawn into one of its own.
    """
    found: dict[Path, Path] = {}
    homes: dict[Path, str] = {}
    for folder in dict.fromkeys(filter(Path.is_dir, inputs)):
        names = (f"{folder.resolve().name}{f'_{n}' * (n > 1)}" for n in count(1))
        homes[folder] = next(name for name in names if name not in homes.values())
    for given in inputs:
        if not given.exists():
            raise UserError(f"There is no {given}.")
        files = Folder(given).with_suffix(*IMAGE_SUFFIXES, *VIDEO_SUFFIXES) if given.is_dir() else [given]
        # An earlier run's pictures may lie inside the folder.
        files = [file for file in files if file == given or not file.stem.endswith(".detected")]
        home = Path(homes.get(given, "") if len(homes) > 1 else "")
        found |= {file: home / (file.relative_to(given) if given in homes else file.name) for file in files}
    if not found:
        raise UserError(f"There are no images or videos in {', '.join(map(str, inputs))}.")
    targets, taken = {}, {file.resolve() for file in found}
    for file, name in found.items():
        suffix = ".mp4" if file.suffix.lower() in VIDEO_SUFFIXES else ".jpg"
        choices = (out / name.with_name(f"{name.stem}{f'_{n}' * (n > 1)}.detected{suffix}") for n in count(1))
        targets[file] = next(choice for choice in choices if choice.resolve() not in taken)
        taken.add(targets[file].resolve())
    return targets


def refuse_flags(net: str, /, **flags: object) -> None:
    """A flag that would change nothing is a mistake."""
    for flag, value in flags.items():
        if value is not None:
            raise UserError(f"--{flag.replace('_', '-')} does not apply to {net}.")


class Predictor:
    """A family of nets says how it looks at one image."""

    settings: dict[str, Any]  # for predictions.json: the weights, and any threshold
    intensity_range: IntensityRange  # the net's

    def look(self, image: np.ndarray) -> tuple[dict[str, Any], np.ndarray]:
        """What is found in a BGR image, and a picture of it."""
        raise NotImplementedError

    def describe(self, result: dict[str, Any]) -> str:
        """One line for the terminal."""
        raise NotImplementedError

    def run(self, targets: dict[Path, Path]) -> Iterator[dict[str, Any]]:
        """One result per image, and per frame of a video."""
        videos = [file for file in targets if file.suffix.lower() in VIDEO_SUFFIXES]
        for file, image in each_once([file for file in targets if file not in videos], self._read_input):
            result, picture = self.look(image)
            write_output_image(targets[file], picture)
            yield {"file": str(file), "picture": str(targets[file]), **result}
        for file in videos:
            yield from self._video(file, targets[file])

    def _read_input(self, file: Path) -> np.ndarray:
        if not self.intensity_range and is_low_contrast_16_bit(file):
            log.warning(
                f"{file} uses a small part of the 16-bit range, and the net has no intensity_range, so its contrast is "
                "lost. Convert it to 8 bits, or generate and train the net with --intensity-range LOW HIGH."
            )
        return read_image(file, intensity_range=self.intensity_range)

    def _video(self, file: Path, target: Path) -> Iterator[dict[str, Any]]:
        frames, rate = (video := Video(file)).stated()
        with progress(frames or None, "frame") as bar, open_output_video(target, rate) as writer:
            for frame, image in enumerate(video.frames()):
                result, picture = self.look(image)
                writer.write(picture)
                yield {"file": str(file), "picture": str(target), "frame": frame, **result}
                bar.update()
