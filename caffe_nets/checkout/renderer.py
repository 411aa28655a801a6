"""Training the CycleGAN against unlabelled photos, and lighting scenes with it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
import torch

from caffe_nets.builders import cyclegan
from caffe_nets.checkout.steps import claim, train_to_the_end
from caffe_nets.data.folder import Folder
from caffe_nets.data.images import read_image, write_image
from caffe_nets.data.intensity import estimate_intensity_range
from caffe_nets.data.loader import each_once
from caffe_nets.engine.net import Net
from caffe_nets.engine.runtime import best_device
from caffe_nets.errors import UserError
from caffe_nets.evaluation.output_files import write_output_image
from caffe_nets.evaluation.trained_net import newest_weights
from caffe_nets.files import PathLike, atomic_folder, read_bytes, write_bytes
from caffe_nets.layers.base import to_numpy
from caffe_nets.outputs import register_legacy_outputs
from caffe_nets.pictures.sheets import contact_sheet
from caffe_nets.project import NetFiles
from caffe_nets.proto.text import to_text

_MOST_IMAGES = 2000  # of each kind
_SHOWN, _TILE = 6, 256


def _squared(image: np.ndarray, side: int) -> np.ndarray:
    return cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)


def images_in(folder: PathLike) -> list[Path]:
    if not (images := Folder(Path(folder)).images):
        raise UserError(f"There are no images in {folder}.")
    return images


def _read_images(paths: Sequence[Path]) -> Iterator[tuple[Path, np.ndarray]]:
    """Yield each readable image. Those with 16 bits are scaled by one intensity range."""
    intensity_range, _ = estimate_intensity_range(paths)
    yield from each_once(paths, lambda path: read_image(path, intensity_range=intensity_range))


class Renderer:
    def __init__(self, folder: PathLike) -> None:
        files = NetFiles(Path(folder), "renderer")
        if not files.deploy.is_file():
            raise UserError(f"There is no renderer in {folder}. Make one with `checkout train-renderer`.")
        self.net = Net.read(files.deploy, device=best_device())
        self.net.copy_from(newest_weights(files))

    def __call__(self, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A BGR image of any size. The gain is enlarged to fit it, so no detail is lost."""
        blobs = self.net.blobs
        small = _squared(image, blobs["data"].shape[2]).transpose(2, 0, 1)[None]
        for name, values in (("data", small / 255), ("code", rng.standard_normal(blobs["code"].shape))):
            blobs[name].write(torch.tensor(values, dtype=torch.float32, device=self.net.context.device))
        self.net.run_forward()
        gain = to_numpy(blobs[self.net.outputs[0]].read(self.net.context.device))[0].transpose(1, 2, 0)
        gain = cv2.resize(gain, image.shape[1::-1])
        # A channel that ran over 255 alone would change the hue.
        lit = image * gain
        peak = np.maximum(lit[..., 0], 255)
        for channel in (1, 2):
            peak = np.maximum(peak, lit[..., channel])
        return cv2.convertScaleAbs(lit * (255 / peak)[..., None])

    def write(self, scenes: PathLike, out: PathLike, seed: int = 1) -> int:
        """A copy of the folder with every image lit, and the labels as they are. Returns how many images it has."""
        images, root, count = images_in(scenes), Path(scenes), 0
        others = set(Folder(root).files).difference(images)
        with atomic_folder(out) as scratch:
            for count, (path, image) in enumerate(_read_images(images), 1):
                write_image(scratch / path.relative_to(root), self(image, np.random.default_rng([seed, count])))
            for path in others:
                write_bytes(scratch / path.relative_to(root), read_bytes(path))
        return count


def _shrunk_copies(images: Sequence[Path], folder: Path, size: int) -> Path:
    """So that large photos are decoded only once. Returns their list."""
    if not folder.exists():
        with atomic_folder(folder) as scratch:
            lines = []
            for number, (_, image) in enumerate(_read_images(images[:: (len(images) - 1) // _MOST_IMAGES + 1])):
                write_image(scratch / f"{number:04d}.bmp", _squared(image, size))
                lines.append(f"{number:04d}.bmp 0\n")
            write_bytes(scratch / "list.txt", "".join(lines).encode())
    return folder / "list.txt"


def check_size(size: int) -> None:
    if size % cyclegan.SIZE_MULTIPLE or not 64 <= size <= 1024:
        raise UserError(f"The renderer's size is a multiple of {cyclegan.SIZE_MULTIPLE} from 64 to 1024, not {size}.")


def write_renderer(
    scenes: Sequence[Path], photos: Sequence[Path], out: PathLike, size: int, iters: int, seed: int
) -> NetFiles:
    """Its images, prototxts and solver. Those that are there already are kept, with any edits."""
    check_size(size)
    files = NetFiles(Path(out).resolve(), "renderer")
    kinds = {"scenes": scenes, "photos": photos}
    sources = {kind: [len(images), images[0]] for kind, images in kinds.items()}
    claim(files.root, sources | {"size": size, "iters": iters, "seed": seed})
    lists = [_shrunk_copies(images, files.root / kind, size) for kind, images in kinds.items()]
    messages = {
        files.train: cyclegan.training_net(lists[0], lists[1], size),
        files.deploy: cyclegan.deploy_net(size),
        files.solver: cyclegan.solver(files, iters, seed),
    }
    for path, message in messages.items():
        if not path.exists():
            write_bytes(path, to_text(message).encode())
    return files


def train_renderer(
    scenes: Sequence[Path], photos: Sequence[Path], out: PathLike, size: int = 128, iters: int = 1500, seed: int = 1
) -> Renderer:
    """It also draws rendered.png: rows of scenes, the same scenes lit, and photos."""
    train_to_the_end(write_renderer(scenes, photos, out, size, iters, seed))
    renderer, rng = Renderer(out), np.random.default_rng(seed)
    plain, real = ([_squared(x, _TILE) for _, x in _read_images(paths[:_SHOWN])] for paths in (scenes, photos))
    tiles = [*plain, *(renderer(image, rng) for image in plain), *real]
    register_legacy_outputs([Path(out, "rendered.png")])  # `claim` has shown that `out` is this command's directory
    write_output_image(Path(out, "rendered.png"), contact_sheet(tiles, columns=len(plain)))
    return renderer
