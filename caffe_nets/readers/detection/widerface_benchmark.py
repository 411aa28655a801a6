"""The WIDER FACE benchmark's own files: the .mat ground truth, and predictions in the official layout."""

import tarfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import numpy as np

from caffe_nets.data.dataset import Entry
from caffe_nets.errors import UserError
from caffe_nets.files import PathLike, atomic, decode_text, is_hidden, read_bytes
from caffe_nets.metrics.widerface import UNGRADED, Faces
from caffe_nets.outputs import write_output

SUBSETS = ("easy", "medium", "hard")
MAX_PREDICTION_FILE_BYTES = 64 * 2**20


def image_key(path: PathLike) -> str:
    """EVENT/IMAGE, without the suffix: how the benchmark names an image."""
    return f"{Path(path).parent.name}/{Path(path).stem}"


def find_ground_truth(root: PathLike) -> Path | None:
    folders = (Path(root, inner) for inner in ("eval_tools/ground_truth", "ground_truth", ""))
    return next((folder for folder in folders if (folder / "wider_easy_val.mat").is_file()), None)


def read_ground_truth(root: PathLike) -> dict[str, Faces]:
    folder = find_ground_truth(root)
    if folder is None:
        raise UserError(
            f"No WIDER FACE ground truth in {root}: easy, medium and hard are defined by the four .mat files "
            "of eval_tools/ground_truth. Unpack eval_tools.zip from http://shuoyang1213.me/WIDERFACE there."
        )
    events, files, boxes = _read_mat(folder / "wider_face_val.mat", "event_list", "file_list", "face_bbx_list")
    lists = {subset: _read_mat(folder / f"wider_{subset}_val.mat", "gt_list")[0] for subset in SUBSETS}
    truth = {}
    try:
        for e, event in enumerate(events):
            for i, name in enumerate(files[e][:, 0]):
                xywh = boxes[e][i, 0].reshape(-1, 4).astype(float)
                counted = {subset: np.zeros(len(xywh), bool) for subset in SUBSETS}
                for subset in SUBSETS:
                    counted[subset][lists[subset][e][i, 0].ravel().astype(int) - 1] = True
                truth[f"{event[0]}/{name[0]}"] = Faces(_corners(xywh), counted)
    except (IndexError, ValueError):
        raise UserError(f"The four .mat files in {folder} do not describe the same faces.") from None
    return truth


def truth_for(entries: list[Entry], root: PathLike, given: PathLike | None = None) -> tuple[dict[str, Faces], int]:
    """The ground truth of the images at hand, and how many images the whole of it has.

    It comes from the `given` folder, else from the data set's .mat files, else from its labels.
    """
    if given or find_ground_truth(root):
        truth = read_ground_truth(given or root)
    else:
        if entries[0].in_fractions:
            raise UserError(f"{root} is not in WIDER FACE's format. Score it with evaluate.py.")
        truth = {image_key(e.path): Faces(e.objects.boxes, {UNGRADED: ~e.objects.difficult}) for e in entries}
    present = {key: truth[key] for entry in entries if (key := image_key(entry.path)) in truth}
    if not present:
        raise UserError(f"The ground truth in {given or root} is for other images than {entries[0].path.parent}.")
    return present, len(truth)


def _read_mat(path: Path, *names: str) -> list[np.ndarray]:
    from scipy.io import loadmat

    try:
        content = loadmat(str(path), variable_names=names)
        return [content[name][:, 0] for name in names]
    except Exception as error:  # SciPy raises many kinds for a damaged file
        raise UserError(f"Cannot read {path} as WIDER FACE ground truth: {error}") from None


def write_ground_truth(folder: Path, truth: dict[str, Faces]) -> None:
    from scipy.io import savemat

    def cells(items: list) -> np.ndarray:
        column = np.empty((len(items), 1), object)
        for index, item in enumerate(items):
            column[index, 0] = item
        return column

    events: dict[str, list[str]] = {}
    for key in truth:
        events.setdefault(key.split("/")[0], []).append(key)

    def per_image(values: dict) -> np.ndarray:
        return cells([cells([values[key] for key in keys]) for keys in events.values()])

    contents = {
        subset: {"gt_list": per_image({k: np.argwhere(f.counted[subset]) + 1 for k, f in truth.items()})}
        for subset in SUBSETS
    }
    contents["face"] = {
        "event_list": cells(list(events)),
        "file_list": per_image({key: key.split("/")[1] for key in truth}),
        "face_bbx_list": per_image({key: _sizes(faces.boxes) for key, faces in truth.items()}),
    }
    for name, content in contents.items():
        with atomic(folder / f"wider_{name}_val.mat") as scratch:
            savemat(str(scratch), content, appendmat=False)


def _corners(rows: np.ndarray) -> np.ndarray:
    converted = rows.copy()
    converted[:, 2:4] += rows[:, :2]
    return converted


def _sizes(rows: np.ndarray) -> np.ndarray:
    converted = rows.copy()
    converted[:, 2:4] -= rows[:, :2]
    return converted


def read_predictions(source: PathLike) -> dict[str, np.ndarray]:
    """Rows of x1, y1, x2, y2, score by image, from EVENT/IMAGE.txt files in a folder or tar archive."""
    predictions: dict[str, np.ndarray] = {}
    for name, data in _prediction_files(Path(source)):
        key = image_key(name)
        if key in predictions:
            raise UserError(f"{source} has two prediction files for {key}. Give the folder of one detector.")
        predictions[key] = _parse_predictions(decode_text(data, name), name)
    return predictions


def _prediction_files(source: Path) -> Iterator[tuple[str, bytes]]:
    def wanted(name: str) -> bool:
        path = PurePosixPath(name)
        return path.suffix == ".txt" and not is_hidden(path.name) and len(path.parts) > 1

    if source.is_dir():
        for path in sorted(source.rglob("*.txt")):
            if wanted(path.relative_to(source).as_posix()):
                yield str(path), read_bytes(path, MAX_PREDICTION_FILE_BYTES)
        return
    try:
        with tarfile.open(source) as archive:
            for member in archive:
                if member.isfile() and wanted(member.name) and (file := archive.extractfile(member)):
                    if member.size > MAX_PREDICTION_FILE_BYTES:
                        raise UserError(f"{source}: {member.name} is too large to be a prediction file.")
                    yield f"{source}/{member.name}", file.read()
    except (OSError, EOFError, tarfile.TarError):
        raise UserError(f"{source} is not a folder or a whole tar archive of predictions.") from None


def _parse_predictions(text: str, origin: str) -> np.ndarray:
    lines = [(number, words) for number, line in enumerate(text.split("\n"), 1) if (words := line.split())]
    if not lines:
        return np.zeros((0, 5))
    if len(lines) < 2 or lines[1][1] != [str(len(lines) - 2)]:
        raise UserError(
            f"{origin}: expected the image name, then the number of detections, then that many rows; "
            f"{max(len(lines) - 2, 0)} rows follow the second line."
        )
    rows = [words for _, words in lines[2:]]
    if (table := _table(rows)) is None:
        number = next(number for number, words in lines[2:] if _table([words]) is None)
        raise UserError(f"{origin}:{number}: expected five numbers: x y width height score.")
    return _corners(table)


def _table(rows: list[list[str]]) -> np.ndarray | None:
    try:
        table = np.array(rows, float).reshape(len(rows), 5)
    except ValueError:
        return None
    return table if np.isfinite(table).all() else None


def write_predictions(folder: Path, predictions: dict[str, np.ndarray]) -> None:
    for key, rows in predictions.items():
        path = folder / f"{key}.txt"
        lines = [path.stem, str(len(rows))]
        lines += [f"{x:.2f} {y:.2f} {w:.2f} {h:.2f} {score:.6f}" for x, y, w, h, score in _sizes(rows).tolist()]
        write_output(path, ("\n".join(lines) + "\n").encode(errors="backslashreplace"), root=folder.parent)
