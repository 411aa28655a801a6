"""A trained action net: watching whole videos with it, scoring it, and captioning them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from caffe_nets.data.held_out import read_to_score
from caffe_nets.data.images import BadImageError
from caffe_nets.data.loader import too_many_bad
from caffe_nets.data.preprocessing import IntensityRange
from caffe_nets.data.videos import Video, windows
from caffe_nets.errors import UserError
from caffe_nets.evaluation.families import Request, save_mistakes
from caffe_nets.evaluation.model import Model
from caffe_nets.evaluation.output_files import open_output_video, write_output_image
from caffe_nets.evaluation.prediction import Predictor, refuse_flags
from caffe_nets.evaluation.trained_net import load_trained_net
from caffe_nets.files import PathLike
from caffe_nets.layers.clips import stretched
from caffe_nets.log import log, progress
from caffe_nets.metrics.classification import class_scores
from caffe_nets.pictures.text import caption
from caffe_nets.project import NetFiles
from caffe_nets.proto import pb
from caffe_nets.proto.text import read_net
from caffe_nets.readers.clips import LabelledVideo, class_numbers, read_videos, videos_among

_TOP = 5
_SHOWN, _STRIP, _TILE = 8, 6, (200, 150)  # mistakes, frames of each, and their size


@dataclass(frozen=True)
class Watched:
    spans: list[range]  # the frames of each clip
    chances: np.ndarray  # clips x classes

    @property
    def overall(self) -> np.ndarray:
        return self.chances.mean(0)


class Watcher:
    def __init__(self, files: NetFiles, weights: PathLike | None = None) -> None:
        files = load_trained_net(files, weights)
        self.weights = files.weights
        test = read_net(files.test, pb.TEST)
        self.read_options = files.get_read_options(test.layer[0])
        self.options = options = test.layer[0].clip_data_param
        self.classes, shape = list(options.class_name), [options.frames, 3, options.height, options.width]
        self.model = Model(test, files.test, self.weights, shape, ["probabilities"])

    def watch(self, video: Video) -> Watched:
        """Clip by clip, so that memory does not grow with the video's length."""
        options, spans, chances = self.options, [], []
        frames = (
            stretched(frame, (options.width, options.height)) for frame in video.frames(self.model.intensity_range)
        )
        for span, clip in windows(frames, options.frames, options.frame_step):
            spans.append(span)
            chances.append(self.model(clip)[0][0])
        return Watched(spans, np.array(chances))

    def each(self, videos: list[Video]) -> Iterator[tuple[int, Watched]]:
        """By their place in the list, less a few that do not decode."""
        skipped = 0
        with progress(len(videos), "video") as bar:
            for index, video in enumerate(videos):
                try:
                    yield index, self.watch(video)
                except BadImageError as error:
                    skipped += 1
                    if too_many_bad(skipped, skipped, len(videos)):
                        raise UserError(f"{error} {skipped} of {len(videos)} videos cannot be read.") from None
                    log.warning("%s It is skipped (%d so far).", error, skipped)
                bar.update()


def _captioned(image: np.ndarray, text: str) -> np.ndarray:
    picture, (height, width) = image.copy(), image.shape[:2]
    strip = caption(text, size=max(height // 20, 12))[:height, :width]
    picture[: len(strip), : strip.shape[1]] = strip
    return picture


@dataclass(frozen=True)
class Report:
    mistakes: list[tuple[LabelledVideo, str]]  # with what the net said, the surest first
    clip: tuple[int, int]  # frames, and their step
    result: dict[str, Any]
    intensity_range: IntensityRange

    def describe(self) -> str:
        result, width = self.result, max(map(len, self.result["classes"]))
        scores = "Accuracy {accuracy:.1%} (commonest class {majority:.1%}); {mean_class_accuracy:.1%} by class"
        top = f"; top five {result['top5']:.1%}" * (len(result["confusion"]) > _TOP)
        rows = [f"  {name:{width}}  {share:6.1%}" for name, share in result["classes"].items()]
        return "\n".join([result["protocol"]["summary"], *rows, scores.format(**result) + top])

    def save(self, folder: Path) -> None:
        tiles, (frames, step) = [], self.clip
        for item, said in self.mistakes[:_SHOWN]:
            clip = item.video.clip(_STRIP, max(frames * step // _STRIP, 1), 0.5, self.intensity_range)
            strip = [stretched(frame, _TILE) for frame in clip]
            for place, text in enumerate((said, f"labelled {item.name}", item.video.path.name[-30:])):
                strip[place] = _captioned(strip[place], text)
            tiles += strip
        save_mistakes(folder / "worst_mistakes.png", tiles, _STRIP)


def evaluate(request: Request) -> Report:
    refuse_flags("action", size=request.size, detector=request.detector)
    watcher = Watcher(request.files, request.weights)
    classes, options = watcher.classes, watcher.options
    own = [request.files.root / source for source in options.source]
    listed, split, warnings = read_to_score(
        sources := request.data or own,
        read_videos,
        request.split,
        own,
        request.get_read_options(watcher.read_options, own),
    )
    for warning in warnings:
        log.warning(warning)
    numbers = class_numbers(listed, classes)
    watched = {index: seen.overall for index, seen in watcher.each([item.video for item in listed])}
    chances, true = np.array(list(watched.values())), np.take(numbers, list(watched))
    ranked = np.argsort(-chances, 1, kind="stable")

    videos, found, sureness = [listed[index] for index in watched], ranked[:, 0], chances.max(1)
    wrong = [row for row in np.argsort(-sureness) if found[row] != true[row]]
    mistakes = [(videos[row], f"{classes[found[row]]} {sureness[row]:.2f}") for row in wrong]
    summary = (
        f"{watcher.weights} on {len(videos):,} {split} videos of {', '.join(map(str, sources))}, each by the mean of "
        f"half-overlapping clips of {options.frames} frames"
    )
    result = class_scores(found, true, classes) | {
        "top5": float((ranked[:, :_TOP] == true[:, None]).any(1).mean()),
        "protocol": {"summary": summary, "weights": str(watcher.weights), "split": split, "videos": len(videos)},
    }
    return Report(mistakes, (options.frames, options.frame_step), result, watcher.model.intensity_range)


class ActionPredictor(Predictor):
    """One result per video. The images of one folder are a video."""

    def __init__(self, request: Request) -> None:
        flags = {name: getattr(request, name) for name in ("size", "threshold", "detector", "gallery")}
        refuse_flags("action", **flags)
        self.watcher = Watcher(request.files, request.weights)
        self.intensity_range = self.watcher.model.intensity_range
        self.settings = {"weights": str(self.watcher.weights)}

    def run(self, targets: dict[Path, Path]) -> Iterator[dict[str, Any]]:
        videos, diagnostics = videos_among(targets)
        if not videos:
            raise UserError("action needs a video, or a folder with at least two of its frames.")
        for warning in diagnostics.messages:
            log.warning(warning)
        for index, watched in self.watcher.each(videos):
            video, overall = videos[index], watched.overall
            clips = [
                {"first_frame": span[0], "last_frame": span[-1], **self._named(chances, chances.argmax())}
                for span, chances in zip(watched.spans, watched.chances)
            ]
            top = [self._named(overall, label) for label in np.argsort(-overall, kind="stable")[:_TOP]]
            picture = self._draw(video, clips, targets)
            yield {"file": str(video.path), "picture": str(picture), **top[0], "top": top, "clips": clips}

    def _named(self, chances: np.ndarray, label: int) -> dict[str, Any]:
        return {"class": self.watcher.classes[label], "score": round(float(chances[label]), 4)}

    def _draw(self, video: Video, clips: list[dict[str, Any]], targets: dict[Path, Path]) -> Path:
        """Each frame gets the caption of the clip whose middle is nearest."""
        middles = np.array([(clip["first_frame"] + clip["last_frame"]) / 2 for clip in clips])
        changes = (middles[1:] + middles[:-1]) / 2
        pictures = (
            _captioned(frame, "{class} {score:.2f}".format(**clips[np.searchsorted(changes, number)]))
            for number, frame in enumerate(video.frames(self.intensity_range))
        )
        if video.images:
            for image, picture in zip(video.images, pictures):
                write_output_image(targets[image], picture)
            return targets[video.images[0]].parent
        with open_output_video(targets[video.path], video.stated()[1]) as writer:
            for picture in pictures:
                writer.write(picture)
        return targets[video.path]

    def describe(self, result: dict[str, Any]) -> str:
        return ", ".join("{class} {score:.2f}".format(**item) for item in result["top"][:3])


predictor = ActionPredictor
