"""A trained linknet: finding masks with it, scoring them, and writing them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pycocotools import mask as coco_masks

from caffe_nets.augment.masks import cut_masks, stretched
from caffe_nets.augment.resample import fit_long_side
from caffe_nets.data.held_out import read_to_score
from caffe_nets.data.loader import each_once
from caffe_nets.data.mask_truth import Truth
from caffe_nets.data.scored import resolved
from caffe_nets.errors import UserError
from caffe_nets.evaluation.families import Request, save_mistakes
from caffe_nets.evaluation.model import Model
from caffe_nets.evaluation.prediction import Predictor, refuse_flags
from caffe_nets.evaluation.trained_net import load_trained_net
from caffe_nets.layers.mask_data import reader_of
from caffe_nets.log import log
from caffe_nets.metrics.masks import Answer, Outcome, Rule, decode, marked, mask_scores
from caffe_nets.outputs import require_replaceable, write_output
from caffe_nets.pictures.masks import draw_masks, palette_png
from caffe_nets.pictures.text import caption, stacked
from caffe_nets.proto import pb
from caffe_nets.proto.text import read_net
from caffe_nets.readers.masks.files import MaskReader
from caffe_nets.readers.masks.names import names_in
from caffe_nets.readers.masks.sets import MaskedImage, read_masked

_SHOWN, _TILE = 18, 288
_WORDS = {
    "dice": "Dice {:.3f}",
    "iou": "IoU {:.3f}",
    "pooled_dice": "pooled Dice {:.3f}",
    "image_accuracy": "images right {:.1%}",
    "false_alarms": "false alarms {:.1%}",
    "misses": "missed {:.1%}",
}


class Segmenter:
    def __init__(self, request: Request) -> None:
        refuse_flags("linknet", size=request.size, detector=request.detector, gallery=request.gallery)
        files = load_trained_net(request.files, request.weights)
        self.weights = files.weights
        test = read_net(files.test, pb.TEST)
        if not (score := next((layer for layer in test.layer if layer.type == "MaskScore"), None)):
            raise UserError(f"{files.test} needs a MaskScore layer, which says how to decode.")
        self.read_options = files.get_read_options(test.layer[0])
        self.options, self.rule = test.layer[0].mask_data_param, score.mask_score_param
        if request.threshold is not None:
            setattr(
                self.rule, "class_threshold" if self.rule.prediction == Rule.OTSU else "threshold", request.threshold
            )
        self.classes, self.size = list(self.options.class_name), (self.options.width, self.options.height)
        outputs = [*score.bottom[:1], *score.bottom[4:]]
        self.model = Model(test, files.test, self.weights, [1, 3, *self.size[::-1]], outputs)

    def outputs(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """`mask`, and `presence` if the net has it."""
        maps, *presence = (own[0] for own in self.model([stretched(image, self.size)]))
        if not all(np.isfinite(own).all() for own in (maps, *presence)):
            raise UserError(f"{self.weights} gives results that are not numbers. Use an earlier snapshot.")
        return maps, next(iter(presence), None)

    def answer(self, image: np.ndarray) -> tuple[np.ndarray, Answer, np.ndarray]:
        """The numbers of the classes that may be there, and for those the answer at the image's size and a score.

        Enlarging a map cannot raise its peak, so a class that has no pixel at the input's size needs no more work.
        """
        maps, presence = self.outputs(image)
        numbers = np.flatnonzero(decode(maps, presence, _changed(self.rule, least_pixels=0)).present)
        maps, presence = maps[numbers], None if presence is None else presence[numbers]
        scores = maps.max((1, 2)) if presence is None else presence
        return numbers, decode(_enlarged(maps, image), presence, self.rule), scores

    @property
    def rules(self) -> dict[str, pb.MaskScoreParameter]:
        """Its own way to decode, then the others that the same weights allow."""
        kinds = [self.rule.prediction]
        if len(self.model.outputs) > 1 and kinds != [Rule.OTSU]:
            kinds += [Rule.PARALLEL, Rule.SEQUENTIAL, Rule.MASK_ALONE]
        return {Rule.Prediction.Name(kind).lower(): _changed(self.rule, prediction=kind) for kind in kinds}


def _changed(rule: pb.MaskScoreParameter, **fields: Any) -> pb.MaskScoreParameter:
    return Rule.FromString(rule.SerializeToString() + Rule(**fields).SerializeToString())


def _enlarged(maps: np.ndarray, image: np.ndarray) -> np.ndarray:
    large = np.empty((len(maps), *image.shape[:2]), np.float32)
    for own, target in zip(maps, large):
        cv2.resize(np.ascontiguousarray(own, np.float32), image.shape[1::-1], target)
    return large


def _whole_masks(image: np.ndarray, truth: Truth) -> np.ndarray:
    size = image.shape[1], image.shape[0]
    return cut_masks(truth, np.array([0, 0, *size]), size)


def _line(name: str, scores: dict[str, Any]) -> str:
    return f"  {name:14} " + ", ".join(words.format(scores[key]) for key, words in _WORDS.items() if key in scores)


@dataclass(frozen=True)
class Report:
    segmenter: Segmenter
    reader: MaskReader
    items: list[MaskedImage]
    outcomes: list[Outcome]
    result: dict[str, Any]

    def describe(self) -> str:
        result = self.result
        lines = [result["protocol"]["summary"], *(_line(*pair) for pair in result["predictions"].items())]
        if len(result["classes"]) > 1:
            lines += ["By class:", *(_line(*pair) for pair in result["classes"].items())]
        if "pointing" in result:
            lines.append("The strongest pixel is at {pointing:.1%} of the masks (chance: {pointing_chance:.1%}).")
            lines[-1] = lines[-1].format(**result)
        return "\n".join(lines)

    def save(self, folder: Path) -> None:
        """The answers are tinted, and the true masks outlined in red."""
        marks = [(own.dice - (own.present != own.labelled).any(), n) for n, own in enumerate(self.outcomes)]
        sheets = {
            "worst_masks": [n for mark, n in sorted(marks) if mark < 1 and self.outcomes[n].labelled.any()],
            "false_alarms": [n for mark, n in sorted(marks) if mark < 1 and not self.outcomes[n].labelled.any()],
        }
        for name, worst in sheets.items():
            save_mistakes(folder / f"{name}.png", [self._tile(self.items[n]) for n in worst[:_SHOWN]], columns=6)

    def _tile(self, item: MaskedImage) -> np.ndarray:
        image, truth = self.reader.read(item, self.segmenter.model.intensity_range)
        maps, presence = self.segmenter.outputs(image)
        answer = decode(_enlarged(maps, image), presence, self.segmenter.rule)
        picture = draw_masks(image, answer.masks, true=marked(_whole_masks(image, truth)))
        tile = fit_long_side(picture, _TILE, 1, [0])[0]
        found = "found " + (", ".join(compress(self.segmenter.classes, answer.present)) or "nothing")
        return stacked([tile, *(caption(text, size=13) for text in (found[:40], item.file.name[-40:]))])


def evaluate(request: Request) -> Report:
    segmenter = Segmenter(request)
    own = [request.files.root / source for source in segmenter.options.source]
    segmenter.read_options = request.get_read_options(segmenter.read_options, own)
    listed, split, warnings = read_to_score(
        sources := request.data or own, read_masked, request.split, own, segmenter.read_options
    )
    for warning in warnings:
        log.warning(warning)
    # Other data may number the classes its own way.
    if resolved(sources) != resolved(own) and names_in(sources, segmenter.read_options).path:
        segmenter.options.ClearField("legend")
    reader, rules, items = reader_of(segmenter.options, sources, segmenter.read_options), segmenter.rules, []
    outcomes: dict[str, list[Outcome]] = {name: [] for name in rules}
    for item, (image, truth) in each_once(listed, lambda item: reader.read(item, segmenter.model.intensity_range)):
        items.append(item)
        maps, presence = segmenter.outputs(image)
        maps, masks = _enlarged(maps, image), _whole_masks(image, truth)
        for name, rule in rules.items():
            outcomes[name].append(Outcome.of(decode(maps, presence, rule), masks, truth.present))
    prediction, chosen = next(iter(outcomes.items()))
    clean = sum(not outcome.labelled.any() for outcome in chosen)
    summary = (
        f"{segmenter.weights} on {len(items):,} {split} images of {', '.join(map(str, sources))} ({clean:,} clean), "
        f"each at its own size; Dice and IoU are means over the true masks"
    )
    protocol = {"summary": summary, "weights": str(segmenter.weights), "split": split, "prediction": prediction}
    result = mask_scores(chosen) | {
        "classes": {name: mask_scores(chosen, number) for number, name in enumerate(segmenter.classes)},
        "predictions": {name: mask_scores(own) for name, own in outcomes.items()},
        "protocol": protocol | {"images": len(items), "clean_images": clean},
    }
    return Report(segmenter, reader, items, chosen, result)


def _strongest(numbers: np.ndarray, answer: Answer) -> np.ndarray:
    """Each pixel's class, counted from 1. Where several share it, that is the strongest."""
    indices, best = (np.zeros(answer.masks.shape[1:], kind) for kind in (np.uint8, np.float32))
    for number, mask, strengths in zip(numbers.tolist(), answer.masks, answer.strengths):
        wins = np.greater(strengths, best, where=mask, out=mask.copy())
        np.copyto(best, strengths, where=wins)
        np.copyto(indices, number + 1, where=wins)
    return indices


class MaskPredictor(Predictor):
    def __init__(self, request: Request) -> None:
        self.segmenter = Segmenter(request)
        self.intensity_range = self.segmenter.model.intensity_range
        rule = self.segmenter.rule
        self.settings = {"weights": str(self.segmenter.weights), "prediction": next(iter(self.segmenter.rules))}
        self.settings |= {name: round(getattr(rule, name), 6) for name in ("threshold", "class_threshold")}
        self.settings["classes"] = self.segmenter.classes

    def look(self, image: np.ndarray) -> tuple[dict[str, Any], np.ndarray]:
        numbers, answer, scores = self.segmenter.answer(image)
        self.indices, found = _strongest(numbers, answer), []
        captions = [""] * len(self.segmenter.classes)
        for at in np.flatnonzero(answer.present):
            mask, name = answer.masks[at].view(np.uint8), self.segmenter.classes[numbers[at]]
            left, top, width, height = cv2.boundingRect(mask)
            coded = coco_masks.encode(cv2.transpose(mask).T)
            captions[numbers[at]] = f"{name} {scores[at]:.2f}"
            found.append(
                {
                    "class": name,
                    "score": round(float(scores[at]), 4),
                    "pixels": cv2.countNonZero(mask),
                    "box": [left, top, left + width, top + height],
                    "segmentation": {"size": coded["size"], "counts": coded["counts"].decode()},
                }
            )
        result = {"width": image.shape[1], "height": image.shape[0], "found": found}
        return result, draw_masks(image, answer.masks, captions, numbers=numbers.tolist())

    def run(self, targets: dict[Path, Path]) -> Iterator[dict[str, Any]]:
        """An image also gets a file of its masks."""
        require_replaceable(*(target.with_suffix(".png") for target in targets.values() if target.suffix == ".jpg"))
        for result in super().run(targets):
            if "frame" not in result:
                write_output(path := Path(result["picture"]).with_suffix(".png"), palette_png(self.indices))
                result["mask"] = str(path)
            yield result

    def describe(self, result: dict[str, Any]) -> str:
        parts = (f"{own['class']} {own['score']:.2f} ({own['pixels']:,} pixels)" for own in result["found"])
        return ", ".join(parts) or "clean"


predictor = MaskPredictor
