"""Caffe's list files: one item per line."""

from caffe_nets.data.label_text import read_label_text
from caffe_nets.data.sample import check_box_count
from caffe_nets.errors import UserError
from caffe_nets.files import PathLike, read_text
from caffe_nets.limits import MAX_ANNOTATION_BYTES, MAX_FILE_BYTES


def numbered_lines(path: PathLike, encoding: str | None, limit: int = MAX_FILE_BYTES) -> list[tuple[int, str]]:
    """The lines that are not blank, stripped. `encoding` is None for a file that --encoding does not apply to."""
    content = read_text(path, limit) if encoding is None else read_label_text(path, encoding, limit)
    return [(n, text) for n, line in enumerate(content.split("\n"), 1) if (text := line.strip())]


def box_lines(path: PathLike, encoding: str) -> list[tuple[int, str]]:
    """The numbered lines of a file that has one for each box of an image."""
    check_box_count(len(lines := numbered_lines(path, encoding, MAX_ANNOTATION_BYTES)), path)
    return lines


def read_image_list(path: PathLike, encoding: str | None = None) -> list[tuple[str, int]]:
    """Lines of `image label`. The image's name may hold spaces."""
    items = []
    for number, text in numbered_lines(path, encoding):
        try:
            name, label = text.rsplit(maxsplit=1)
            items.append((name.replace("\\", "/"), int(label)))
        except ValueError:
            raise UserError(f"{path}:{number}: expected an image and a whole number, not '{text[:100]}'.") from None
    if not items:
        raise UserError(f"{path} lists no images.")
    return items


def read_name_sizes(path: PathLike) -> list[tuple[str, int, int]]:
    """SSD's lines of `name height width`."""
    items = []
    for number, text in numbered_lines(path, None):
        try:
            name, height, width = text.rsplit(maxsplit=2)
            items.append((name, int(height), int(width)))
        except ValueError:
            raise UserError(f"{path}:{number}: expected name, height and width, not '{text[:100]}'.") from None
    if not items:
        raise UserError(f"{path} lists no images.")
    return items
