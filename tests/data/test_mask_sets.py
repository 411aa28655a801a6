"""Masks and their folders, as users have them."""

import itertools
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from support.tools import write

from caffe_nets.builders import make_net
from caffe_nets.data.held_out import read_apart
from caffe_nets.data.images import BadImageError, write_image
from caffe_nets.data.read_options import ReadOptions
from caffe_nets.errors import UserError
from caffe_nets.readers.masks.legends import find_reader
from caffe_nets.readers.masks.names import read_names
from caffe_nets.readers.masks.sets import is_clean, read_masked

INDICES = np.zeros((40, 60), np.uint8)
INDICES[4:16, 6:30], INDICES[22:36, 34:54] = 1, 2
MARKED = (INDICES > 0).astype(np.uint8)
COLOURS = np.array([[0, 0, 0], [0, 128, 0], [128, 0, 0]], np.uint8)
PHOTO = np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)


def save(path, array, palette=None, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    image = Image.fromarray(array)
    if palette is not None:
        image.putpalette(np.ravel(palette).tolist())
    image.save(path, **options)


def read(*classes, **options):
    """The reader, and the truth of the first image."""
    reader = find_reader(("data",), classes, **options)
    return reader, reader.read(read_masked(Path("data"))[0][0])[1]


def one_mask(array, name="x.png", **options):
    save("data/images/x.jpg", PHOTO)
    save(f"data/masks/{name}", array, **options)
    return read()


def as_indices(truth):
    return sum((number + 1) * (cover >= 128) for number, cover in truth.cover.items())


@pytest.mark.parametrize(
    ("array", "options"),
    [
        (MARKED, {}),
        (MARKED * 255, {}),
        (MARKED > 0, {}),
        (MARKED.astype(np.uint16) * 65535, {}),
        (MARKED.astype(np.float32), {"name": "x.tif"}),
        (MARKED * 255, {"name": "x.JPG"}),
        (MARKED * 255, {"name": "x_mask.gif"}),
        (np.dstack([MARKED * 255] * 3), {}),
        (np.dstack([MARKED * 0] * 3 + [MARKED * 255]), {}),
        (np.dstack([MARKED * 0 + 255] * 3 + [MARKED * 255]), {}),
        (1 - MARKED, {"palette": [[255] * 3, [0] * 3]}),
        (np.kron(MARKED, np.full((2, 2), 255, np.uint8)), {}),
    ],
)
def test_binary_masks(array, options):
    reader, truth = one_mask(array, **options)
    assert reader.classes == ("foreground",) and np.array_equal(as_indices(truth), MARKED)


def test_soft_edges_stay_soft():
    reader, truth = one_mask(soft := cv2.GaussianBlur(MARKED * 255, (0, 0), 1.5))
    assert reader.classes == ("foreground",) and np.array_equal(truth.cover[0], soft)


@pytest.mark.parametrize(
    ("array", "options", "classes"),
    [
        (INDICES, {}, ("1", "2")),
        (INDICES.astype(np.uint16) * 300, {}, ("300", "600")),
        (np.array([0, 128, 255], np.uint8)[INDICES], {}, ("128", "255")),
        (INDICES, {"palette": COLOURS}, ("1", "2")),
        (COLOURS[INDICES], {}, ("#008000", "#800000")),
        (np.array([[255, 255, 255], *COLOURS[1:]], np.uint8)[INDICES], {}, ("#008000", "#800000")),
    ],
)
def test_masks_of_several_classes(array, options, classes):
    reader, truth = one_mask(array, **options)
    assert reader.classes == classes and np.array_equal(as_indices(truth), INDICES)
    assert np.array_equal(as_indices(read("anything")[1]), MARKED)


def thin_lines():
    lines = np.zeros_like(INDICES)
    lines[8, 4:56], lines[30, 4:56] = 1, 2
    return lines


@pytest.mark.parametrize("values", [[0, 38, 75], [0, 100, 200], [0, 128, 255], COLOURS])
def test_thin_lines_are_classes_and_not_soft_edges(values):
    assert np.array_equal(as_indices(one_mask(np.array(values, np.uint8)[thin_lines()])[1]), thin_lines())


def test_a_thin_line_beside_a_large_area_keeps_its_colour():
    indices = np.where(thin_lines() == 2, 2, MARKED)
    assert np.array_equal(as_indices(one_mask(COLOURS[indices])[1]), indices)


def test_65535_beside_indices_is_ignored():
    truth = one_mask(np.where(np.arange(60) < 3, 65535, INDICES.astype(np.uint16)))[1]
    assert np.array_equal(as_indices(truth), INDICES) and truth.ignored[:, :3].all()


@pytest.mark.parametrize("name", ["x.png", "x.gif"])
def test_a_palette_that_ends_in_black_is_not_read_inside_out(name):
    save("data/images/x.jpg", PHOTO)
    Path("data/masks").mkdir()
    Image.fromarray(COLOURS[INDICES]).quantize().save(f"data/masks/{name}")
    assert np.array_equal(as_indices(read()[1]), INDICES)


def test_grey_classes_in_a_jpeg_are_refused():
    with pytest.raises(UserError, match="JPEG with grey areas"):
        one_mask(INDICES * 100, "x.jpg")
    assert read(encoding="binary")[0].classes == ("foreground",)


def test_void_keeps_its_place_in_a_list_of_names():
    write("data/classes.txt", "background\nvoid\nrust")
    reader, truth = one_mask(INDICES)
    assert reader.classes == ("rust",) and np.array_equal(as_indices(truth), INDICES == 2)
    write("data/classes.txt", "sky\nroad\nvoid")
    with pytest.raises(UserError, match="whether 'sky' is 0 or 1"):
        read()


@pytest.mark.parametrize(("inverted", "doubt"), [(False, "too thin to show at 64x64"), (True, "invert them")])
def test_doubtful_masks_are_remarked_on(inverted, doubt):
    mask = np.zeros((400, 600), np.uint8)
    mask[200, 50:550] = 255
    for split in ("train", "val"):
        save(f"data/{split}/x.jpg", PHOTO if split == "val" else PHOTO[::-1])
        save(f"data/{split}/x.png", ~mask if inverted else mask)
    assert doubt in make_net("linknet", data="data", size=64).notes[-1]


def test_palettes_that_an_optimiser_reordered_are_read_by_colour():
    save("data/images/y.jpg", PHOTO)
    save("data/masks/y.png", INDICES, COLOURS)
    assert np.array_equal(as_indices(one_mask(2 - INDICES, palette=COLOURS[::-1])[1]), INDICES)


def test_blended_colours_are_no_classes_and_jpeg_needs_names():
    reader, truth = one_mask(cv2.blur(COLOURS[INDICES], (3, 3)))
    assert len(reader.classes) == 2 and np.array_equal(
        as_indices(truth)[truth.ignored == 0], INDICES[truth.ignored == 0]
    )
    Path("data/masks/x.png").unlink()
    with pytest.raises(UserError, match=r"JPEG in colour.*classes\.txt"):
        one_mask(COLOURS[INDICES], "x.jpg")
    write("data/classes.txt", "moss 0 128 0\nrust 128 0 0")
    assert (as_indices(read()[1]) == INDICES).mean() > 0.97


@pytest.mark.parametrize(
    ("name", "text", "array"),
    [
        ("classes.txt", "\ufeffbackground\r\nwet moss\r\n\r\nrust\r\n", INDICES),
        ("classes.txt", "wet moss\nrust", INDICES),
        ("class_names.txt", "__ignore__\n_background_\nwet moss\nrust", INDICES),
        ("_classes.csv", "Pixel Value, Class\n0, background\n1, wet moss\n2, rust", INDICES),
        (
            "labelmap.txt",
            "# label:color_rgb:parts:actions\nbackground:0,0,0::\nwet moss:0,128,0::\nrust:128,0,0::",
            None,
        ),
        ("class_dict.csv", "Blue;name;Red;Green;note\n0;wet moss;0;128;damp\n0;rust;128;0;", None),
        ("label_colors.txt", "0 128 0\twet moss\n128 0 0\trust", None),
        ("classes.txt", "0 background 0 0 0\n1 wet moss 0 128 0\n2 rust 128 0 0", None),
        ("classes.txt", "wet moss #008000\nrust #800000", None),
    ],
)
def test_files_that_name_the_classes(name, text, array):
    write(f"data/{name}", text)
    reader, truth = one_mask(COLOURS[INDICES] if array is None else array)
    assert reader.classes == ("wet moss", "rust") and np.array_equal(as_indices(truth), INDICES)


def test_names_that_could_be_meant_in_two_ways_are_refused():
    for text, message in (("road\nmoss\nrust", "whether 'road' is 0 or 1"), ("type 1\ntype 2", "has two indices")):
        write("data/classes.txt", text)
        with pytest.raises(UserError, match=message):
            one_mask(INDICES)
    write("data/classes.txt", "moss\nrust")
    assert one_mask(MARKED * 255)[0].classes == ("foreground",)


def test_what_cannot_be_read_is_named():
    for text, message in (("a 1\nb 1", r"c\.txt:2: .* 'a'"), ("a 0 300 0", r"c\.txt:1: expected")):
        with pytest.raises(UserError, match=message):
            read_names(Path(write("c.txt", text)))
    binary, indexed = one_mask(MARKED)[0], one_mask(INDICES)[0]
    with pytest.raises(UserError, match="class '1', which `classes` lacks"):
        read("a", "b")
    [item] = read_masked(Path("data"))[0]
    save("data/masks/x.png", INDICES * 2)
    for reader in (binary, indexed):
        with pytest.raises(UserError, match=r"x\.png has pixels of 4"):
            reader.read(item)
    save("data/masks/x.png", INDICES[:, :30])
    with pytest.raises(BadImageError, match=r"is 30 x 40, but .* is 60 x 40"):
        indexed.read(item)
    write("data/masks/x.png", "not a picture")
    with pytest.raises(BadImageError, match="does not decode"):
        indexed.read(item)
    for array, message in ((PHOTO, "looks like a photo"), (MARKED * 0, "Nothing is marked")):
        with pytest.raises(UserError, match=message):
            one_mask(array)


@pytest.mark.parametrize("upright", [True, False])
def test_a_mask_lands_on_a_photo_that_exif_turns(upright):
    exif, turned = Image.Exif(), np.ascontiguousarray(np.rot90(INDICES, -1))
    exif[0x0112] = 6
    save("data/x.jpg", PHOTO, exif=exif)
    save("data/x.png", turned if upright else INDICES)
    assert np.array_equal(as_indices(read()[1]), turned)


def test_image_labels_need_more_than_the_least_pixels():
    one_mask(INDICES)
    assert [read(least_pixels=t)[1].present.tolist() for t in (279, 280, 288)] == [[1, 1], [1, 0], [0, 0]]


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("images/{}.jpg", "masks/{}.png"),
        ("my é set/train/Images/{}.JPG", "my é set/train/Ground Truth/{}.PNG"),
        ("img_dir/train/{}.png", "ann_dir/train/{}.png"),
        ("train/{}.jpg", "train_masks/{}_mask.gif"),
        ("train/{}.png", "trainannot/{}_L.png"),
        ("segmentation/{}.jpg", "segmentation/{}.png"),
        ("{}_sat.jpg", "{}_mask.png"),
        ("images/image_{}.png", "labels/mask_{}.png"),
        ("images/{}_L.png", "masks/{}_L.png"),
        ("benign ({}).png", "benign ({})_mask_1.png"),
        ("patient{0}/scan.tif", "patient{0}/scan_mask.tif"),
        ("VOC2012/JPEGImages/{}.jpg", "VOC2012/SegmentationClass/{}.png"),
    ],
)
def test_layouts(image, mask):
    for number in range(3):
        save(f"data/{image.format(number)}", PHOTO)
        save(f"data/{mask.format(number)}", MARKED * 255)
    write("data/__MACOSX/masks/._0.png", "")
    items, warnings = read_masked(Path("data"))
    expected = [(Path("data", image.format(n)), [Path("data", mask.format(n))]) for n in range(3)]
    assert [(item.file, [own.path for own in item.masks]) for item in items] == expected and not warnings.messages
    assert read()[0].classes == ("foreground",)


def test_pascal_vocs_borders_and_lists():
    bordered = np.where(np.arange(60) < 3, 255, INDICES).astype(np.uint8)
    for name in "ab":
        save(f"data/JPEGImages/{name}.jpg", PHOTO)
        save(f"data/SegmentationClass/{name}.png", bordered, [*COLOURS, *[[224, 224, 192]] * 253])
    save("data/JPEGImages/c.jpg", PHOTO)
    write("data/ImageSets/Segmentation/val.txt", "b\r\n")
    (reader, truth), (items, diagnostics) = read(), read_masked(Path("data"))
    [warning] = diagnostics.messages
    assert reader.classes == ("1", "2") and np.array_equal(truth.ignored > 0, bordered == 255)
    assert [item.split for item in items] == [None, "val"] and "have no mask" in warning and "c.jpg" in warning


def test_a_folder_of_masks_per_class_lets_classes_overlap():
    save("data/images/x.jpg", PHOTO)
    save("data/masks/crack/x.png", MARKED * 255)
    save("data/masks/rust/x.png", INDICES == 2)
    reader, truth = read()
    assert reader.classes == ("crack", "rust") and as_indices(truth).max() == 3


def test_clean_folders_need_no_masks_and_equal_names_keep_to_their_folders():
    for folder in ("train/good", "test/good", "test/cut", "test/hole"):
        save(f"data/{folder}/000.png", PHOTO)
    for name in ("cut", "hole"):
        save(f"data/ground_truth/{name}/000_mask.png", MARKED * 255)
    reader, items = read()[0], read_masked(Path("data"))[0]
    labels = {item.file.parent.name: reader.truth(item).present.tolist() for item in items}
    assert labels == {"cut": [1, 0], "good": [0, 0], "hole": [0, 1]} and len(items) == 4
    shutil.rmtree("data/ground_truth")
    assert read()[0].classes == ("cut", "hole")
    assert {x.file.parent.name: reader.truth(x).present.tolist() for x in read_masked(Path("data"))[0]} == labels


def test_mvtec_ads_defects_are_shared_between_the_splits():
    rng = np.random.default_rng(0)
    for part, number in itertools.product(("bottle", "tile"), range(10)):
        for folder in ("train/good", "test/good", "test/cut"):
            save(f"data/{part}/{folder}/{number}.png", rng.permutation(PHOTO))
        save(f"data/{part}/ground_truth/cut/{number}_mask.png", MARKED * 255)
    for root, count in (("data/tile", 30), ("data", 60)):
        assert "--train-data" in read_apart([root], read_masked)[1].messages[0]
        splits = read_apart([root], read_masked, ReadOptions(train_data=(root,)))[0]
        assert sum(map(len, splits.values())) == count
        assert all(any(item.masks for item in splits[name]) for name in ("train", "val"))


def test_what_is_not_ok_is_not_clean():
    assert all(map(is_clean, ("OK", "MT_Free", "no", "no_crack", "Non-cracked", "not defective")))
    assert not any(map(is_clean, ("not_ok", "Not Good", "no_good", "non-normal", "abnormal", "notch")))


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("Task1_Input/ISIC_{}.jpg", "Task1_GroundTruth/ISIC_{}_segmentation.png"),
        ("leftImg8bit/train/a_{}_leftImg8bit.png", "gtFine/train/a_{}_gtFine_labelIds.png"),
        ("part{0}/images/{0}.jpg", "part{0}/masks/{0}_bin.png"),
    ],
)
def test_masks_that_are_not_paired_are_not_learned_as_photos(image, mask):
    for number in range(2):
        save(f"data/{image.format(number)}", PHOTO)
        save(f"data/{mask.format(number)}", MARKED * 255)
    with pytest.raises(UserError, match="looks like a mask"):
        read()


def test_a_patients_slices_stay_in_one_split():
    rng = np.random.default_rng(0)
    for patient, number in np.ndindex(12, 3):
        save(f"data/case_{patient}/{number}.png", rng.permutation(PHOTO))
        save(f"data/case_{patient}/{number}_mask.png", MARKED)
    splits = read_apart(["data"], read_masked)[0]
    train, val = ({item.file.parent for item in splits[name]} for name in ("train", "val"))
    assert val and train.isdisjoint(val) and len(train | val) == 12


def test_a_mask_of_two_images_and_a_folder_without_labels_are_refused():
    save("data/images/x.jpg", PHOTO)
    with pytest.raises(UserError, match="no labelled images"):
        read()
    save("data/images/x.bmp", PHOTO)
    with pytest.raises(UserError, match="could be the mask of"):
        one_mask(MARKED)


def test_split_version_1_groups_tiles_and_augmented_exports():
    rng = np.random.default_rng(0)
    for thing, shot in np.ndindex(12, 3):
        for name in (f"exp{shot}_num_{5000 * thing + 20 * shot}", f"thing{thing}_jpg.rf.{shot}"):
            write_image(f"data/{('cut', 'good')[shot % 2]}/{name}.jpg", rng.integers(0, 256, (8, 8, 3), np.uint8))
    splits = read_apart(["data"], read_masked, ReadOptions(split_version=1))[0]
    train, val = ({item.group for item in splits[name]} for name in ("train", "val"))
    assert val and train.isdisjoint(val) and len(train | val) == 24 and len(splits["train"]) == 3 * len(train)


def test_the_magnetic_tiles(shared):
    reader, (items, warnings) = find_reader((shared / "magnetic_tile",)), read_masked(shared / "magnetic_tile")
    assert reader.classes == ("MT_Blowhole", "MT_Break", "MT_Crack", "MT_Fray", "MT_Uneven")
    assert len(items) == 18 and not warnings.messages
    for item in items:
        cover = {reader.classes[number]: own for number, own in reader.read(item)[1].cover.items()}
        assert cover.keys() == {item.file.parts[-3]} - {"MT_Free"}
        assert all(np.array_equal(own, cv2.imread(str(item.file.with_suffix(".png")), 0)) for own in cover.values())
