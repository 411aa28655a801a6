"""Reading a folder that is, or holds, SSD's LMDBs of AnnotatedDatum records."""

from dataclasses import replace

from caffe_nets.data.dataset import Dataset, Entry
from caffe_nets.data.folder import Folder
from caffe_nets.data.label_map import read_label_map
from caffe_nets.data.lmdb_records import Records
from caffe_nets.errors import UserError


def read_annotated_lmdbs(folder: Folder) -> Dataset | None:
    databases = [path.parent for path in folder.files if path.name in ("data.mdb", "CURRENT")]
    if not databases:
        return None
    data = Dataset([], [], "LMDB", folder.options.create_diagnostics())
    for path in databases:
        with data.diagnostics.catch_label_errors(path):
            records, split = Records.open(path), folder.options.parse_split(*path.relative_to(folder.root).parts)
            records.objects(0)  # another kind of database is one fault, and not one for each record
            for index in range(len(records)):
                name = path / records.key(index).replace("/", "_")
                with data.diagnostics.catch_label_errors(name):
                    objects = records.objects(index)
                    data.entries.append(Entry(name, objects, split, in_fractions=True, record=(records, index)))

    labels = {label: entry.path for entry in data.entries for label in entry.objects.classes.tolist()}
    names = {label: str(label) for label in labels if label > 0}
    if maps := [path for path in folder.with_suffix(".prototxt") if "label" in path.name.lower()]:
        names = {label: name for name, label in read_label_map(maps[0]).items() if label > 0}
    if unknown := [f"{label} in {labels[label]}" for label in sorted(labels) if label not in names]:
        raise UserError(f"These labels are the background, or not in the label map: {'; '.join(unknown[:100])}.")
    data.classes = [names[label] for label in sorted(names)]
    numbers = {label: number for number, label in enumerate(sorted(names))}
    data.entries = [replace(entry, objects=entry.objects.relabelled(numbers)) for entry in data.entries]
    return data
