"""Seeded properties of the splitter, through each task's reader, and of the keys that identify copies."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from support.split_cases import VOC_XML
from support.tools import write

from caffe_nets.data import file_cache, pixel_keys
from caffe_nets.data.dataset import Entry
from caffe_nets.data.diagnostics import Diagnostics
from caffe_nets.data.groups import compute_all_keys
from caffe_nets.data.images import write_image
from caffe_nets.data.read_options import ReadOptions
from caffe_nets.data.sample import Objects
from caffe_nets.data.splits import SampleList, assign_splits
from caffe_nets.proto import pb
from caffe_nets.readers.membership import DATASET_LAYER_TYPES, list_split_members

SOURCE_COUNT = 24
LOSSLESS_SUFFIXES = ("png", "bmp", "tif", "ppm")
PRIORITY = {"train": 0, "val": 1, "test": 2}


@dataclass
class ExpectedSample:
    path: Path
    stated_split: str
    source: int  # samples of one source are a group


def write_labels(layer_type, path):
    if layer_type == "DetectionData":
        write(path.with_suffix(".xml"), VOC_XML)
    elif layer_type == "PageData":
        write(path.with_suffix(".txt"), "1,1,9,1,9,9,1,9,word\n")
    elif layer_type == "TextData":
        write(path.with_suffix(".gt.txt"), "word")
    elif layer_type == "AttributeData":
        with Path("set/labels.csv").open("a") as file:
            file.write(("" if file.tell() else "image,gender\n") + f"{path.relative_to('set')},male\n")


def write_sample_pair(layer_type, source, splits, rng):
    """Write two samples that are a group by one random mechanism, and return their paths and groups-file rows."""
    mechanisms = {
        "ClipData": ["bytes", "listed", "label"],
        "IdentityData": ["bytes", "metadata", "lossless", "listed", "label"],
    }.get(layer_type, ["bytes", "metadata", "lossless", "listed", "augmented"])
    mechanism = rng.choice(mechanisms)
    paths = []
    for index, split in enumerate(splits):
        stem = {"augmented": f"{source}_jpg.rf.{index}", "label": f"s{source}_c{index}"}.get(
            mechanism, f"{source}x{index}"
        )
        suffix = rng.choice(LOSSLESS_SUFFIXES) if mechanism == "lossless" and index else "jpg"
        directory = {
            "IdentityData": f"p{source}" if mechanism == "label" else f"p{source}x{index}",
            "MaskData": ("crack", "good")[source % 2],
            "ClipData": ("jump", "wave")[source % 2],
        }.get(layer_type, "")
        path = Path("set", split, directory, f"{stem}.{suffix}")
        write_image(path, rng.integers(0, 256, (32, 32, 3), np.uint8))
        paths.append(path.rename(path.with_suffix(".avi")) if layer_type == "ClipData" else path)  # never decoded
        write_labels(layer_type, path)
    data = paths[0].read_bytes()
    if mechanism == "bytes":
        paths[1].write_bytes(data)
    elif mechanism == "metadata":
        paths[1].write_bytes(data[:2] + b"\xff\xfe\x00\x08rating" + data[2:] + b"trailer")
    elif mechanism == "lossless":
        write_image(paths[1], cv2.imread(str(paths[0])))
    return paths, [f"{path},{source}\n" for path in paths if mechanism == "listed"]


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 20))])
@pytest.mark.parametrize("has_stated_splits", [False, True])
@pytest.mark.parametrize("layer_type", DATASET_LAYER_TYPES)
def test_groups_never_span_splits_and_stated_splits_are_obeyed(layer_type, has_stated_splits, seed):
    rng = np.random.default_rng(seed)
    samples = []
    rows = []
    for source in range(SOURCE_COUNT):
        splits = rng.choice(list(PRIORITY), 2, p=[0.6, 0.2, 0.2]).tolist() if has_stated_splits else ["", ""]
        paths, group_rows = write_sample_pair(layer_type, source, splits, rng)
        samples += [ExpectedSample(path, split, source) for path, split in zip(paths, splits)]
        rows += group_rows
    layer = pb.LayerParameter(type=layer_type, **{DATASET_LAYER_TYPES[layer_type]: {"source": ["set"]}})
    layer.read_param.CopyFrom(
        ReadOptions(groups_file=str(write("groups.csv", "".join(rows))) if rows else "").to_proto()
    )

    members = list_split_members(layer)
    actual = {member.path: member.split for member in members}
    assert len(actual) == len(members) and {"train", "val"} <= set(actual.values())
    groups = defaultdict(list)
    for sample in samples:
        groups[sample.source].append(sample)
    for group in groups.values():
        if has_stated_splits:  # only the samples of the group's last split remain
            split = max((sample.stated_split for sample in group), key=PRIORITY.get)
            expected = [split if sample.stated_split == split else None for sample in group]
        else:
            expected = [actual[group[0].path]] * len(group)
        assert [actual.get(sample.path) for sample in group] == expected, group


def compute_key_sets(paths):
    entries = [Entry(Path(path), Objects.of([])) for path in paths]
    return [set(keys) for keys in compute_all_keys(entries, ReadOptions(), Diagnostics(), bool)]


@pytest.mark.parametrize("seed", range(3))
def test_distinct_files_never_share_a_key(seed):
    """The images have one name and one size, and differ in a single block, a low bit or the alpha channel."""
    rng = np.random.default_rng(seed)
    background = rng.integers(0, 256, (256, 64, 3), np.uint8)
    images = []
    for index, suffix in enumerate(("jpg", *LOSSLESS_SUFFIXES) * 4):
        image = background.copy()
        image[8 * index : 8 * index + 8, :8] ^= 128
        images.append((suffix, image))
    for value in range(3):
        images.append(("png", np.full((256, 64), 1000 + value, np.uint16)))
        images.append(("png", np.full((256, 64, 4), (0, 0, 0, 100 + value), np.uint8)))
    paths = [Path(f"{index}/0.{suffix}") for index, (suffix, _) in enumerate(images)]
    for path, (_, image) in zip(paths, images):
        write_image(path, image)
    paths += [write(f"corrupt{index}.png", f"not an image {index}") for index in range(2)] + ["gone0.png", "gone1.png"]
    key_sets = compute_key_sets(paths)
    assert len(set().union(*key_sets)) == sum(map(len, key_sets))


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("copy.png", "L", {"compress_level": 0}),
        ("copy.png", "RGBA", {}),
        ("copy.png", "P", {}),
        ("copy.tif", "L", {"compression": "tiff_lzw"}),
        ("copy.webp", "RGB", {"lossless": True}),
        ("copy.BMP", "RGB", {}),
        ("copy.pgm", "L", {}),
    ],
)
def test_lossless_copy_shares_a_key(name, mode, options):
    write_image("original.png", np.random.default_rng(0).integers(0, 256, (40, 48), np.uint8))
    with Image.open("original.png") as image:
        image.convert(mode).save(name, **options)
    assert set.intersection(*compute_key_sets(["original.png", name]))


@pytest.mark.parametrize("flags", [cv2.IMREAD_COLOR, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION])
def test_lossless_copy_of_a_rotated_jpeg_shares_a_key(flags):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (40, 48, 3), np.uint8)).save("photo.jpg", exif=exif)
    write_image("copy.png", cv2.imread("photo.jpg", flags))
    assert set.intersection(*compute_key_sets(["photo.jpg", "copy.png"]))


@pytest.fixture
def decoded_paths(monkeypatch, tmp_path):
    """The paths that `pixel_keys` decodes, with an empty cache that also accepts new files."""
    paths = []
    decode_image = pixel_keys.decode_image
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(file_cache, "_MIN_AGE_NS", -(10**9))
    monkeypatch.setattr(
        pixel_keys,
        "decode_image",
        lambda data, path, *flags: paths.append(path.name) or decode_image(data, path, *flags),
    )
    return paths


def test_only_candidates_are_decoded_and_only_once(decoded_paths):
    rng = np.random.default_rng(0)
    widths = {"a.jpg": 32, "b.png": 32, "c.jpg": 40, "d.jpg": 40, "e.png": 48}
    for name, width in widths.items():
        write_image(name, rng.integers(0, 256, (32, width, 3), np.uint8))
    assert compute_key_sets(widths) == compute_key_sets(widths)
    assert sorted(decoded_paths) == ["a.jpg", "b.png"]
    write_image("b.png", cv2.imread("a.jpg"))
    assert set.intersection(*compute_key_sets(widths)[:2]) and decoded_paths[2:] == ["b.png"]


@pytest.mark.parametrize("fault", ["corrupt", "not a directory"])
def test_unusable_cache_changes_no_key(decoded_paths, fault):
    for name in ("a.png", "b.bmp"):
        write_image(name, np.full((8, 8, 3), 7, np.uint8))
    write("cache" if fault == "not a directory" else f"cache/caffe-nets/{file_cache._DATABASE_NAME}", "text" * 100)
    assert set.intersection(*compute_key_sets(["a.png", "b.bmp"]))


def test_augmented_exports_of_different_people_are_not_a_group():
    rng = np.random.default_rng(0)
    for person, photo in np.ndindex(10, 2):
        write_image(f"set/{person}/{photo}_jpg.rf.{person}.jpg", rng.integers(0, 256, (8, 8, 3), np.uint8))
    members = list_split_members(
        pb.LayerParameter(
            type="IdentityData", identity_data_param={"source": ["set"]}, read_param=ReadOptions().to_proto()
        )
    )
    assert len(members) == 20 and {member.split for member in members} == {"train", "val"}


def create_entries(directory, splits, groups):
    paths = (write(f"{directory}/{index}.jpg", f"{directory}{index}") for index in range(len(splits)))
    return SampleList([Entry(Path(p), Objects.of([]), s, groups=(g,)) for p, s, g in zip(paths, splits, groups)])


def test_drawn_source_does_not_hold_out_another_sources_training_group():
    groups = list(map(str, range(40)))
    stated = create_entries("stated", ["train"] * 20 + ["val"], [*groups[:20], "other"])
    assigned = assign_splits(
        {Path("stated"): stated, Path("drawn"): create_entries("drawn", [None] * 40, groups)}, ReadOptions()
    )
    assert len(assigned[Path("stated")]["train"].entries) == 20
    assert min(int(entry.groups[0]) for entry in assigned[Path("drawn")]["val"].entries) >= 20


@pytest.mark.parametrize("group", list("abcdefghijkl"))
def test_group_with_most_samples_is_trained_on(group):
    source = create_entries("set", [None] * 10, [group] * 7 + ["x", "y", "z"])
    splits = assign_splits({Path("set"): source}, ReadOptions())[Path("set")]
    assert len(splits["train"].entries) >= 7 and splits["val"].entries
