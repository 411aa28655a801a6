"""action: LRCN, a CNN on each frame and an LSTM across them."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from caffe_nets.builders.augmentation import MILD_DISTORTION
from caffe_nets.builders.blocks import batch_norm, conv_bn, relu
from caffe_nets.builders.options import Options
from caffe_nets.builders.registry import Heads, Task, builder
from caffe_nets.builders.sequences import lstm, sequence_starts
from caffe_nets.data.held_out import read_apart
from caffe_nets.errors import UserError
from caffe_nets.netspec import L, NetSpec, P, Top
from caffe_nets.readers.clips import class_numbers, read_videos
from caffe_nets.synthetic.clips import DIRECTIONS, write_synthetic_clips

_USUAL_VIDEOS = 1600  # when there is no data yet
_TEST_BATCH = 4
_MOST_FRAMES = 256


@dataclass(frozen=True)
class ActionOptions(Options):
    data: tuple[str, ...] = ("data/actions",)
    size: tuple[int, ...] = (160, 128)
    batch: int = 8  # clips
    epochs: int = 30
    classes: tuple[str, ...] = ()  # by default, the data's
    frames: int = 16  # of a clip
    frame_step: int = 2  # 2 takes every other frame
    width: int = 256  # of a frame's features and of the LSTM
    dropout: float = 0.3
    mirror: bool = False  # it would turn "swipe left" into "swipe right"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive("frame_step", "width")
        if not 2 <= self.frames <= _MOST_FRAMES:
            raise UserError(f"frames must be from 2 to {_MOST_FRAMES}, not {self.frames}.")
        if not 0 <= self.dropout < 1:
            raise UserError(f"dropout must be from 0 to below 1, not {self.dropout}.")
        if not self.data or len(set(self.classes)) < len(self.classes):
            raise UserError("data cannot be empty, and classes must name each class once.")


class ActionTask(Task):
    options_type = ActionOptions
    write_synthetic = staticmethod(write_synthetic_clips)

    def __init__(self, options: ActionOptions) -> None:
        present = self.find_data(options)
        splits, diagnostics = read_apart(present, read_videos, options.read_options)
        videos = [video for own in splits.values() for video in own]
        self.classes = list(options.classes or sorted({video.name for video in videos} or DIRECTIONS))
        class_numbers(videos, self.classes)
        learned = Counter(video.name for video in splits["train"])
        if len(learned if present else self.classes) < 2:
            problem = f"action needs training videos of two classes or more in {', '.join(options.data)}."
            raise UserError(" ".join([problem, *diagnostics.messages]))
        if present:
            counts = f"{learned.total():,} videos to train and {len(splits['val']):,} to test"
            self.notes += [f"There are {counts}, of {len(self.classes):,} classes.", *diagnostics.messages]
            if idle := [name for name in self.classes if name not in learned]:
                self.notes.append(f"There is no training video of: {', '.join(idle[:20])}.")
        self.training_images = [path for item in splits["train"] for path in item.video.images]
        self.set_test_phase(len(splits["val"]), len(present) < len(options.data))
        iters = options.iters_for(learned.total() or _USUAL_VIDEOS)
        self.options = replace(options, classes=tuple(self.classes), iters=iters)

    @property
    def deploy_shape(self) -> list[int]:
        return [self.options.frames, *super().deploy_shape[1:]]

    def _clips(self, tops: int, transform: dict[str, Any], **more: Any) -> Any:
        options = self.options
        return L.ClipData(
            ntop=tops,
            source=options.data,
            class_name=self.classes,
            width=options.size[0],
            height=options.size[1],
            frames=options.frames,
            frame_step=options.frame_step,
            transform_param=self.preprocessing.transform_param() | transform,
            **more,
        )

    def train_input(self, net: NetSpec) -> Top:
        transform = {"mirror": self.options.mirror, "distort_param": MILD_DISTORTION}
        jitter = {"rotation": 5, "zoom": 0.2, "shift": 0.1}
        net.data, net.label = self._clips(2, transform, split="train", batch_size=self.options.batch, jitter=jitter)
        return net.data

    def test_input(self, net: NetSpec) -> Top:
        net.data, net.label, net.index = self._clips(3, {}, split="val", batch_size=_TEST_BATCH)
        return net.data

    def add_losses(self, net: NetSpec, heads: Heads) -> None:
        net.label_row = L.Reshape(net.label, shape={"dim": [1, -1]})
        net.frame_labels = L.Tile(net.label_row, axis=0, tiles=self.options.frames)
        net.loss = L.SoftmaxWithLoss(heads["frame_scores"], net.frame_labels, softmax_param={"axis": 2})

    def add_outputs(self, net: NetSpec, heads: Heads) -> None:
        """Each clip's probabilities: the mean of its frames'."""
        frames = self.options.frames
        net.frame_probabilities = L.Softmax(heads["frame_scores"], axis=2)
        net.frame_rows = L.Reshape(net.frame_probabilities, shape={"dim": [1, 1, frames, -1]})
        net.frame_mean = L.Pooling(net.frame_rows, pool=P.Pooling.AVE, kernel_h=frames, kernel_w=1)
        net.probabilities = L.Reshape(net.frame_mean, shape={"dim": [-1, len(self.classes)]})

    def add_scoring(self, net: NetSpec, heads: Heads) -> None:
        self.add_outputs(net, heads)
        net.accuracy = L.ClipScore(net.probabilities, net.label, net.index, ntop=0)


@builder(ActionTask)
def action(net: NetSpec, image: Top, options: ActionOptions) -> Heads:
    """The action in a video: LRCN, a CNN on each frame and an LSTM across them."""

    def dropped(name: str, x: Top) -> Top:
        if options.dropout:
            net[name] = x = L.Dropout(x, dropout_ratio=options.dropout)
        return x

    # A frame's features keep the map's layout, since pooling it would hide where things move.
    narrow = conv_bn(net, "narrow", options.features(net, image)[32], 128)
    net.frame = L.InnerProduct(narrow, num_output=options.width, bias_term=False, weight_filler={"type": "xavier"})
    frame = dropped("frame_dropout", relu(net, "frame", batch_norm(net, "frame_bn", net.frame)))
    net.sequence = L.Reshape(frame, shape={"dim": [options.frames, -1, options.width]})
    memory = lstm(net, "lstm", net.sequence, sequence_starts(net, "starts", net.sequence), options.width)
    net.frame_scores = L.InnerProduct(
        dropped("lstm_dropout", memory), axis=2, num_output=len(options.classes), weight_filler={"type": "xavier"}
    )
    return {"frame_scores": net.frame_scores}
