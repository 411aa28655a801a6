"""linknet on the magnetic tiles: with true masks, with 30% of them corrupted, and with image labels alone.

    python benchmarks/noisy_masks.py TILES --out /tmp/noisy_masks

It writes its copies of the data, and each run, under --out. A finished run is not repeated, so it can be resumed.
"""

import argparse
import json
import shutil
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml

from caffe_nets.builders import make_net
from caffe_nets.data.held_out import read_apart
from caffe_nets.data.images import read_image, write_image
from caffe_nets.data.mask_truth import HALF
from caffe_nets.data.read_options import ReadOptions
from caffe_nets.data.split_names import LEGACY_SPLIT_VERSION
from caffe_nets.data.splits import SampleList, assign_splits
from caffe_nets.engine.solver import Solver
from caffe_nets.evaluation.families import Request
from caffe_nets.evaluation.masks import evaluate
from caffe_nets.files import atomic_folder, write_bytes
from caffe_nets.metrics.masks import mask_scores, near_mask
from caffe_nets.readers.masks.sets import MaskedImage, read_masked

CORRUPTED = 0.3
CAP = 2

COMMON = {"classes": ["defect"], "flips": "both", "batch": 8, "learning_rate": 0.006, "backbone_rate": 0.15}
MASKS = COMMON | {"size": 256, "crop": 160, "focus": 0.6, "iters": 1300}
NOISY: dict[str, dict[str, Any]] = {
    "plain": {"classifier": False},
    "cap": {"classifier": False, "cap": CAP},
    "cap_classifier": {"cap": CAP},
}
# By name: the copy of the data, and the options.
RUNS: dict[str, tuple[str, dict[str, Any]]] = {
    "true_masks": ("true", MASKS | {"iters": 2400}),
    "true_masks_longer": ("true", MASKS | {"size": 320, "crop": 192, "focus": 0.8, "iters": 4000}),
    **{f"{name}_{s}": (f"noisy_{s}", MASKS | own | {"seed": s}) for s in (1, 2) for name, own in NOISY.items()},
    "labels_alone": ("labels", COMMON | {"size": 192, "focus": 0.3, "iters": 1000}),
}
COLUMNS = ("dice", "iou", "pooled_dice", "image_accuracy", "false_alarms", "misses", "pointing")

Splits = dict[str, list[MaskedImage]]


def splits_of(tiles: Path, tune: bool) -> Splits:
    """For tuning, the training tiles are divided again, and the held-out ones are not used."""
    options = ReadOptions(LEGACY_SPLIT_VERSION)  # groups the exposures of each tile by their file names
    splits = read_apart([tiles], read_masked, options)[0]
    if tune:
        source = SampleList([replace(item, group=f"tune {item.group}") for item in splits["train"]])
        splits = {split: data.entries for split, data in assign_splits({tiles: source}, options)[tiles].items()}
    return splits


def mask_of(item: MaskedImage) -> np.ndarray:
    return read_image(item.masks[0].path, cv2.IMREAD_GRAYSCALE)[..., 0]


def corrupted(mask: np.ndarray, donor: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A clean tile gets another's defect. A defect is erased, moved by 10-25% of each side, or grown by 5-15 px."""
    if mask.max() < HALF:
        return cv2.resize(donor, mask.shape[::-1])
    if (kind := rng.integers(3)) == 0:
        return np.zeros_like(mask)
    if kind == 1:
        return np.roll(mask, (mask.shape * rng.uniform(0.1, 0.25, 2) * rng.choice([-1, 1], 2)).astype(int), (0, 1))
    return cv2.dilate(mask, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, [2 * int(rng.integers(5, 16)) + 1] * 2))


def write_copy(splits: Splits, folder: Path) -> None:
    """`true`, `noisy_SEED` or `labels`. Only training masks are changed, and `labels` has no masks at all."""
    train, wrong = splits["train"], {}
    if folder.name.startswith("noisy_"):
        rng = np.random.default_rng(int(folder.name.removeprefix("noisy_")))
        donors = [mask for mask in map(mask_of, train) if mask.max() >= HALF]
        for index in rng.choice(len(train), round(CORRUPTED * len(train)), replace=False):
            wrong[train[index]] = corrupted(mask_of(train[index]), donors[rng.integers(len(donors))], rng)
    with atomic_folder(folder) as scratch:
        for split, item in ((name, x) for name in ("train", "val") for x in splits[name]):
            (home := scratch / split / item.masks[0].name).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(item.file, home / item.file.name)
            if item in wrong:
                write_image(home / item.masks[0].path.name, wrong[item])
            elif folder.name != "labels":
                shutil.copyfile(item.masks[0].path, home / item.masks[0].path.name)


def best_fixed_point(splits: Splits) -> float:
    """How often one points at a held-out defect by always choosing the place where training defects most often are."""

    def nearness(items: list[MaskedImage]) -> np.ndarray:
        near = [near_mask(mask >= HALF) for mask in map(mask_of, items) if mask.max() >= HALF]
        return np.asarray(np.mean([cv2.resize(own.astype(np.float32), (64, 64)) for own in near], 0))

    return float(nearness(splits["val"]).flat[nearness(splits["train"]).argmax()])


def run(name: str, out: Path, splits: Splits, changes: dict[str, Any]) -> dict[str, Any]:
    copy, options = RUNS[name]
    for own in {copy, "true"}:
        if not (out / own).exists():
            write_copy(splits, out / own)
    files = make_net("linknet", out, name, data=str(out / copy), **options | changes).files
    start, solver = time.process_time(), Solver.read(files.solver)
    solver.param.test_interval = solver.param.snapshot = 10**9  # only the last weights are scored
    solver.solve()
    seconds = time.process_time() - start
    report = evaluate(Request(files, data=[out / "true"], split="val"))
    report.save(files.results("evaluation"))
    kinds = [item.file.parent.name for item in report.items]
    by_kind = {k: mask_scores([x for x, own in zip(report.outcomes, kinds) if own == k]) for k in sorted(set(kinds))}
    more = {"kinds": by_kind, "fixed_point": best_fixed_point(splits), "cpu_seconds": seconds}
    return report.result | more | {"options": options | changes}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tiles", type=Path, help="the folder that has MT_Blowhole, MT_Free and the others")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--only", nargs="*", choices=RUNS, default=list(RUNS), help="make only these runs")
    parser.add_argument("--tune", metavar="YAML", help="try options such as '{cap: 1}' on part of the training tiles")
    arguments = parser.parse_args()
    tune = arguments.tune is not None
    out, splits = (arguments.out / ("tuning" if tune else "final")).resolve(), splits_of(arguments.tiles, tune)
    results = {}
    for name in RUNS:
        path = out / f"{name}.json"
        if name in arguments.only and (tune or not path.exists()):
            changes = yaml.safe_load(arguments.tune) if tune else {}
            write_bytes(path, json.dumps(run(name, out, splits, changes or {}), indent=2).encode())
        if path.exists():
            results[name] = json.loads(path.read_text())
    print(f"| run | prediction | {' | '.join(COLUMNS)} | CPU seconds |\n{'|---' * (len(COLUMNS) + 3)}|")
    for name, result in results.items():
        for rule, scores in result["predictions"].items():
            figures = " | ".join(f"{scores[key]:.3f}" for key in COLUMNS)
            print(f"| {name} | {rule} | {figures} | {result['cpu_seconds']:.0f} |")
    for result in list(results.values())[:1]:
        print(
            f"Pointing by chance: {result['pointing_chance']:.3f}; at the best fixed place: {result['fixed_point']:.3f}"
        )


if __name__ == "__main__":
    main()
