"""ctpn: lines of text as chains of narrow strips, with an LSTM along each row of the map."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from caffe_nets.augment.pages import LEAST_SIDE
from caffe_nets.builders.augmentation import MILD_DISTORTION
from caffe_nets.builders.backbones.vgg import vgg16
from caffe_nets.builders.blocks import conv_bn, head, logit, relu
from caffe_nets.builders.options import Options, parse_size
from caffe_nets.builders.registry import Heads, Task, builder
from caffe_nets.builders.sequences import bidirectional_lstm, rows_as_sequences, sequences_as_rows
from caffe_nets.data.sample import Objects
from caffe_nets.data.strips import REACH, STRIDE, axes_of, quads_of
from caffe_nets.errors import UserError
from caffe_nets.netspec import L, NetSpec, Top
from caffe_nets.readers.detection.quads import TEXT
from caffe_nets.readers.detection.sets import joined, read_sets

_USUAL_PAGE, _USUAL_PAGES = (608, 912), 1000  # when there is no data yet
_MAX_SIDE, _MAX_FITTED_SIDE = 8192, 2048  # of a page_size that is given, and of one that is found from the data
_SURVEYED = 300  # pages
_TILTED = np.tan(np.radians(3))
_MATCHING = ("positive_iou", "negative_iou", "samples")
_CONNECTING = ("strip_threshold", "nms_threshold", "max_gap", "min_overlap", "side_gap", "line_threshold", "mode")


@dataclass(frozen=True)
class CtpnOptions(Options):
    data: tuple[str, ...] = ("data/documents",)
    size: tuple[int, ...] = (320, 320)  # of the training crops
    batch: int = 8
    epochs: int = 30  # of one crop per page
    learning_rate: float = 2e-3
    backbone: str = "vgg16"
    backbone_rate: float = 0.5
    page_size: tuple[int, ...] = ()  # what pages are fitted into, and the deploy file's input; by default from the data
    channels: tuple[int, ...] = ()  # of the map, and of each direction of the LSTM; by default from the backbone
    lstm: bool = True
    anchor_heights: tuple[float, ...] = (11, 16, 23, 33, 48, 68, 97, 139, 198, 283)
    rotation: float = 3  # degrees either way
    cache_mb: int = 2048
    # These are the fields of ctpn_param.
    positive_iou: float = 0.7
    negative_iou: float = 0.3
    samples: int = 300
    strip_threshold: float = 0.7
    nms_threshold: float = 0.3
    max_gap: float = 50
    min_overlap: float = 0.7
    side_gap: float = 0
    line_threshold: float = 0.9
    mode: str | None = None  # H or O; by default O if the data has tilted lines

    size_multiple: ClassVar[int] = 1  # it depends on the backbone

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive("anchor_heights", "cache_mb", "samples", "max_gap")
        if not self.data or not self.anchor_heights:
            raise UserError("data and anchor_heights cannot be empty.")
        if self.channels:
            self.require_positive("channels", count=2)
        if self.page_size:
            self.require_positive("page_size", count=2)
        if self.mode is not None:
            self.require_choice("mode", "H", "O")
        for side in (*self.size, *self.page_size):
            if not LEAST_SIDE <= side <= _MAX_SIDE:
                raise UserError(f"size and page_size must be from {LEAST_SIDE} to {_MAX_SIDE}, not {side}.")
            if side % STRIDE and self.backbone != "vgg16":
                below = side // STRIDE * STRIDE
                raise UserError(f"{self.backbone} needs multiples of 16: for {side}, use {below} or {below + STRIDE}.")
        shares = dict.fromkeys(("strip_threshold", "nms_threshold", "min_overlap", "line_threshold"), (0, 1))
        for name, (least, most) in (shares | {"rotation": (0, 30), "samples": (2, 2**31)}).items():
            if not least <= getattr(self, name) <= most:
                raise UserError(f"{name} must be from {least} to {most}, not {getattr(self, name)}.")
        if not 0 < self.negative_iou <= self.positive_iou < 1:
            raise UserError("negative_iou must be above 0 and at most positive_iou, which must be below 1.")

    @classmethod
    def from_values(cls, values: dict[str, Any]) -> "CtpnOptions":
        if isinstance(values.get("page_size"), int | str):
            values = values | {"page_size": parse_size(str(values["page_size"]))}
        return super().from_values(values)


def _measured(pages: list[tuple[tuple[int, int], Objects]]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of the pages that have text: their sizes, the median height of each one's lines, and the slopes of all."""
    sizes, heights, slopes = [], [], [np.zeros(0)]
    for size, objects in pages:
        if len(lines := objects[~objects.difficult]):
            start, end, thickness = axes_of(quads_of(lines))
            sizes.append(size)
            heights.append(max(np.median(thickness), 1))
            slopes.append(np.abs(end - start)[:, 1] / (end - start)[:, 0].clip(1))
    return np.reshape(sizes, (-1, 2)), np.array(heights), np.concatenate(slopes)


class CtpnTask(Task):
    options_type = CtpnOptions

    def __init__(self, options: CtpnOptions) -> None:
        present = self.find_data(options)
        sets = read_sets(present, options=options.read_options)
        for folder, splits in zip(present, sets):
            train, val = splits["train"], splits["val"]
            self.notes.append(
                f"{folder} is {train.format}: {len(train.entries):,} pages to train, {len(val.entries):,} to test."
            )
            self.notes += dict.fromkeys([*train.warnings, *val.warnings])
        data = joined([splits["train"] for splits in sets])
        if present and not data.has_learnable_boxes():
            raise UserError(
                " ".join([f"There are no lines of text to train on in {', '.join(present)}.", *data.warnings])
            )
        if len(data.classes) > 1:
            self.notes.append(f"Every class is taken for a line of text: {', '.join(data.classes[:20])}.")
        self.training_images = [entry.path for entry in data.entries]
        self.set_test_phase(sum(len(splits["val"].entries) for splits in sets), len(present) < len(options.data))
        self.classes = [TEXT]

        pages, self.image_diagnostics = data.survey(_SURVEYED)
        self.notes += self.image_diagnostics.messages
        sizes, heights, slopes = _measured(pages)
        self.options = replace(
            options,
            iters=options.iters_for(len(data.entries) or _USUAL_PAGES),
            page_size=options.page_size or self._page_size(sizes, heights, options.size),
            channels=options.channels or ((512, 128) if options.backbone == "vgg16" else (128, 64)),
            mode=options.mode or ("O" if (slopes > _TILTED).sum() > 0.05 * len(slopes) else "H"),
        )
        if len(heights):
            self._note_heights(heights * (self.options.page_size / sizes).min(1))

    @staticmethod
    def _page_size(sizes: np.ndarray, heights: np.ndarray, least: tuple[int, ...]) -> tuple[int, ...]:
        """At which nine pages in ten have lines a stride high, so that each has its own row of anchors."""
        wanted: np.ndarray = np.array(_USUAL_PAGE)
        if len(heights):
            relative_sizes = sizes / heights[:, None]
            wanted = np.percentile(relative_sizes, 90, axis=0)
            wanted = wanted * STRIDE
        wanted = np.ceil(wanted * min(_MAX_FITTED_SIDE / wanted.max(), 1) / STRIDE) * STRIDE
        return tuple(np.maximum(wanted, least).astype(int).tolist())

    def _note_heights(self, heights: np.ndarray) -> None:
        options, (width, height) = self.options, self.options.page_size
        self.notes.append(
            f"Pages are fitted into {width}x{height}, where lines are about {np.median(heights):.0f} high."
        )
        if (small := (heights < 0.75 * STRIDE).mean()) > 0.1:
            self.notes.append(f"On {small:.0%} of the pages, lines are then too low to tell apart. Raise page_size.")
        if (large := (heights > min(options.size[1] / 2, max(options.anchor_heights))).mean()) > 0.1:
            self.notes.append(f"On {large:.0%} of the pages, lines are too high for the crops or the anchors.")

    @staticmethod
    def write_synthetic(root: Path, count: int, seed: int) -> None:
        from caffe_nets.synthetic.documents import write_documents  # which loads Pillow and matplotlib

        write_documents(root, count, seed)

    @property
    def deploy_shape(self) -> list[int]:
        return [1, 3, *self.options.page_size[::-1]]

    def _ctpn_param(self, names: tuple[str, ...]) -> dict[str, Any]:
        return {"anchor_height": self.options.anchor_heights} | {name: getattr(self.options, name) for name in names}

    def _data(self, transform: dict[str, Any], **fields: Any) -> Any:
        return L.PageData(
            source=self.options.data,
            page=dict(zip(("width", "height"), self.options.page_size)),
            transform_param=self.preprocessing.transform_param() | transform,
            **fields,
        )

    def train_input(self, net: NetSpec) -> Top:
        options = self.options
        net.data, net.strips = self._data(
            {"distort_param": MILD_DISTORTION},
            ntop=2,
            split="train",
            batch_size=options.batch,
            crop=dict(zip(("width", "height"), options.size)),
            jitter={"rotation": options.rotation, "zoom": 0.25},
            cache_mb=options.cache_mb,
            ctpn_param=self._ctpn_param(_MATCHING),
        )
        return net.data

    def test_input(self, net: NetSpec) -> Top:
        net.data, net.lines, net.index = self._data({}, ntop=3, split="val")
        return net.data

    def add_losses(self, net: NetSpec, heads: Heads) -> None:
        net.labels, net.true_vertical, net.true_sides, net.weights = L.CTPNTarget(
            net.strips, heads["scores"], ntop=4, ctpn_param=self._ctpn_param(_MATCHING)
        )
        net.score_loss = L.SigmoidCrossEntropyLoss(
            heads["scores"], net.labels, loss_param={"ignore_label": -1, "normalization": "VALID"}
        )
        net.vertical_loss = L.CTPNBoxLoss(heads["vertical"], net.true_vertical, net.weights)
        net.side_loss = L.CTPNBoxLoss(heads["sides"], net.true_sides, net.weights, loss_weight=0.5)

    def add_scoring(self, net: NetSpec, heads: Heads) -> None:
        net.score = L.CTPNScore(*heads.values(), net.lines, net.index, ntop=0, ctpn_param=self._ctpn_param(_CONNECTING))


def _map_at_stride(net: NetSpec, image: Top, options: CtpnOptions) -> Top:
    """The backbone, less its layers after that map."""
    if options.backbone == "vgg16":
        return vgg16(net, image, options.backbone_lr_mult, last_pool=False, floor=True)[STRIDE]
    last = options.features(net, image)[STRIDE]
    for name in net.keys()[net.values().index(last) + 1 :]:
        del net[name]
    return last


@builder(CtpnTask)
def ctpn(net: NetSpec, image: Top, options: CtpnOptions) -> Heads:
    """Lines of text on a page: CTPN, with a bidirectional LSTM along the rows of VGG16's map."""
    (channels, memory), anchors = options.channels, len(options.anchor_heights)
    x = conv_bn(net, "window", _map_at_stride(net, image, options), channels, 3)
    if options.lstm:
        # Stock layers can turn and reverse the rows for one width only, which is what a deploy file has.
        columns = options.page_size[0] // STRIDE if image.fn.type_name == "Input" else None
        rows = rows_as_sequences(net, "rows", x, channels, columns)
        context = bidirectional_lstm(net, "lstm", rows, memory, columns)
        net.fc = L.InnerProduct(context, num_output=channels, axis=2, weight_filler={"type": "xavier"})
        net.fc_sum = L.Eltwise(rows, net.fc)
        x = sequences_as_rows(net, "map", relu(net, "fc_sum", net.fc_sum), channels, columns)
    return {
        "scores": head(net, "scores", x, anchors, bias=[logit(0.05)]),
        "vertical": head(net, "vertical", x, 2 * anchors),
        "sides": head(net, "sides", x, 2 * anchors, bias=[REACH / STRIDE]),
    }
