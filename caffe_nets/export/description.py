"""What goes beside a model, for whoever ports it: how to feed it and read it, and one input with its outputs."""

import re
from typing import Any

from caffe_nets import __version__
from caffe_nets.data.images import encode_image
from caffe_nets.export.caffe_files import Arrays
from caffe_nets.export.fitting import fitting
from caffe_nets.export.flow import Flow, unused
from caffe_nets.export.folder import Folder
from caffe_nets.export.folding import per_channel
from caffe_nets.export.samples import Sample, takes_images
from caffe_nets.export.source import Source
from caffe_nets.export.targets import Built
from caffe_nets.files import checksum, read_bytes

FORMAT = 1


def reference(folder: Folder, built: Built, sample: Sample, results: Arrays) -> tuple[dict[str, bytes], dict[str, Any]]:
    """Files of bare little-endian float32, and the inputs and outputs with the name and shape of each one's file."""
    files, interface, taken = {}, dict[str, Any](inputs=[], outputs=[]), set[str]()
    for kind, blobs, arrays in (("inputs", built.inputs, sample.fed), ("outputs", built.outputs, results)):
        for name, about in blobs.items():
            path = folder.reference(unused(re.sub(r"[^a-z0-9_]", "_", name.lower())[:100], taken) + ".bin")
            files[path] = arrays[name].astype("<f4").tobytes()
            interface[kind].append({"name": name, **about, "reference": path, "reference_shape": arrays[name].shape})
    if sample.picture is not None:
        files[path := folder.reference("image.png")] = encode_image(sample.picture, ".png")
        interface["reference_image"] = path
    return files, interface


def whole(
    source: Source, flow: Flow, interface: dict[str, Any], raw_order: str | None, decoding: dict[str, Any] | None
) -> dict[str, Any]:
    """What net.yaml says beyond the classes is passed on as `details`."""
    details = dict(source.described)
    if source.data and source.data.type == "ClipData":
        details |= {name: getattr(source.data.clip_data_param, name) for name in ("frames", "frame_step")}
    return {
        "format": FORMAT,
        "written_by": f"caffe-nets {__version__}",
        "name": source.name,
        "source": {path.name: checksum(read_bytes(path)) for path in (source.model, source.weights)},
        **interface,
        "preprocessing": _preprocessing(source, flow, raw_order),
        "classes": details.pop("classes", []),
        "decoding": decoding,
        "details": details,
    }


def _preprocessing(source: Source, flow: Flow, raw_order: str | None) -> dict[str, Any] | None:
    """In net.yaml's words. None where nobody has stated it."""
    shape, own = flow.shapes[flow.inputs[0]], source.preprocessing
    if not (own and takes_images(shape)):
        return None
    rgb = raw_order == "rgb" if raw_order else own.rgb
    return {
        **own.describe_intensity_range(),
        **fitting(source.data, (shape[3], shape[2])).described(rgb),
        "channel_order": "grey" if shape[1] == 1 else "RGB" if rgb else "BGR",
        "subtract": [0] * shape[1] if raw_order else per_channel(own, shape[1]),
        "then_multiply": 1 if raw_order else own.scale,
    }
