"""RPC's four experiments: one detector, trained on product photos, pasted scenes, rendered scenes, or both kinds."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from caffe_nets.builders import make_net
from caffe_nets.builders.retail_checkout import CheckoutOptions
from caffe_nets.checkout.renderer import check_size, images_in, train_renderer
from caffe_nets.checkout.steps import claim, train_to_the_end
from caffe_nets.data.copies import fingerprint
from caffe_nets.data.dataset import Dataset
from caffe_nets.data.folder import Folder
from caffe_nets.data.read_options import ReadOptions
from caffe_nets.errors import UserError, nearest
from caffe_nets.evaluation.checkout import evaluate
from caffe_nets.evaluation.checkout_scores import table
from caffe_nets.evaluation.families import Request, save_report
from caffe_nets.files import read_text
from caffe_nets.log import log
from caffe_nets.outputs import register_legacy_outputs, write_output
from caffe_nets.project import NetFiles
from caffe_nets.readers.detection.coco import read_coco, read_coco_file, write_coco
from caffe_nets.readers.detection.sets import joined
from caffe_nets.readers.products import read_products, write_cut_outs
from caffe_nets.synthetic.checkout_scenes import SceneMaker, SceneOptions

# The folders that each is trained on.
EXPERIMENTS = {"single": ("single",), "syn": ("syn",), "render": ("render",), "syn_render": ("syn", "render")}


@dataclass(frozen=True)
class Settings:
    products: Path
    checkout: Path | None = None  # labelled photos, with a val and a test split; by default, scenes in simulated light
    photos: Path | None = None  # unlabelled, for the renderer; by default the val photos, or more such scenes
    scene: SceneOptions = field(default_factory=SceneOptions)
    scenes: int = 10_000
    test_scenes: int = 600  # without `checkout`. Half as many are for validation, and as many for the renderer
    renderer_size: int = 128
    renderer_iters: int = 1500
    seed: int = 1
    detector: dict[str, Any] = field(default_factory=dict)  # options of retail_checkout


class Experiments:
    """Each step is done once, so a run that was stopped goes on where it was."""

    def __init__(self, settings: Settings, out: Path, encoding: str = "") -> None:
        self.read_options = ReadOptions(encoding=encoding)  # of `settings.products` and `settings.checkout`
        self.settings, self.out, self.data = settings, out, out / "data"
        given = CheckoutOptions.from_values({"size": settings.scene.size, "seed": settings.seed} | settings.detector)
        # One schedule for all four, so that they differ only in their data.
        self.options = replace(given, iters=given.iters_for(settings.scenes), classes=())
        check_size(settings.renderer_size)
        self.held = self._labelled(settings.checkout) if settings.checkout else {}
        self.photos = self._unlabelled(settings.photos) if settings.photos else []
        read_products(settings.products, 1, options=self.read_options)
        claim(out, asdict(settings))

    def _labelled(self, root: Path) -> dict[str, Dataset]:
        data = read_coco(Folder(root, self.read_options)) or Dataset([], [], "")
        held = {split: [x for x in data.entries if x.split == split] for split in ("val", "test")}
        if not all(held.values()):
            raise UserError(
                f"{root} needs photos with COCO labels for validation and for testing, such as RPC's "
                f"instances_val2019.json and instances_test2019.json. {' '.join(data.warnings)}"
            )
        classes = read_products(self.settings.products, 1, options=self.read_options)[1]
        return {split: joined([replace(data, entries=entries)], classes) for split, entries in held.items()}

    def _unlabelled(self, root: Path) -> list[Path]:
        scored = {fingerprint(entry.path) for entry in self.held["test"].entries} if self.held else set()
        if not (photos := [path for path in images_in(root) if fingerprint(path) not in scored]):
            raise UserError(f"All the photos in {root} are scored, so the renderer may not see them. Give others.")
        return photos

    @cached_property
    def _maker(self) -> SceneMaker:
        return SceneMaker.read(self._folder("single"), self.settings.scene)

    def _folder(self, name: str) -> Path:
        settings, folder = self.settings, self.data / name
        if folder.exists():
            return folder
        log.info(f"Writing {folder}")
        if name == "single":
            write_cut_outs(settings.products, folder, settings.scene.views, self.read_options.encoding)
        elif name == "syn":
            self._maker.write(folder, settings.scenes, settings.seed)
        elif name == "render":
            self._render(folder)
        elif data := self.held.get(name):
            entries = [replace(entry, path=entry.path.resolve()) for entry in data.entries]
            write_coco(folder / "instances.json", entries, data.classes)
        else:
            self._maker.write(folder, max(settings.test_scenes // (1 + (name == "val")), 1), settings.seed, lit=True)
        return folder

    def _render(self, folder: Path) -> None:
        settings, scenes = self.settings, self._folder("syn")
        photos = self.photos or (
            [entry.path for entry in self.held["val"].entries] if self.held else images_in(self._folder("unlabelled"))
        )
        size, iters, seed = settings.renderer_size, settings.renderer_iters, settings.seed
        renderer = train_renderer(images_in(scenes), photos, self.out / "renderer", size, iters, seed)
        renderer.write(scenes, folder, seed)

    def _result_file(self, name: str) -> Path:
        return NetFiles(self.out, name).results("evaluation") / "test" / "result.json"

    def _run(self, name: str) -> None:
        folders = [str(self._folder(folder).resolve()) for folder in (*EXPERIMENTS[name], "val", "test")]
        if not (files := NetFiles(self.out.resolve(), name)).solver.exists():
            classes = read_coco_file(self._folder("single") / "instances.json").classes
            options: dict[str, Any] = self.options.to_values() | {"data": folders, "classes": classes}
            make_net("retail_checkout", self.out, name, **options)
        train_to_the_end(files)
        save_report(evaluate(Request(files, split="test")), self._result_file(name).parent)

    def run(self, names: Sequence[str] = tuple(EXPERIMENTS)) -> dict[str, Any]:
        """The results of these, and of any that were run before. They are also written to results.json."""
        if unknown := [name for name in names if name not in EXPERIMENTS]:
            raise UserError(f"There is no experiment '{unknown[0]}'. {nearest(unknown[0], EXPERIMENTS)}")
        for name in names:
            if not self._result_file(name).exists():
                self._run(name)
        files = {name: self._result_file(name) for name in EXPERIMENTS}
        results = {
            "experiments": {name: json.loads(read_text(file)) for name, file in files.items() if file.exists()},
            "scored_on": f"the test photos of {self.settings.checkout}" if self.held else "synthetic scenes",
            "synthetic": not self.held,
        }
        register_legacy_outputs([self.out / "results.json"])  # `claim` has shown that `out` is this command's directory
        write_output(self.out / "results.json", json.dumps(results, indent=2).encode())
        return results


def describe_experiments(results: dict[str, Any]) -> str:
    rows = [
        (f"{name} {level}", scores)
        for name, result in results["experiments"].items()
        for level, scores in (*result["levels"].items(), ("pooled", result))
    ]
    return "\n".join([f"Scored on {results['scored_on']}, at thresholds chosen on validation images", *table(rows)])
