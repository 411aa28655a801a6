"""Reading a directory of LabelMe, CVAT or Label Studio labels: finding the files, and the image of each annotation."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from caffe_nets.data.dataset import Dataset, Entry
from caffe_nets.data.diagnostics import BAD_LABEL, NO_IMAGE, NO_LABEL, Diagnostics
from caffe_nets.data.folder import Folder
from caffe_nets.data.label_text import read_label_head, read_label_text, read_xml
from caffe_nets.data.resolver import normalize_name, normalize_path
from caffe_nets.files import is_file
from caffe_nets.readers.detection.cvat import find_cvat_files, parse_cvat
from caffe_nets.readers.detection.label_files import build_conflict_error, find_superseded_files
from caffe_nets.readers.detection.label_studio import is_label_studio, parse_label_studio, strip_upload_prefix
from caffe_nets.readers.detection.labelme import is_labelme, parse_labelme
from caffe_nets.readers.detection.shapes import BACKGROUND_LABEL, Annotation, convert_to_objects, has_box

Match = tuple[Path | None, Annotation]  # the image is None if it is missing
Finder = Callable[[Folder, Diagnostics], Iterator[Match]]


def find_labelme_annotations(folder: Folder, diagnostics: Diagnostics) -> Iterator[Match]:
    matches: list[Match] = []
    for file in _find_json_files(folder, is_labelme):
        with diagnostics.catch_label_errors(file):
            annotation = parse_labelme(read_label_text(file, folder.options.encoding), file)
            matches.append((_find_labelme_image(annotation, folder, diagnostics), annotation))
    pairs = [(image, annotation.label_file) for image, annotation in matches if image]
    superseded = find_superseded_files(pairs, folder, diagnostics)
    return (match for match in matches if match[1].label_file not in superseded)


def find_cvat_annotations(folder: Folder, diagnostics: Diagnostics) -> Iterator[Match]:
    for file in find_cvat_files(folder):
        with diagnostics.catch_label_errors(file):
            yield from match_images(parse_cvat(read_xml(file, folder.options.encoding), file), folder)


def find_label_studio_annotations(folder: Folder, diagnostics: Diagnostics) -> Iterator[Match]:
    for file in _find_json_files(folder, is_label_studio):
        with diagnostics.catch_label_errors(file):
            text = read_label_text(file, folder.options.encoding)
            matches = match_images(parse_label_studio(text, file, folder.options.annotator), folder)
            yield from (match for match in matches if match[0])
            # The user's own copy of an uploaded image lacks the prefix. Two uploads of one name match neither.
            claimed = {image for image, _ in matches}
            unmatched = [annotation for image, annotation in matches if not image]
            renamed = [replace(item, image_name=strip_upload_prefix(item.image_name)) for item in unmatched]
            matches = match_images(renamed, folder)
            match_counts = Counter(image for image, _ in matches)
            for (image, match), annotation in zip(matches, unmatched):
                is_unique = match_counts[image] == 1 and image not in claimed
                yield (image, match) if image and is_unique else (None, annotation)


# By the value of --label-format: the name of the format, and its finder.
TOOL_FORMATS: dict[str, tuple[str, Finder]] = {
    "labelme": ("LabelMe", find_labelme_annotations),
    "cvat": ("CVAT", find_cvat_annotations),
    "label-studio": ("Label Studio", find_label_studio_annotations),
}


def match_images(annotations: Sequence[Annotation], folder: Folder) -> list[Match]:
    """Resolve the image paths of the annotations of one label file."""
    indices_by_split = defaultdict(list)
    for index, annotation in enumerate(annotations):
        file = annotation.label_file
        file_split = folder.options.parse_split(*file.relative_to(folder.root).parts)
        indices_by_split[folder.options.get_explicit_split(file) or annotation.split or file_split].append(index)
    matches: dict[int, Match] = {}
    for split, indices in indices_by_split.items():
        names = [annotations[index].image_name for index in indices]
        images = folder.resolver.find_by_paths(names, annotations[0].label_file, split)
        matches |= {index: (image, replace(annotations[index], split=split)) for index, image in zip(indices, images)}
    return [matches[index] for index in sorted(matches)]


def collect_annotations(folder: Folder, finder: Finder, diagnostics: Diagnostics) -> dict[Path, Annotation] | None:
    """Return the annotation of each image, with its split, or None if no file is in the format of `finder`."""
    matches = list(finder(folder, diagnostics))
    if not matches and not diagnostics.warnings:
        return None
    annotations: dict[Path, Annotation] = {}
    for image, annotation in matches:
        if image:
            split = annotation.split or folder.split_of(annotation.label_file) or folder.split_of(image)
            first = annotations.setdefault(image, replace(annotation, split=split))
            if first.shapes is not annotation.shapes and _get_signature(first) != _get_signature(annotation):
                raise build_conflict_error(image, first.label_file, annotation.label_file)
            if first.split in (None, "train") and split:  # an image in two splits is not trained on
                annotations[image] = replace(first, split=split)
    missing = [(x.label_file, f"It names {x.image_name}, which is not there.") for image, x in matches if not image]
    if missing:
        summary = f"{len(missing):,} labelled images are missing. {missing[0][0]}: {missing[0][1]}"
        diagnostics.add_warning(summary, NO_IMAGE, missing)
    if not any(problem.severity == "error" for problem in diagnostics.problems):  # which would explain them
        diagnostics.add_excluded("they are not annotated", NO_LABEL, [x for x in folder.images if x not in annotations])
    return annotations


def read_tool_export(folder: Folder, label_format: str) -> Dataset | None:
    """Return the boxes of the shapes in `label_format`, which is a key of TOOL_FORMATS."""
    format_name, finder = TOOL_FORMATS[label_format]
    data = Dataset([], [], format_name, folder.options.create_diagnostics())
    if (annotations := collect_annotations(folder, finder, data.diagnostics)) is None:
        return None
    data.classes = sorted({shape.label for item in annotations.values() for shape in item.shapes if has_box(shape)})
    class_indices = {name: index for index, name in enumerate(data.classes)}
    skipped = []
    for image, annotation in sorted(annotations.items()):
        file = annotation.label_file
        with data.diagnostics.catch_label_errors(file):
            objects = convert_to_objects(annotation, class_indices)
            if labels := [x.label for x in annotation.shapes if not has_box(x) and x.label != BACKGROUND_LABEL]:
                outcome = "They are skipped." if len(objects) else "It has no other, so it is excluded."
                skipped.append(
                    (file, f"{image} has {len(labels)} shapes without a box, such as '{labels[0]}'. {outcome}")
                )
            if len(objects) or not labels:
                data.entries.append(Entry(image, objects, annotation.split, annotation.size, label_file=file))
    if skipped:
        summary = f"{len(skipped):,} images have points, lines or other shapes that give no box. {skipped[0][1]}"
        data.diagnostics.add_warning(summary, BAD_LABEL, skipped)
    return data


def _find_json_files(folder: Folder, has_format: Callable[[str], bool]) -> list[Path]:
    return [
        file for file in folder.get_label_files(".json") if has_format(read_label_head(file, folder.options.encoding))
    ]


def _find_labelme_image(annotation: Annotation, folder: Folder, diagnostics: Diagnostics) -> Path | None:
    """`imagePath` has priority. If it does not exist, both files were moved or renamed, and the stem is used."""
    file = annotation.label_file
    stated = Path(normalize_path(file.parent / annotation.image_name.replace("\\", "/")))
    if not is_file(stated):
        by_stem = folder.resolver.find_by_stem(file.stem, file)
        return by_stem or folder.resolver.find_by_paths([annotation.image_name], file, folder.split_of(file))[0]
    if stated.stem != normalize_name(file.stem) and (namesake := folder.resolver.find_by_stem(file.stem, file)):
        summary = f"{file} has the name of {namesake}, but its imagePath is {stated}, which is used."
        diagnostics.add_warning(summary, BAD_LABEL, [file])
    return stated


def _get_signature(annotation: Annotation) -> list[tuple[str, list[float]]]:
    return sorted((shape.label, np.round(shape.points, 1).ravel().tolist()) for shape in annotation.shapes)
