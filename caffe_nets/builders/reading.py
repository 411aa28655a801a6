"""What the text readers share: a small convolutional body, the data layers, CTC and scoring."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

from caffe_nets.builders.blocks import batch_norm, conv_bn, head, relu
from caffe_nets.builders.options import Options
from caffe_nets.builders.registry import Heads, Task
from caffe_nets.builders.sequences import lstm, sequence_starts
from caffe_nets.data.preprocessing import Preprocessing
from caffe_nets.data.readings import shared_readings
from caffe_nets.errors import UserError
from caffe_nets.netspec import L, NetSpec, Top
from caffe_nets.readers.text.alphabet import check_known, steps_needed
from caffe_nets.readers.text.sets import Line, read_lines

STEP = 4  # pixels of the input's width for each step of the output

_BACKBONE = "text_cnn"
_MAX_WIDTH = 4096
_TEST_BATCH = 16


@dataclass(frozen=True)
class ReaderOptions(Options):
    backbone: str = _BACKBONE
    pretrained: bool = False
    learning_rate: float = 2e-3
    alphabet: str = ""  # by default, the characters of the training texts
    channels: tuple[int, ...] = (32, 64, 96, 128)  # at a half, a quarter and an eighth of the height, and per step
    context: int = 2  # convolutions along the line, each of which sees two more steps either way
    lstm: bool = True
    cache_mb: int = 2048

    size_multiple: ClassVar[int] = 8
    least_iters: ClassVar[int]  # from random weights, CTC gives only blanks for some hundreds of steps

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive("channels", count=4)
        self.require_positive("cache_mb")
        if not 0 <= self.context <= 16:
            raise UserError(f"context must be from 0 to 16, not {self.context}.")
        if not self.data:
            raise UserError("data cannot be empty.")
        if len(set(self.alphabet)) < len(self.alphabet):
            raise UserError("alphabet has one character twice.")
        if not 16 <= self.size[1] <= self.size[0] <= _MAX_WIDTH:
            raise UserError(f"size is WIDTHxHEIGHT, such as 256x32: from 16 high, and up to {_MAX_WIDTH} wide.")

    def check_backbone(self) -> None:
        if self.backbone != _BACKBONE or self.pretrained:
            raise UserError(f"A reader's backbone is {_BACKBONE}, which has no ImageNet weights. `channels` sizes it.")

    @property
    def initial_weights(self) -> str:
        return self.weights

    def iters_for(self, count: int) -> int:
        return self.iters or max(super().iters_for(count), self.least_iters)


def _strip(net: NetSpec, name: str, bottom: Top, channels: int, **geometry: int) -> Top:
    """A convolution whose height and width differ, with BatchNorm and ReLU."""
    net[name] = L.Convolution(
        bottom, num_output=channels, bias_term=False, weight_filler={"type": "xavier"}, **geometry
    )
    return relu(net, name, batch_norm(net, f"{name}_bn", net[name]))


def read_columns(net: NetSpec, image: Top, options: ReaderOptions) -> Heads:
    """The logits of each step: steps x N x classes after an LSTM, and else N x classes x 1 x steps."""
    first, second, third, width = options.channels
    x = conv_bn(net, "conv1", image, first, 3, 2)
    x = conv_bn(net, "conv2", x, second, 3, 2)
    x = conv_bn(net, "conv3", x, second, 3)
    x = _strip(net, "conv4", x, third, kernel_size=3, pad=1, stride_h=2, stride_w=1)
    x = conv_bn(net, "conv5", x, third, 3)
    x = _strip(net, "columns", x, width, kernel_h=options.size[1] // 8, kernel_w=1)
    # These look ahead as a backward LSTM would, which Caffe 1.0 has no layer to reverse a sequence for.
    for n in range(1, options.context + 1):
        seen = _strip(net, f"context{n}", x, width, kernel_h=1, kernel_w=5, pad_h=0, pad_w=2)
        net[f"context{n}_sum"] = x = L.Eltwise(x, seen)
    classes = len(options.alphabet) + 1
    if not options.lstm:
        return {"scores": head(net, "scores", x, classes)}
    x = _as_sequence(net, x, options.size[0] // STEP, width)
    net.lstm_sum = L.Eltwise(x, lstm(net, "lstm", x, sequence_starts(net, "starts", x), width))
    net.scores = L.InnerProduct(
        net.lstm_sum, num_output=classes, axis=2, weight_filler={"type": "gaussian", "std": 0.01}
    )
    return {"scores": net.scores}


def _as_sequence(net: NetSpec, columns: Top, steps: int, channels: int) -> Top:
    """From N x channels x 1 x steps to steps x N x channels, for any N, without Permute."""
    parts = L.Slice(columns, ntop=steps, axis=3, name="steps")
    net.update({f"step{number}": part for number, part in enumerate(parts)})
    net.stacked = L.Concat(*parts, axis=0)
    net.sequence = L.Reshape(net.stacked, shape={"dim": [steps, -1, channels]})
    return net.sequence


class ReaderTask(Task):
    usual_alphabet: ClassVar[str]  # when there is no data yet
    usual_lines: ClassVar[int]
    plates: ClassVar[bool] = False
    framing: ClassVar[dict[str, Any]]  # fields of TextData
    augmentation: ClassVar[dict[str, Any]]
    colours: ClassVar[dict[str, Any]]  # fields of transform_param

    def __init__(self, options: ReaderOptions) -> None:
        present = self.find_data(options)
        with shared_readings():
            train, val = (read_lines(present, split, self.plates, options.read_options) for split in ("train", "val"))
        if present:
            where = ", ".join(present)
            if not train.lines:
                raise UserError(" ".join([f"There are no texts to train on in {where}.", *train.warnings]))
            self.notes.append(f"{where} is {train.format}: {len(train.lines):,} to train, {len(val.lines):,} to test.")
            self.notes += dict.fromkeys(train.warnings + val.warnings)
        self.training_images = [line.path for line in train.lines]
        self.set_test_phase(len(val.lines), len(present) < len(options.data))

        self.options = options = self.fitted(options, train.lines)
        self.classes = list(options.alphabet)
        check_known(options.alphabet, ((line.text, line.path) for line in train.lines))
        if unknown := sorted({character for line in val.lines for character in line.text} - set(options.alphabet)):
            self.notes.append(f"Only the validation texts have {''.join(unknown[:40])!r}, which will count as errors.")
        steps = options.size[0] // STEP
        if long := [line for line in train.lines if steps_needed(line.text) > steps]:
            width = STEP * max(steps_needed(line.text) for line in long)
            remark = (
                f"{len(long):,} texts need more than the net's {steps} steps and cannot be learned, such as in "
                f"{long[0].path}. Use a --size that is over {width} wide."
            )
            if len(long) == len(train.lines):
                raise UserError(remark)
            self.notes.append(remark)

    def fitted(self, options: Any, lines: list[Line]) -> Any:
        """The options, with what depends on the training lines filled in."""
        found = "".join(sorted({character for line in lines for character in line.text}))
        alphabet = options.alphabet or found or self.usual_alphabet
        return replace(options, alphabet=alphabet, iters=options.iters_for(len(lines) or self.usual_lines))

    @property
    def preprocessing(self) -> Preprocessing:
        return Preprocessing(1 / 128, (128, 128, 128), intensity_range=self.options.intensity_range)

    @property
    def described(self) -> dict[str, Any]:
        layout = "steps x N x classes" if self.options.lstm else "N x classes x 1 x steps"
        return {"framing": self.framing, "scores": layout, "blank": len(self.classes)}

    def _data(self, transform: dict[str, Any], **fields: Any) -> Any:
        options = self.options
        return L.TextData(
            source=options.data,
            alphabet=options.alphabet,
            width=options.size[0],
            height=options.size[1],
            cache_mb=options.cache_mb,
            transform_param=self.preprocessing.transform_param() | transform,
            **self.framing | fields | ({"plates": True} if self.plates else {}),
        )

    def train_input(self, net: NetSpec, **more: Any) -> Top:
        fields = self.augmentation | more
        net.data, net.label = self._data(self.colours, ntop=2, split="train", batch_size=self.options.batch, **fields)
        return net.data

    def test_input(self, net: NetSpec) -> Top:
        net.data, net.label, net.index = self._data({}, ntop=3, split="val", batch_size=_TEST_BATCH)
        return net.data

    def add_losses(self, net: NetSpec, heads: Heads) -> None:
        net.loss = L.CTCLoss(heads["scores"], net.label)

    def add_scoring(self, net: NetSpec, heads: Heads) -> None:
        net.text = L.CTCOutput(heads["scores"])
        net.score = L.TextScore(net.text, net.label, net.index, ntop=0)
