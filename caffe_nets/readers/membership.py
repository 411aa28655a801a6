"""Listing the samples of a net, in any task, with their splits and group keys."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from caffe_nets.data.content_keys import Content, compute_digest, compute_signature
from caffe_nets.data.diagnostics import Diagnostics
from caffe_nets.data.groups import SampleRecord, get_group_keys
from caffe_nets.data.held_out import read_apart
from caffe_nets.data.read_options import ReadOptions
from caffe_nets.data.split_names import SPLITS
from caffe_nets.proto import pb
from caffe_nets.readers.clips import read_videos
from caffe_nets.readers.detection.sets import read_sets, reads_as_widerface
from caffe_nets.readers.masks.sets import read_masked
from caffe_nets.readers.people.attribute_lists import read_faces
from caffe_nets.readers.people.identities import read_people
from caffe_nets.readers.text.sets import read_text_splits

# Each layer type that reads a data set, and the field of its parameters.
DATASET_LAYER_TYPES = {
    "DetectionData": "detection_data_param",
    "PageData": "page_data_param",
    "TextData": "text_data_param",
    "IdentityData": "identity_data_param",
    "AttributeData": "attribute_data_param",
    "MaskData": "mask_data_param",
    "ClipData": "clip_data_param",
}


@dataclass(frozen=True)
class SplitMember:
    path: Path
    split: str
    group_keys: tuple[str, ...]  # its person, plate, video, augmentation source and rows of the groups file
    content: Content

    def compute_signature(self) -> bytes:
        """Return 16 bytes that survive moves and metadata edits. One short read; distinct images rarely collide."""
        return compute_signature(self.content)

    def compute_digest(self) -> bytes:
        """Return 16 bytes that survive moves and metadata edits. It reads the whole file; only copies collide."""
        return compute_digest(self.content)


def list_split_members(layer: pb.LayerParameter, root: Path = Path()) -> list[SplitMember]:
    """Return the samples of every split of `layer`'s sources, whose relative paths start from `root`.

    The list is empty unless `layer.type` is in DATASET_LAYER_TYPES. A test split that serves as the validation split is
    listed under both names. Inside `shared_readings()`, a source that the layer has read is not read again.
    """
    if layer.type not in DATASET_LAYER_TYPES:
        return []
    options = ReadOptions.from_layer(layer, root)
    members = []
    for split, samples in read_layer_splits(layer, root, options).items():
        group_keys = get_group_keys(samples, options.groups_file, Diagnostics(), options.encoding)
        members += [SplitMember(sample.file, split, keys, sample.content) for sample, keys in zip(samples, group_keys)]
    return members


def read_layer_splits(
    layer: pb.LayerParameter, root: Path, options: ReadOptions
) -> Mapping[str, Sequence[SampleRecord]]:
    param = getattr(layer, DATASET_LAYER_TYPES[layer.type])
    sources = [root / source for source in param.source]
    match layer.type:
        case "AttributeData":
            return read_apart(sources, read_faces, options)[0]
        case "MaskData":
            return read_apart(sources, read_masked, options)[0]
        case "ClipData":
            return read_apart(sources, read_videos, options)[0]
        case "IdentityData":
            rooted = pb.IdentityDataParameter()
            rooted.CopyFrom(param)
            rooted.source[:] = map(str, sources)
            rooted.landmarks[:] = [str(root / path) for path in param.landmarks]
            rooted.pairs = param.pairs and str(root / param.pairs)
            return read_people(rooted, options).splits()
        case "TextData":
            sets = read_text_splits(sources, param.plates, options)
        case _:
            splits = SPLITS[:2] if any(map(reads_as_widerface, sources)) else SPLITS
            sets = read_sets(sources, splits, layer.type == "DetectionData" and param.plates, options)
    return {split: [entry for source in sets for entry in source[split].entries] for split in sets[0]}
