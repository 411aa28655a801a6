"""Using an export as a device would: from the files in its folder, and with none of this project's code."""

import json
from collections import namedtuple
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from support import opencv4, probes
from support.tools import assert_close

_Strip = namedtuple("_Strip", "score x y h left right")


class Device:
    def __init__(self, folder, stem="deploy"):
        self.folder = Path(folder)
        self.about = json.loads((self.folder / f"{stem}.json").read_text(encoding="utf-8"))
        self.inputs, self.outputs = (
            {x["name"]: np.fromfile(self.folder / x["reference"], "<f4").reshape(x["reference_shape"]) for x in blobs}
            for blobs in (self.about["inputs"], self.about["outputs"])
        )
        self.pair = str(self.folder / "deploy.prototxt"), str(self.folder / "deploy.caffemodel")

    def prepared(self, photo):
        """A BGR photo as the input, with the zoom and the offset that it got."""
        steps, size = self.about["preprocessing"], np.array(self.about["inputs"][0]["shape"][:1:-1])
        own, kind = np.array(photo.shape[1::-1]), steps["resize"]
        zoom = {"stretch": size / own, "fit_height": size[1] / own[1]}.get(kind, (size / own).min())
        width, height = inner = (zoom * own + (1e-6 if kind == "fit_centre" else 0.5)).astype(int)
        left, top = corner = (size - inner) // 2 * (kind == "fit_centre")
        canvas = np.full((*size[::-1], 3), steps.get("pad", 0), float)
        ordered, zoom = photo[..., ::-1] if steps["channel_order"] == "RGB" else photo, inner / own
        method = cv2.INTER_AREA if "INTER_AREA" in steps["interpolation"] and zoom.max() < 0.5 else cv2.INTER_LINEAR
        canvas[top : top + height, left : left + width] = cv2.resize(ordered, (width, height), interpolation=method)
        values = (canvas - steps["subtract"]) * steps["then_multiply"]
        return np.array(values.transpose(2, 0, 1)[None], np.float32, order="C"), zoom, corner

    def in_bvlc(self, bvlc):
        np.savez("inputs.npz", **self.inputs)
        return bvlc.call(probes.infer, *self.pair, "inputs.npz")

    def name_outputs(self, arrays):
        """Return `arrays` by output name, in the reference shapes."""
        return {name: array.reshape(own.shape) for (name, own), array in zip(self.outputs.items(), arrays, strict=True)}

    def in_opencv(self):
        """Run the export in OpenCV 4."""
        is_caffe = "layer" in self.about["outputs"][0]
        framework, files = ("caffe", self.pair) if is_caffe else ("onnx", [self.folder / "model.onnx"])
        layers = [output.get("layer", output["name"]) for output in self.about["outputs"]]
        return self.name_outputs(opencv4.run_net(framework, files, self.inputs, layers, use_winograd=False))

    def run_in_installed_opencv(self):
        """Run an ONNX export in this environment's OpenCV, whose version 5 has a new inference engine."""
        net = cv2.dnn.readNetFromONNX(str(self.folder / "model.onnx"))
        net.enableWinograd(False)
        for name, values in self.inputs.items():
            net.setInput(values, name)
        return self.name_outputs(net.forward(list(self.outputs)))

    def in_onnx_runtime(self, inputs=None):
        session = onnxruntime.InferenceSession(self.folder / "model.onnx")
        return dict(zip(self.outputs, session.run(list(self.outputs), inputs or self.inputs)))


def assert_same_blobs(ours, theirs):
    assert sorted(ours) == sorted(theirs)
    for name, values in theirs.items():
        assert_close(ours[name], values, name=name)


def _activated(x, kind):
    if kind == "softmax":
        return np.exp(x - x.max(0)) / np.exp(x - x.max(0)).sum(0)
    return 1 / (1 + np.exp(-x)) if kind == "sigmoid" else x


def _places(decoding, level, heads):
    """For each anchor: classes x cells scores, and values x cells corners and points."""
    rows, columns = next(iter(heads.values())).shape[1:]
    cell = np.stack(np.meshgrid(np.arange(columns), np.arange(rows))).reshape(2, -1)
    heads = {role: x.reshape(len(x), -1).astype(float) for role, x in heads.items()}
    points, limit = heads.get("points", np.zeros((0, rows * columns))), decoding.get("max_log_size")
    points, middle = points.reshape(-1, 2, rows * columns), (cell + 0.5) * level.get("stride", 1)
    if decoding["type"] in ("centernet", "products"):
        scores = _activated(heads.get("heat", heads.get("scores")), "sigmoid")
        if decoding["type"] == "products":
            scores = scores * _activated(heads["classes"], "softmax") ** 2
            around = [cv2.dilate(x.reshape(rows, columns), np.ones((3, 3))).ravel() for x in scores]
            scores = scores * (scores == around) * (scores == scores.max(0))
        size = np.exp(heads["box"][2:].clip(-limit, limit)) * level["stride"]
        centre, marks = (middle + x * size * decoding["offset_unit"] for x in (heads["box"][:2], points))
        yield scores, np.vstack([centre - size / 2, centre + size / 2, *marks])
    elif decoding["type"] == "centergrid":
        places = middle - level["anchor"] * np.vstack([heads["box"].reshape(2, 2, -1), points])
        yield _activated(heads["scores"], "softmax")[1:] * (places[1] > places[0]).all(0), np.vstack(places)
    elif decoding["type"] == "yolo":
        for v, anchor in zip(np.split(heads["values"], len(level["anchors"])), level["anchors"]):
            centre = middle + (_activated(v[:2], "sigmoid") - 0.5) * level["scale_x_y"] * level["stride"]
            half = np.exp(v[2:4].clip(-limit, limit)) * np.c_[anchor] / 2
            scores = _activated(v[4], "sigmoid") * _activated(v[5:], decoding["activation"])
            yield scores, np.vstack([centre - half, centre + half])
    else:
        assert (decoding["type"], decoding["coding"], level["clip"]) == ("multibox", "CENTER_SIZE", False)
        each = (np.split(heads[role], len(level["sizes"])) for role in ("box", "scores"))
        for box, scores, size in zip(*each, level["sizes"]):
            d = box * np.c_[level["variances"]]
            centre = (cell + level["offset"]) * np.c_[level["step"]] + d[:2] * np.c_[size]
            half = np.exp(d[2:]) * np.c_[size] / 2
            scores = _activated(scores, decoding["activation"])[decoding["class_columns"]]
            yield scores, np.vstack([centre - half, centre + half])


def decoded(about, outputs):
    """A reader's labels, or rows of class, score, corners and points: by the description's own formulas."""
    decoding = about["decoding"]
    levels = [(level, {role: outputs[name] for role, name in level["heads"].items()}) for level in decoding["levels"]]
    if decoding["type"] == "ctc":
        best = levels[0][1]["scores"].argmax(decoding["class_axis"]).ravel().tolist()
        return [label for label, before in zip(best, [None, *best]) if label not in (before, decoding["blank"])]
    parts = [part for level, heads in levels for part in _places(decoding, level, {r: x[0] for r, x in heads.items()})]
    scores, places = (np.hstack(column) for column in zip(*parts))
    label, place = np.nonzero(scores > decoding["score_threshold"])
    rows = np.column_stack([label, scores[label, place], places[:, place].T])
    rows, kept = rows[np.argsort(-rows[:, 1], kind="stable")[: decoding["top_k"]]], []
    while len(rows) and len(kept) < decoding["keep_top_k"]:
        kept.append(best := rows[0])
        shared = (np.minimum(rows[:, 4:6], best[4:6]) - np.maximum(rows[:, 2:4], best[2:4])).clip(0).prod(1)
        areas = (rows[:, 4:6] - rows[:, 2:4]).prod(1)
        rows = rows[(rows[:, 0] != best[0]) | (shared <= decoding["nms_threshold"] * (areas + areas[0] - shared))]
    return np.array(kept)


def text_lines(decoding, outputs):
    """Corners in pixels of the input, by the description's own formulas."""
    scores, vertical, sides = (outputs[decoding["heads"][role]][0] for role in ("scores", "vertical", "sides"))
    scores, stride, strips = _activated(scores, "sigmoid"), decoding["stride"], []

    def shared(p, q):
        return min(p.y + p.h / 2, q.y + q.h / 2) - max(p.y - p.h / 2, q.y - q.h / 2)

    def iou(p, q):
        return shared(p, q) / (p.h + q.h - shared(p, q))

    def may_join(p, q):
        return shared(p, q) >= decoding["min_overlap"] * min(p.h, q.h) and q.left - p.right <= decoding["side_gap"]

    for a, row, column in sorted(np.argwhere(scores > decoding["strip_threshold"]), key=lambda at: -scores[*at]):
        (dy, dh), (left, right) = (head[a :: len(scores), row, column] for head in (vertical, sides))
        x, height = (column + 0.5) * stride, decoding["anchor_heights"][a]
        y = (row + 0.5) * stride + dy * height
        new = _Strip(scores[a, row, column], x, y, np.exp(dh) * height, x - left * stride, x + right * stride)
        strips += [new] * all(iou(new, old) <= decoding["nms_threshold"] for old in strips if old.x == x)
    follower = {}
    for gap in range(stride, int(decoding["max_gap"]) + 1, stride):
        free = set(strips) - set(follower.values())
        pairs = [(p, q) for p in strips if p not in follower for q in free if q.x - p.x == gap and may_join(p, q)]
        follower |= {p: q for p, q in pairs if all(iou(*x) <= iou(p, q) for x in pairs if p in x[:1] or q in x[1:])}
    lines = []
    for chain in ([first] for first in set(strips) - set(follower.values())):
        while chain[-1] in follower:
            chain.append(follower[chain[-1]])
        score, x, y, h, left, right = np.transpose(chain)
        if score.mean() >= decoding["line_threshold"] and left[0] < right[-1]:
            m, c = np.polyfit(x, y, 1) if len(x) > 1 else (0, y[0])
            start, end = (np.array([at, m * at + c]) for at in (left[0], right[-1]))
            down = np.array([-m, 1]) * h.mean() / (1 + m * m) / 2
            corners = np.array([start - down, end - down, end + down, start + down])
            box = np.hstack([corners.min(0), corners.max(0)])[[[0, 1], [2, 1], [2, 3], [0, 3]]]
            lines.append(box if decoding["mode"] == "H" else corners)
    return np.array(lines)


def assert_same_detections(ours, theirs, least=1.0):
    """In any order. `least` is the share that must agree, where scores tie to within rounding."""
    assert len(theirs) and abs(len(ours) - len(theirs)) <= (1 - least) * len(theirs)
    limit = 1e-4 * np.abs(theirs).max(0) + 1e-6
    assert (np.abs(ours[:, None] - theirs) <= limit).all(2).any(0).mean() >= least
