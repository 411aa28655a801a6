"""The files that name a mask's values, such as classes.txt and class_dict.csv."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from caffe_nets.data.class_folders import class_name
from caffe_nets.data.folder import Folder
from caffe_nets.data.lists import numbered_lines
from caffe_nets.data.read_options import ReadOptions
from caffe_nets.errors import UserError
from caffe_nets.files import PathLike
from caffe_nets.readers.masks.files import BACKGROUND, IGNORE

_NAME_FILES = ("classes.txt", "class_names.txt", "labelmap.txt", "label_colors.txt", "class_dict.csv", "_classes.csv")
_ROLES = dict.fromkeys(("background", "bg", "unlabeled", "unlabelled"), BACKGROUND)
_ROLES |= dict.fromkeys(("ignore", "void"), IGNORE)
_COLUMNS = {"red": "r", "green": "g", "blue": "b", "class": "name", "label": "name", "class_names": "name"}


@dataclass(frozen=True)
class Names:
    """What a file says of the values."""

    indices: dict[int, str] = field(default_factory=dict)
    colours: dict[int, str] = field(default_factory=dict)
    from_one: bool = False  # it is a plain list with no background, which was taken to start at 1
    path: Path | None = field(default=None, compare=False)


def _name_and_numbers(line: str) -> tuple[str, list[int]]:
    """The numbers are one index or three of a colour, at either end."""
    line = re.sub(r"#([0-9a-fA-F]{6})\b", lambda found: " {} {} {} ".format(*bytes.fromhex(found[1])), line)
    words = [word for word in re.split(r'[\s,;:"]+', line) if word]
    numbers: list[str] = []
    for part in (slice(3), slice(-3, None), slice(1), slice(-1, None)):
        if len(own := words[part]) < len(words) and all(re.fullmatch("[0-9]{1,9}", word) for word in own):
            numbers = own
            del words[part]
            break
    if len(numbers) == 3 and len(words) > 1 and words[0].isdecimal():  # an index as well
        del words[0]
    name = class_name(" ".join(words))
    return _ROLES.get(name.strip("_").lower(), name), list(map(int, numbers))


def _rows(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    """Less comments. Below a header that names the columns of a colour, they are put in order."""
    columns: list[int] = []
    for at, line in numbered_lines(path, encoding):
        cells = [cell.strip(' "') for cell in re.split("[,;\t]", line)]
        titles = [_COLUMNS.get(cell.lower(), cell.lower()) for cell in cells]
        if {*"rgb", "name"} <= set(titles):
            columns = [titles.index(title) for title in ("name", *"rgb")]
        elif not re.match(r"#(?!\w{6}\s)", line):
            yield at, " ".join(cells[column] for column in columns if column < len(cells)) if columns else line


def read_names(path: Path, encoding: str = "") -> Names:
    """A line is a name, alone or with an index, three numbers or #rrggbb. Names alone count from the background."""
    lines = [(at, *_name_and_numbers(line)) for at, line in _rows(path, encoding)]
    if not any(numbers for _, _, numbers in lines):
        ordered = [name for _, name, _ in lines if name]
        if ordered[:1] == [IGNORE]:  # labelme counts from -1
            del ordered[0]
        if path.suffix.lower() == ".csv":
            raise UserError(f"{path} needs a row for each class, with its name and its index or red, green and blue.")
        from_one = bool(ordered) and ordered[0] != BACKGROUND
        return Names(dict(enumerate(ordered, from_one)), {}, from_one, path)
    names, started = Names(path=path), False
    count = max(len(numbers) for _, _, numbers in lines)
    for at, name, numbers in lines:
        if not numbers and not (started and name):  # a title, a header or an empty row
            continue
        if len(numbers) != count or max(numbers) >= (2**16 if count == 1 else 256):
            wanted = "an index" if count == 1 else "red, green and blue, in whole numbers up to 255"
            raise UserError(f"{path}:{at}: expected a name with {wanted}.")
        table, value = (names.indices, numbers[0]) if count == 1 else (names.colours, int.from_bytes(numbers))
        if table.setdefault(value, name) != name:
            raise UserError(f"{path}:{at}: that value already stands for '{table[value]}'. Give each one name.")
        if name not in (BACKGROUND, IGNORE) and list(names.indices.values()).count(name) > 1:
            raise UserError(f"{path}:{at}: '{name}' has two indices. If the number is part of a name, join it with _.")
        started = True
    return names


def names_in(roots: Sequence[PathLike], options: ReadOptions) -> Names:
    """One split's folder may have its names a level up."""
    files = [path for root in roots for path in Folder(Path(root)).files if path.name.lower() in _NAME_FILES]
    files = files or [path for root in roots for name in _NAME_FILES if (path := Path(root, "..", name)).is_file()]
    found = [read_names(path, options.get_source_options(roots[0]).encoding) for path in files]
    if other := next((path for path, names in zip(files, found) if names != found[0]), None):
        raise UserError(f"{files[0]} and {other} name the classes differently. Make them the same, or remove one.")
    return found[0] if found else Names()
