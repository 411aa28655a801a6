"""SSD's label map, which numbers the classes with 0 for the background."""

from caffe_nets.errors import UserError
from caffe_nets.files import PathLike
from caffe_nets.proto import pb, text


def read_label_map(path: PathLike) -> dict[str, int]:
    labels: dict[str, int] = {}
    for item in text.read(path, pb.LabelMap()).item:
        if labels.setdefault(item.name, item.label) != item.label:
            raise UserError(f"{path} gives '{item.name}' two labels, {labels[item.name]} and {item.label}.")
    return labels


def label_map_text(labels: dict[str, int]) -> str:
    items = [pb.LabelMapItem(name=name, label=label, display_name=name) for name, label in labels.items()]
    return text.to_text(pb.LabelMap(item=items))
