"""What a builder is, and the registry of builders."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

from caffe_nets.builders.backbones import find_backbone
from caffe_nets.builders.options import Options
from caffe_nets.data.diagnostics import Diagnostics
from caffe_nets.data.folder import has_files
from caffe_nets.data.preprocessing import Preprocessing
from caffe_nets.errors import UserError, nearest
from caffe_nets.netspec import NetSpec, Top

Heads = dict[str, Top]
Body = Callable[[NetSpec, Top, Any], Heads]


class Task:
    """What surrounds a net's body: its data, losses and decoding. Nets of one kind share one."""

    options_type: ClassVar[type[Options]]
    # Writes a labelled set of `count` images, in a real format that the task reads: (folder, count, seed).
    write_synthetic: ClassVar["staticmethod[[Path, int, int], None]"]
    options: Any  # with anything that depends on the data filled in
    classes: list[str]
    notes: list[str]  # for the user, about their data
    image_diagnostics: Diagnostics  # the notes that came from opening a sample of the training images
    has_test_data: bool
    training_images: Sequence[Path] = ()
    test_items = 0  # how many a test looks at; 0 until the data is there

    def __init__(self, options: Any) -> None:
        raise NotImplementedError

    def find_data(self, options: Options) -> list[str]:
        """The folders that are there already. It starts the notes with those that are not."""
        present = [folder for folder in options.data if has_files(folder)]
        self.notes = [f"There is no data in {folder} yet." for folder in options.data if folder not in present]
        self.image_diagnostics = Diagnostics()
        return present

    def set_test_phase(self, items: int, more_to_come: bool) -> None:
        """`items` are in the validation splits that are there already."""
        self.test_items, self.has_test_data = items, items > 0 or more_to_come
        self.notes += ["There is no validation split, so the solver has no test phase."] * (not self.has_test_data)

    @property
    def preprocessing(self) -> Preprocessing:
        return replace(find_backbone(self.options.backbone).preprocessing, intensity_range=self.options.intensity_range)

    @property
    def deploy_shape(self) -> list[int]:
        return [1, 3, *self.options.size[::-1]]

    @property
    def described(self) -> dict[str, Any]:
        """What else net.yaml says to whoever runs the deploy file."""
        return {}

    def add_outputs(self, net: NetSpec, heads: Heads) -> None:
        """What the deploy file has after the heads."""

    def train_input(self, net: NetSpec) -> Top:
        raise NotImplementedError

    def test_input(self, net: NetSpec) -> Top:
        raise NotImplementedError

    def add_losses(self, net: NetSpec, heads: Heads) -> None:
        raise NotImplementedError

    def add_scoring(self, net: NetSpec, heads: Heads) -> None:
        raise NotImplementedError


@dataclass(frozen=True)
class Builder:
    name: str
    summary: str
    body: Body
    task: type[Task]


builders: dict[str, Builder] = {}


def builder[B: Body](task: type[Task]) -> Callable[[B], B]:
    """The function's name becomes the net's, and the first line of its docstring the summary."""

    def add(body: B) -> B:
        builders[body.__name__] = Builder(body.__name__, (body.__doc__ or "").split("\n")[0], body, task)
        return body

    return add


def find_builder(name: str) -> Builder:
    if name not in builders:
        raise UserError(f"There is no net '{name}'. {nearest(name, builders)}")
    return builders[name]
