"""What a device must do with a net's heads, as parameters and plain words."""

from typing import Any

import numpy as np

from caffe_nets.data.strips import STRIDE
from caffe_nets.export.decoders import is_detector, options_of
from caffe_nets.export.flow import Flow
from caffe_nets.layers import centernet, yolo
from caffe_nets.layers.ssd import DetectionOutput
from caffe_nets.metrics import checkout
from caffe_nets.metrics.masks import EROSION, Rule
from caffe_nets.pictures.objects import USUAL_THRESHOLD
from caffe_nets.proto import pb

_GATHERING = ("Concat", "Flatten", "Permute", "Reshape", "Softmax", "Sigmoid")


def _gathered(writers: dict[str, Any], name: str, passed: list[Any]) -> list[str]:
    """The blobs that are joined to make this one. The layers on the way are added to `passed`."""
    if (layer := writers[name]).type not in _GATHERING:
        return [name]
    passed.append(layer)
    if layer.type == "Permute":
        return list(layer.param.bottom)
    return [leaf for bottom in layer.param.bottom for leaf in _gathered(writers, bottom, passed)]


def short(value: float) -> float:
    """A float32 with no more digits than it needs."""
    return float(str(np.float32(value)))


def described(flow: Flow, layer: Any) -> dict[str, Any] | None:
    """All that a decoder on a device needs, with the heads that it reads. None for heads in an unknown layout."""
    own = _DESCRIPTIONS[layer.type](flow, layer) if layer.type in _DESCRIPTIONS else None
    if not own or not is_detector(layer.param):
        return own
    options = options_of(layer)
    if isinstance(layer, DetectionOutput):
        nms, scope = options.nms_param, "of each class"
        top_k = nms.top_k if nms.HasField("top_k") else -1
    else:
        nms, scope, top_k = options, "of all classes", options.top_k
    then = (
        "" if own.get("peaks_only") else "; in each class drop those whose IoU with a better one is over nms_threshold"
    )
    return own | {
        "selection": f"keep scores over score_threshold, and the best top_k {scope}{then}; keep the best keep_top_k",
        "score_threshold": short(options.confidence_threshold),
        "top_k": top_k,
        "nms_threshold": short(nms.nms_threshold),
        "keep_top_k": options.keep_top_k,
        "usual_threshold": checkout.USUAL_THRESHOLD if layer.type == "ProductOutput" else USUAL_THRESHOLD,
        "then": "undo the resizing, and cut boxes to the photo; predict.py keeps the scores from usual_threshold",
    }


def heads_of(description: dict[str, Any]) -> list[str]:
    return [name for level in description["levels"] for name in level["heads"].values()]


def _centernet(flow: Flow, layer: Any) -> dict[str, Any]:
    options = layer.param.decode_param
    return {
        "type": "centernet",
        "levels": [{"heads": dict(zip(("scores", "box", "points"), layer.param.bottom)), "stride": options.stride}],
        "offset_unit": centernet.OFFSET_UNIT,
        "max_log_size": centernet.MAX_LOG_SIZE,
        "peaks_only": options.peaks_only,
        "formulas": [
            "score = sigmoid(scores[class]); with peaks_only, only where that is the largest of its 3 x 3 cells",
            "middle = (column + 0.5, row + 0.5) * stride",
            "size = exp(clamp(box[2:4], -max_log_size, max_log_size)) * stride",
            "centre = middle + box[0:2] * size * offset_unit",
            "point k = middle + points[2k:2k+2] * size * offset_unit",
        ],
    }


def _products(flow: Flow, layer: Any) -> dict[str, Any]:
    own = _centernet(flow, layer)
    own["levels"][0]["heads"] = dict(zip(("heat", "box", "classes"), layer.param.bottom))
    scores = [
        "score = sigmoid(heat) * softmax(classes)[class] ** 2; with peaks_only, 0 unless heat is a 3 x 3 maximum",
        "keep only each cell's best class, and only where its score is the largest of that class's 3 x 3 cells",
    ]
    return own | {"type": "products", "formulas": scores + own["formulas"][1:-1]}


def _centergrid(flow: Flow, layer: Any) -> dict[str, Any]:
    levels = [
        {
            "heads": dict(zip(("scores", "box", "points"), layer.param.bottom[at * layer.heads :][: layer.heads])),
            "stride": level.stride,
            "anchor": short(level.anchor),
        }
        for at, level in enumerate(layer.param.centergrid_param.level)
    ]
    formulas = [
        "score = softmax(scores)[1 + class], or 0 unless x2 > x1 and y2 > y1",
        "middle = (column + 0.5, row + 0.5) * stride",
        "(x1, y1) = middle - anchor * box[0:2]; (x2, y2) = middle - anchor * box[2:4]",
        "point k = middle - anchor * points[2k:2k+2]",
    ]
    return {"type": "centergrid", "levels": levels, "formulas": formulas}


def _yolo(flow: Flow, layer: Any) -> dict[str, Any]:
    options = layer.param.yolo_output_param
    levels = [
        {
            "heads": {"values": name},
            "stride": head.stride,
            "anchors": [[short(side) for side in options.anchor[2 * k : 2 * k + 2]] for k in head.mask],
            "scale_x_y": short(head.scale_x_y),
        }
        for name, head in zip(layer.param.bottom, options.head)
    ]
    return {
        "type": "yolo",
        "levels": levels,
        "activation": "softmax" if options.softmax else "sigmoid",
        "max_log_size": yolo.MAX_LOG_SIZE,
        "formulas": [
            "v = the 5 + classes channels of each anchor in turn",
            "score = sigmoid(v[4]) * activation(v[5:])[class]",
            "centre = ((column + 0.5, row + 0.5) + (sigmoid(v[0:2]) - 0.5) * scale_x_y) * stride",
            "size = exp(clamp(v[2:4], -max_log_size, max_log_size)) * anchor",
        ],
    }


_CODINGS = {
    "CENTER_SIZE": "centre = prior's centre + d[0:2] * prior's size; size = exp(d[2:4]) * prior's size",
    "CORNER_SIZE": "corners = prior's corners + d * (prior's size, prior's size)",
    "CORNER": "corners = prior's corners + d * (width, height, width, height) of the input",
}


def _multibox(flow: Flow, layer: Any) -> dict[str, Any] | None:
    writers, passed = flow.writers(), list[Any]()
    boxes, scores, priors = (_gathered(writers, name, passed) for name in layer.param.bottom[:3])
    usual = len(boxes) == len(scores) == len(priors) and all(writers[name].type == "PriorBox" for name in priors)
    if not usual or [x.order for x in passed if x.type == "Permute"] != [[0, 2, 3, 1]] * (2 * len(priors)):
        return None
    if isinstance(layer, DetectionOutput):
        options = options_of(layer)
        if not options.share_location:
            return None
        activation = next((x.type.lower() for x in passed if x.type in ("Softmax", "Sigmoid")), "none")
        columns = [k for k in range(options.num_classes) if k != options.background_label_id]
        code, in_target = options.code_type, options.variance_encoded_in_target
    else:
        options = layer.param.multibox_loss_param
        activation = "softmax" if options.conf_loss_type == options.SOFTMAX else "sigmoid"
        columns = [k + 1 - options.background_column_absent for k in range(options.num_classes - 1)]
        code, in_target = options.code_type, options.encode_variance_in_target
    return {
        "type": "multibox",
        "levels": [
            {"heads": {"box": box, "scores": score}, **_priors(writers[prior], in_target)}
            for box, score, prior in zip(boxes, scores, priors)
        ],
        "activation": activation,
        "class_columns": columns,
        "coding": (coding := pb.PriorBoxParameter.CodeType.Name(code)),
        "formulas": [
            "box has 4 channels, and scores one per column, for each of the level's sizes in turn",
            "score = activation(scores)[column], for each of class_columns",
            "prior's centre = (column + offset, row + offset) * step; with clip, cut the prior to the input",
            "d = box * variances",
            _CODINGS[coding],
        ],
    }


def _priors(layer: Any, variance_in_target: bool) -> dict[str, Any]:
    """In pixels of the input."""
    options = layer.param.prior_box_param
    stated = np.array([options.img_w or options.img_size, options.img_h or options.img_size])
    zoom = layer.image / stated if stated.all() else np.ones(2)
    step = np.array([options.step_w or options.step, options.step_h or options.step]) * zoom
    return {
        "step": [short(value) for value in (step if step.all() else layer.image / layer.cells)],
        "offset": short(options.offset),
        "sizes": [[short(side) for side in size] for size in layer.sizes * zoom],
        "clip": options.clip,
        "variances": [short(v) for v in np.resize([1] if variance_in_target else list(options.variance) or [0.1], 4)],
    }


def _ctc(flow: Flow, layer: Any) -> dict[str, Any]:
    [name] = layer.param.bottom
    by_step = len(flow.shapes[name]) == 3
    return {
        "type": "ctc",
        "levels": [{"heads": {"scores": name}}],
        "step_axis": 0 if by_step else 3,
        "class_axis": 2 if by_step else 1,
        "blank": layer.blank,
        "formulas": ["take the best class of each step; drop repeats, then blanks; look the rest up in classes"],
    }


_DESCRIPTIONS = {
    "CenterNetOutput": _centernet,
    "ProductOutput": _products,
    "CenterGridOutput": _centergrid,
    "YoloOutput": _yolo,
    "MultiBoxOutput": _multibox,
    "DetectionOutput": _multibox,
    "CTCOutput": _ctc,
}


def inside_score(score: pb.LayerParameter) -> dict[str, Any] | None:
    """For nets that have no layer for decoding: what their score does first, as prediction does."""
    return {"CTPNScore": _lines, "MaskScore": _masks}.get(score.type, lambda _: None)(score)


def _numbers(options: Any, names: str) -> dict[str, float]:
    return {name: short(getattr(options, name)) for name in names.split()}


def _lines(score: pb.LayerParameter) -> dict[str, Any]:
    options = score.ctpn_param
    return {
        "type": "ctpn",
        "heads": dict(zip(("scores", "vertical", "sides"), score.bottom)),
        "stride": STRIDE,
        "anchor_heights": list(map(short, options.anchor_height)),
        **_numbers(options, "strip_threshold nms_threshold max_gap min_overlap side_gap line_threshold"),
        "mode": options.Mode.Name(options.mode),
        "formulas": [
            "with A anchor_heights, anchor a of a cell is a strip if score = sigmoid(scores[a]) > strip_threshold",
            "x = (column + 0.5) * stride; y = (row + 0.5) * stride + vertical[a] * anchor's height",
            "height = exp(vertical[A + a]) * anchor's height; the strip is from y - height / 2 to y + height / 2",
            "its line's ends: left = x - sides[a] * stride; right = x + sides[A + a] * stride",
            "in each column, best first, drop the strips whose vertical IoU with a kept one is over nms_threshold",
            "p may be followed by q if they share min_overlap of the smaller height, and q.left - p.right <= side_gap",
            "for q.x - p.x = stride, 2 * stride and so on up to max_gap: of the p with no follower and the q that "
            "follow none, join those that may be joined and have each other's highest vertical IoU",
            "a chain of strips is a line if its mean score >= line_threshold, and its first left < its last right",
            "fit y = m * x + c to its strips by least squares; start and end lie on that, at that left and that right",
            "down = (-m, 1) * mean height / (1 + m * m) / 2",
            "corners = start - down, end - down, end + down, start + down",
            "in mode H, take the upright box around those corners",
            "undo the resizing; drop the lines whose middle is off the photo, and in mode H cut the rest to it",
        ],
    }


def _masks(score: pb.LayerParameter) -> dict[str, Any]:
    options, heads = score.mask_score_param, dict(zip(("mask", "presence"), score.bottom[::4]))
    kind = options.prediction if "presence" in heads else Rule.MASK_ALONE
    rule = {
        Rule.PARALLEL: "mask * presence > threshold ** 2",
        Rule.SEQUENTIAL: "mask > threshold, if presence > class_threshold",
        Rule.MASK_ALONE: "mask > threshold",
        Rule.OTSU: "round(255 * max(mask, 0) / its largest value) is over its Otsu's threshold, eroded by a square "
        "whose side is round(erosion * sqrt(the photo's area)), if presence > class_threshold",
    }[kind]
    counted = ["a class with no more than least_pixels of them is not found"] * (kind != Rule.OTSU)
    formulas = ["resize each class's mask bilinearly to the photo", f"a class's pixels are where {rule}", *counted]
    numbers = _numbers(options, "threshold class_threshold") | {
        "least_pixels": options.least_pixels,
        "erosion": EROSION,
    }
    return {
        "type": "masks",
        "heads": heads,
        "prediction": Rule.Prediction.Name(kind).lower(),
        **numbers,
        "formulas": formulas,
    }
