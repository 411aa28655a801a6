"""plate_recognition: the number on a rectified licence plate."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

from caffe_nets.builders.augmentation import SSD_DISTORTION
from caffe_nets.builders.reading import ReaderOptions, ReaderTask, read_columns
from caffe_nets.builders.registry import Heads, builder
from caffe_nets.errors import UserError
from caffe_nets.netspec import L, NetSpec, Top
from caffe_nets.readers.text.plate_numbers import PLATE_ALPHABET, is_chinese_plate
from caffe_nets.readers.text.sets import Line

_USUAL_DRAWN = 0.6


@dataclass(frozen=True)
class PlateReaderOptions(ReaderOptions):
    data: tuple[str, ...] = ("data/ccpd",)
    size: tuple[int, ...] = (128, 32)
    batch: int = 32
    epochs: int = 10
    context: int = 1
    lstm: bool = False
    mvn: bool = True  # even out each crop's light and contrast, without which CTC takes far longer to start learning
    drawn_plates: float | None = None  # the share of generated plates in training; by default none unless Chinese
    fonts: tuple[str, ...] = ()  # files with Chinese characters; by default, the system's

    paths: ClassVar[tuple[str, ...]] = (*ReaderOptions.paths, "fonts")
    least_iters: ClassVar[int] = 5000

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= (self.drawn_plates or 0) <= 1:
            raise UserError(f"drawn_plates is a share from 0 to 1, not {self.drawn_plates}.")


class PlateReaderTask(ReaderTask):
    options_type = PlateReaderOptions
    usual_alphabet = PLATE_ALPHABET
    usual_lines = 1600
    plates = True
    framing: ClassVar[dict[str, Any]] = {"keep_shape": False, "margin": 0.08}
    augmentation: ClassVar[dict[str, Any]] = {
        "jitter": {"rotation": 2, "zoom": 0.04, "shift": 0.06, "corner": 0.1},
        "blur": 0.9,
    }
    # Inverted blue plates teach the real lettering in dark on light, as green and yellow plates have it.
    colours: ClassVar[dict[str, Any]] = {
        "distort_param": SSD_DISTORTION | {"random_order_prob": 0.15},
        "noise_param": {"prob": 0.15, "inverse": True},
    }

    @staticmethod
    def write_synthetic(root: Path, count: int, seed: int) -> None:
        from caffe_nets.synthetic.drawn_plates import write_synthetic_plates  # which loads Pillow and matplotlib

        write_synthetic_plates(root, count, seed)

    def fitted(self, options: PlateReaderOptions, lines: list[Line]) -> Any:
        drawn = options.drawn_plates
        if drawn is None:
            drawn = _USUAL_DRAWN if 2 * sum(is_chinese_plate(line.text) for line in lines) >= len(lines) else 0
        if drawn and not options.alphabet:
            others = {character for line in lines for character in line.text} - set(PLATE_ALPHABET)
            options = replace(options, alphabet=PLATE_ALPHABET + "".join(sorted(others)))
        if drawn and not set(PLATE_ALPHABET) <= set(options.alphabet):
            raise UserError(f"Drawn plates need an alphabet with all of {PLATE_ALPHABET}. Or set drawn_plates to 0.")
        if drawn and lines:
            from caffe_nets.synthetic.drawn_plates import PlateDrawer

            try:
                fonts = PlateDrawer.with_chinese(options.fonts).fonts
                names = ", ".join(Path(font).name for font in fonts)
                self.notes.append(f"{drawn:.0%} of each batch will be generated plates, in {names}.")
            except UserError as error:  # the machine that trains may be another
                self.notes.append(f"Training will need a font. {error}")
        return super().fitted(replace(options, drawn_plates=drawn), lines)

    def train_input(self, net: NetSpec, **more: Any) -> Top:
        return super().train_input(net, drawn_plates=self.options.drawn_plates, font=self.options.fonts)


@builder(PlateReaderTask)
def plate_recognition(net: NetSpec, image: Top, options: PlateReaderOptions) -> Heads:
    """The number on a licence plate, of any province and of 7 or 8 characters: convolutions with CTC."""
    if options.mvn:
        net.even = image = L.MVN(image)
    return read_columns(net, image, options)
