"""Labelled videos: a folder per class, which holds video files or folders of frames."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from caffe_nets.data.class_folders import by_class
from caffe_nets.data.content_keys import Content
from caffe_nets.data.diagnostics import NOT_READ, Diagnostics, NoLabelsError
from caffe_nets.data.folder import IMAGE_SUFFIXES, Folder
from caffe_nets.data.lists import numbered_lines
from caffe_nets.data.read_options import DEFAULT_READ_OPTIONS, ReadOptions
from caffe_nets.data.readings import shared
from caffe_nets.data.resolver import normalize_name
from caffe_nets.data.videos import VIDEO_SUFFIXES, Video
from caffe_nets.errors import UserError, nearest

# What follows the source video's name in a clip's: UCF-101's _c01, Kinetics' seconds, and HMDB51's tags.
_CUT = re.compile(r"(_c\d+|_\d{6}_\d{6}|_[fhul]_[nc]m_np\d+_[a-z]+_[a-z]+_\d+)$", re.IGNORECASE)
_UCF_TEST_LIST = "testlist01.txt"


@dataclass(frozen=True)
class LabelledVideo:
    video: Video
    name: str  # of its class
    split: str | None
    group: str  # the source video that it was cut from, where its name shows one

    @property
    def file(self) -> Path:
        images = self.video.images
        return images[len(images) // 2] if images else self.video.path

    @property
    def content(self) -> Content:
        return self.video.images or self.video.path

    @property
    def groups(self) -> tuple[str, ...]:
        return (self.group,) if self.group else ()


def videos_among(files: Iterable[Path]) -> tuple[list[Video], Diagnostics]:
    """Each video file, and each folder's images as one video in the order of their numbers; and warnings."""
    videos, folders = [], defaultdict(list)
    for file in files:
        if file.suffix.lower() not in IMAGE_SUFFIXES:
            videos.append(Video(file))
        elif not file.name.startswith("flow_"):  # frame extractors put optical flow beside the frames
            folders[file.parent].append(file)
    extracted = {video.path.with_suffix("") for video in videos}
    for folder, images in folders.items():
        if len(images) > 1 and folder not in extracted:
            videos.append(Video(folder, tuple(sorted(images, key=_by_numbers))))
    lone = [images[0] for images in folders.values() if len(images) == 1]
    diagnostics = Diagnostics()
    diagnostics.add_excluded("one image is not a video", NOT_READ, lone)
    return videos, diagnostics


def _by_numbers(path: Path) -> list[str | int]:
    return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"(\d+)", path.stem.lower()))]


@shared
def read_videos(root: Path, options: ReadOptions = DEFAULT_READ_OPTIONS) -> tuple[list[LabelledVideo], Diagnostics]:
    folder = Folder(root, options)
    found, diagnostics = videos_among(folder.with_suffix(*VIDEO_SUFFIXES, *IMAGE_SUFFIXES))
    videos = {video.path: video for video in found}
    members, class_diagnostics = by_class(root, videos, options)
    if all(options.parse_split(member.name) for member in members):
        raise NoLabelsError(
            f"There are no labelled videos in {root}. It needs CLASS/clip.mp4 or CLASS/clip/0001.jpg, and may have "
            "train and val folders above those."
        )
    lists = [path for path in folder.files if path.name.lower() == _UCF_TEST_LIST]
    tested = {
        normalize_name(Path(line.replace("\\", "/")).stem)
        for path in lists
        for _, line in numbered_lines(path, folder.options.encoding)
    }
    labelled = []
    for member in members:
        video = videos[member.path]
        stem = member.path.name if video.images else member.path.stem
        source, cut = _CUT.subn("", stem)
        split = member.split or ("test" if normalize_name(stem) in tested else None)
        labelled.append(LabelledVideo(video, member.name, split, source if cut else ""))
    return labelled, Diagnostics.merge([diagnostics, class_diagnostics])


def class_numbers(videos: Sequence[LabelledVideo], classes: Sequence[str]) -> list[int]:
    numbers = {name: number for number, name in enumerate(classes)}
    if unknown := {item.name: item.video.path for item in videos if item.name not in numbers}:
        listed = " ".join(f"'{name}' ({path}). {nearest(name, classes)}" for name, path in list(unknown.items())[:100])
        raise UserError(f"The data has classes that the net does not. Generate it again, or rename: {listed}")
    return [numbers[item.name] for item in videos]
