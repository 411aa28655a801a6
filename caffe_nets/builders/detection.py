"""What all detectors share: looking at the data, the data layers, and scoring."""

from dataclasses import dataclass, replace
from statistics import median_low
from typing import Any, ClassVar

import numpy as np

from caffe_nets.builders import augmentation
from caffe_nets.builders.options import Options
from caffe_nets.builders.registry import Task
from caffe_nets.errors import UserError
from caffe_nets.netspec import L, NetSpec, Top
from caffe_nets.readers.detection.sets import joined, read_sets, reads_as_widerface
from caffe_nets.synthetic.shapes import write_synthetic_shapes

LANDMARKS = 5

_SURVEYED = 300  # images that are decoded to learn the sizes of the objects
_TEST_BATCH = 4


@dataclass(frozen=True)
class DetectorOptions(Options):
    data: tuple[str, ...] = ("data/objects",)
    classes: tuple[str, ...] = ()  # by default, the data's
    crops: str = "ssd"  # or "anchor", for data_anchor_sample
    crop_scales: tuple[float, ...] = (20, 32, 48, 64, 96, 128, 192, 256, 384, 512)  # object sizes that "anchor" aims at
    # Test whole images at this long side, not at `size`. For "anchor" crops and WIDER FACE it is found by default.
    test_size: int | None = None

    @property
    def test_multiple(self) -> int:
        """What whole images are padded to; 0 for a net that works at its own size only."""
        return max(self.size_multiple, 32)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive("crop_scales", "test_size")
        self.require_choice("crops", "ssd", "anchor")
        if not self.data or not self.crop_scales:
            raise UserError("data and crop_scales cannot be empty.")
        if len(set(self.classes)) < len(self.classes):
            raise UserError("classes names one class twice.")


class DetectionTask(Task):
    usual_class: ClassVar[str] = "object"  # when there is no data yet
    usual_images: ClassVar[int] = 1600
    usual_test_size: ClassVar[int] = 640
    plates: ClassVar[bool] = False  # as in DetectionData
    max_expand: ClassVar[float] = 2
    letterbox: ClassVar[bool] = False
    mirror: ClassVar[bool] = True
    samplers: ClassVar[list[dict[str, Any]]] = augmentation.SSD_SAMPLERS  # these two are for "ssd" crops
    distortion: ClassVar[dict[str, Any]] = augmentation.SSD_DISTORTION

    write_synthetic = staticmethod(write_synthetic_shapes)

    def __init__(self, options: DetectorOptions) -> None:
        present = self.find_data(options)
        sets = dict(zip(present, read_sets(present, plates=self.plates, options=options.read_options)))
        for folder, splits in sets.items():
            train, val = splits["train"], splits["val"]
            self.notes.append(
                f"{folder} is {train.format}: {len(train.entries):,} images to train, {len(val.entries):,} to test."
            )
            self.notes += dict.fromkeys([*train.warnings, *val.warnings])
        self.data = joined([splits["train"] for splits in sets.values()], options.classes)
        if sets and not self.data.has_learnable_boxes():
            raise UserError(" ".join([f"There are no boxes to train on in {', '.join(sets)}.", *self.data.warnings]))
        self.training_images = [entry.path for entry in self.data.entries]
        self.classes = self.data.classes or [self.usual_class]
        self.survey, self.image_diagnostics = self.data.survey(_SURVEYED)
        self.notes += self.image_diagnostics.messages
        learned = {label for entry in self.data.entries for label in entry.objects.classes.tolist()}
        if sets and (idle := [name for label, name in enumerate(self.classes) if label not in learned]):
            self.notes.append(f"No training image has a box of: {', '.join(idle[:20])}.")

        # WIDER FACE has its own score, of one class and one set.
        self.widerface = reads_as_widerface(options.data[0]) and len(self.classes) == 1 and not options.val_data
        self.test_sources = options.data[:1] if self.widerface else options.data
        tested = [len(sets[folder]["val"].entries) for folder in self.test_sources if folder in sets]
        self.set_test_phase(sum(tested), len(tested) < len(self.test_sources))

        iters = options.iters_for(len(self.data.entries) or self.usual_images)
        options = replace(options, classes=tuple(self.classes), iters=iters)
        if options.test_size is None and (self.widerface or options.crops == "anchor"):
            own = median_low([max(size) for size, _ in self.survey] or [self.usual_test_size])
            options = replace(options, test_size=max(min(self.usual_test_size, own), *options.size))
        self.options = options

    def object_sizes(self) -> np.ndarray:
        """Widths and heights, in pixels of images that are fitted to the input or the test size."""
        sizes = [np.zeros((0, 2))]
        for size, objects in self.survey:
            fit = np.divide(self.options.size, size)
            zoom = (
                self.options.test_size / max(size) if self.options.test_size else fit.min() if self.letterbox else fit
            )
            sizes.append((objects.boxes[:, 2:] - objects.boxes[:, :2])[~objects.difficult] * zoom)
        return np.vstack(sizes)

    def _resize(self) -> dict[str, Any]:
        resize = dict(zip(("width", "height"), self.options.size))
        if self.letterbox:
            resize |= {"resize_mode": "FIT_LARGE_SIZE_AND_PAD", "pad_value": self.preprocessing.mean_bgr or 128}
        return resize

    def train_input(self, net: NetSpec, **more: Any) -> Top:
        options = self.options
        transform = {"mirror": self.mirror, "resize_param": self._resize(), "emit_constraint": {"emit_type": "CENTER"}}
        if options.crops == "anchor":
            scales = [scale for scale in sorted(options.crop_scales) if scale <= min(options.size)]
            more["data_anchor_sampler"] = {"scale": scales or [min(options.size)]}
            transform["distort_param"] = augmentation.MILD_DISTORTION
        else:
            more["annotated_data_param"] = {"batch_sampler": self.samplers}
            transform["distort_param"] = self.distortion
            transform["expand_param"] = {"prob": 0.5, "max_expand_ratio": self.max_expand}
            if not self.letterbox:
                transform["resize_param"] = self._resize() | {"interp_mode": augmentation.SSD_INTERPOLATIONS}
        net.data, net.label = L.DetectionData(
            ntop=2,
            source=options.data,
            split="train",
            class_name=self.classes,
            batch_size=options.batch,
            transform_param=self.preprocessing.transform_param() | transform,
            **more,
        )
        return net.data

    def test_input(self, net: NetSpec, **more: Any) -> Top:
        options, transform = self.options, self.preprocessing.transform_param()
        framing = {"long_side": options.test_size} if options.test_size else {"batch_size": _TEST_BATCH}
        net.data, net.label, net.image_info = L.DetectionData(
            ntop=3,
            source=self.test_sources,
            split="val",
            class_name=self.classes,
            size_multiple=options.test_multiple,
            transform_param=transform if options.test_size else transform | {"resize_param": self._resize()},
            **framing,
            **more,
        )
        return net.data

    def decoding(self, nms: float = 0.45) -> dict[str, Any]:
        """A crowd in WIDER FACE has up to 709 faces."""
        return {
            "confidence_threshold": 0.02 if self.widerface else 0.005,
            "nms_threshold": nms,
            "keep_top_k": 750 if self.widerface else 300,
        }

    def score(self, net: NetSpec, detections: Top) -> None:
        net.detections = detections
        if self.widerface:
            net.unused_label = L.Silence(net.label, ntop=0)
            net.score = L.WiderFaceEvaluate(detections, net.image_info, ntop=0, source=self.options.data[0])
        else:
            net.score = L.DetectionScore(detections, net.label, net.image_info, ntop=0)
