"""Writing an imported Darknet net: its deploy pair, and for a detector a test net that decodes its heads."""

from pathlib import Path

import yaml

from caffe_nets.convert.darknet import Translation
from caffe_nets.convert.darknet_files import WeightStream, read_cfg
from caffe_nets.data.lists import numbered_lines
from caffe_nets.data.preprocessing import DARKNET
from caffe_nets.errors import UserError
from caffe_nets.files import PathLike, write_bytes
from caffe_nets.netspec import L
from caffe_nets.project import FORMAT
from caffe_nets.proto import pb
from caffe_nets.proto.blobs import to_blob, write_net
from caffe_nets.proto.text import to_text


def import_darknet(
    cfg: PathLike, weights: PathLike | None, out: PathLike, names: PathLike | None = None, force: bool = False
) -> Translation:
    """`names` is Darknet's file of class names, one per line."""
    translation = Translation(read_cfg(cfg), WeightStream(weights) if weights else None)
    deploy = translation.net.to_proto()
    deploy.name = Path(cfg).stem
    files = {"deploy.prototxt": to_text(deploy).encode()}
    description = {"format": FORMAT, "net": "darknet", "options": {}, "preprocessing": DARKNET.described()}
    if translation.detectors and translation.whole and translation.shape[0] == 3:
        description["classes"] = classes = _class_names(translation, names)
        files["test.prototxt"] = to_text(_test_net(translation, classes)).encode()
    files["net.yaml"] = yaml.safe_dump(
        description, sort_keys=False, default_flow_style=None, allow_unicode=True
    ).encode()
    ours = [Path(out, name) for name in ("deploy.prototxt", "deploy.caffemodel", "test.prototxt", "net.yaml")]
    if not force and (taken := [path for path in ours if path.exists()]):
        raise UserError(f"{taken[0]} already exists. Use --force, or another --out.")
    for path in ours:
        if path.name in files:
            write_bytes(path, files[path.name])
        elif weights and path.suffix == ".caffemodel":
            for layer in deploy.layer:
                layer.blobs.extend(map(to_blob, translation.weights.get(layer.name, ())))
            write_net(path, deploy.name, deploy.layer)
        else:
            path.unlink(missing_ok=True)
    return translation


def _class_names(translation: Translation, names: PathLike | None) -> list[str]:
    count = translation.detectors[0][0].integer("classes", 20, least=1)
    classes = [line for _, line in numbered_lines(names, None)] if names else [str(n) for n in range(min(count, 10**5))]
    if len(classes) != count:
        raise UserError(f"{names} names {len(classes)} classes, but the net has {count}.")
    return classes


def _test_net(translation: Translation, classes: list[str]) -> pb.NetParameter:
    _, height, width = translation.shape
    anchors: list[float] = []
    heads = []
    for section, x in translation.detectors:
        stride, own = round(width / x.width), section.numbers("anchors")
        mask = section.integers("mask") or list(range(len(own) // 2))
        if not mask or not all(0 <= k < len(own) // 2 for k in mask) or x.channels != len(mask) * (5 + len(classes)):
            raise section.refuse(f"has anchors, a mask and classes that do not make up its {x.channels} channels")
        unit, first = stride if section.kind == "region" else 1, len(anchors) // 2  # YOLOv2's anchors are in cells
        anchors += [side * unit for k in mask for side in own[2 * k : 2 * k + 2]]
        spread = (section.numbers("scale_x_y") or [1])[0]
        heads.append({"stride": stride, "mask": list(range(first, first + len(mask))), "scale_x_y": spread})

    net = translation.net
    softmax = translation.detectors[0][0].kind == "region"
    decoding = {"confidence_threshold": 0.005, "nms_threshold": 0.45, "keep_top_k": 300}
    tops = (x.top for _, x in translation.detectors)
    net.detections = L.YoloOutput(*tops, anchor=anchors, head=heads, softmax=softmax, decode_param=decoding)
    test = net.to_proto()
    transform = DARKNET.transform_param() | {"resize_param": {"width": width, "height": height}}
    data = {"name": "data", "type": "DetectionData", "top": ["data"], "transform_param": transform}
    test.layer[0].CopyFrom(pb.LayerParameter(**data, detection_data_param={"split": "val", "class_name": classes}))  # type: ignore[arg-type]
    return test
