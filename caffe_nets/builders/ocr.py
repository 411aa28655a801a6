"""ocr: a CRNN that reads one line of text."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from caffe_nets.builders.augmentation import MILD_DISTORTION
from caffe_nets.builders.reading import ReaderOptions, ReaderTask, read_columns
from caffe_nets.builders.registry import Heads, builder
from caffe_nets.netspec import NetSpec, Top


@dataclass(frozen=True)
class OcrOptions(ReaderOptions):
    data: tuple[str, ...] = ("data/text",)
    size: tuple[int, ...] = (512, 32)
    epochs: int = 3  # in rows, each of which holds as many lines as fit

    least_iters: ClassVar[int] = 5000


class OcrTask(ReaderTask):
    options_type = OcrOptions
    usual_alphabet = bytes(range(32, 127)).decode()
    usual_lines = 27_000
    framing: ClassVar[dict[str, Any]] = {"keep_shape": True}
    augmentation: ClassVar[dict[str, Any]] = {
        "jitter": {"shift": 0.05, "corner": 0.08},
        "stretch": 0.2,
        "blur": 1,
        "pack": True,
    }
    colours: ClassVar[dict[str, Any]] = {"distort_param": MILD_DISTORTION}

    @staticmethod
    def write_synthetic(root: Path, count: int, seed: int) -> None:
        from caffe_nets.synthetic.text import write_synthetic_pages  # which loads Pillow and matplotlib

        write_synthetic_pages(root, count, seed)


@builder(OcrTask)
def ocr(net: NetSpec, image: Top, options: OcrOptions) -> Heads:
    """A line of text in any alphabet: a CRNN with CTC."""
    return read_columns(net, image, options)
