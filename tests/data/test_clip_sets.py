"""Finding labelled videos, splitting them by source, and taking clips."""

from pathlib import Path

import numpy as np
import pytest
from support.tools import write

from caffe_nets.data.held_out import read_apart
from caffe_nets.data.images import BadImageError, write_image
from caffe_nets.data.videos import Video, VideoWriter, span_of, windows
from caffe_nets.errors import UserError
from caffe_nets.readers.clips import read_videos, videos_among


def files(*names):
    for name in names:
        write(Path("set", name), name)


def counting(name, count):
    """A video whose frames show their numbers as shades of grey."""
    frames = [np.full((32, 48, 3), 20 + 5 * number, np.uint8) for number in range(count)]
    if not Path(name).suffix:
        for number, frame in enumerate(frames):
            write_image(f"{name}/frame{number}.PNG", frame)
        return videos_among(sorted(Path(name).iterdir()))[0][0]
    with VideoWriter(Path(name)) as writer:
        for frame in frames:
            writer.write(frame)
    return Video(Path(name))


def numbers(frames, video):
    shades = np.array([frame.mean() for frame in video.frames()])
    assert (np.diff(shades) > 0).all()
    return [int(abs(shades - frame.mean()).argmin()) for frame in frames]


@pytest.mark.parametrize("name", ["é 100%d.avi", "clip.mp4", "frames"])
def test_a_clip_has_the_frames_asked_for(name):
    video = counting(name, 40)
    for place, start in ((0, 0), (0.5, 15), (0.999, 30)):
        assert numbers(video.clip(4, 3, place), video) == list(range(start, start + 10, 3))
    assert numbers(video.clip(4, 20, 0.7), video) == [0, 13, 26, 39]
    assert len(video.clip(50, 1, 0.7)) == 50


def test_a_video_that_ends_early_gives_what_it_has_and_one_with_nothing_is_named():
    video = counting("cut.avi", 40)
    data = video.path.read_bytes()
    video.path.write_bytes(data[: (data.index(b"movi") + data.index(b"idx1")) // 2])
    last = len(list(video.frames())) - 1
    assert 10 < last < 30 and video.stated()[0] == 40
    assert np.array_equal(video.clip(4, 2, 0.999), list(video.frames())[last - 6 :: 2])
    with pytest.raises(BadImageError, match=r"bad\.mp4 does not decode"):
        Video(Path(write("bad.mp4", "text"))).clip(4, 1, 0.5)


def test_windows_cover_every_frame_in_order():
    for count, frames, step in np.random.default_rng(0).integers((1, 2, 1), (70, 9, 5), (300, 3)).tolist():
        found = list(windows(iter(range(count)), frames, step))
        assert {frame for span, _ in found for frame in span} == set(range(count))
        assert len({span for span, _ in found}) == len(found)
        for span, clip in found:
            assert (len(clip), clip[0], clip[-1]) == (frames, span[0], span[-1]) and clip == sorted(clip)
            assert count < span_of(frames, step) or clip == list(span[::step])


@pytest.mark.parametrize(
    "pattern",
    [
        "UCF-101/{c}/v_{c}_g{g:02d}_c{n:02d}.avi",
        "{c}/{c}{g}_00001{n}_00002{n}.MP4",
        "{c}/film{g}_{c}_u_nm_np{n}_fr_med_{n}.avi",
        "{c}/v_{c}_g{g:02d}_c{n:02d}/{f}.jpg",
    ],
)
def test_clips_of_one_source_stay_together(pattern):
    groups = [(c, g) for c in ("Run", "Sit") for g in range(25)]
    files(*(pattern.format(c=c, g=g, n=n, f=f) for c, g in groups for n in range(4) for f in range(2)))
    splits, _ = read_apart(["set"], read_videos)
    assert {video.name for video in splits["train"]} == {"Run", "Sit"}
    assert len({video.group for video in splits["train"] + splits["val"]}) == 50
    assert {video.group for video in splits["train"]}.isdisjoint(video.group for video in splits["val"])
    assert len(splits["train"]) + len(splits["val"]) == 200 and 12 <= len(splits["val"]) <= 80


def test_a_source_that_the_users_own_split_divides_is_not_trained_on():
    files("train/a/v_a_g01_c01.avi", "val/a/v_a_g01_c02.avi", "train/a/1.avi", "val/a/1.avi")
    splits, diagnostics = read_apart(["set"], read_videos)
    [warning] = diagnostics.messages
    assert [video.file for video in splits["train"]] == [Path("set/train/a/1.avi")] and "v_a_g01_c01" in warning


def test_ucf_101s_own_test_list_is_followed():
    files(*(f"UCF-101/{c}/v_{c}_g0{g}_c01.avi" for c in "AB" for g in (1, 8)))
    write("set/ucfTrainTestlist/testlist01.txt", "\ufeffA/v_A_g01_c01.avi\r\nB\\v_B_g01_c01.avi\r\n")
    splits, _ = read_apart(["set"], read_videos)
    assert [[v.group for v in splits[name]] for name in ("train", "val")] == [
        ["v_A_g08", "v_B_g08"],
        ["v_A_g01", "v_B_g01"],
    ]


def test_what_else_lies_in_the_folders():
    files("a b/1.MOV", "a b/1/1.jpg", "a b/1/2.jpg", "a b/._1.MOV", "a b/thumb.jpg", "__MACOSX/a b/1.MOV", "intro.mp4")
    files("é/x/img_10.jpg", "é/x/img_9.jpg", "é/x/flow_x_9.jpg")
    (first, second), warnings = read_videos(Path("set"))
    assert (first.name, first.video, second.name) == ("a b", Video(Path("set/a b/1.MOV")), "é")
    assert [image.name for image in second.video.images] == ["img_9.jpg", "img_10.jpg"]
    assert "thumb.jpg" in warnings.messages[0] and "intro.mp4" in warnings.messages[1]


@pytest.mark.parametrize("folders", [("cat", "dog"), ("train/cat", "val/cat")])
def test_a_set_of_still_images_is_refused(folders):
    files(*(f"{folder}/{n}.jpg" for folder in folders for n in range(3)))
    with pytest.raises(UserError, match=r"no labelled videos in set\. It needs CLASS/clip\.mp4"):
        read_videos(Path("set"))
