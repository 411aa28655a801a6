"""The scores of an embedding in words and pictures."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from caffe_nets.data.sample import Objects
from caffe_nets.evaluation.families import save_mistakes
from caffe_nets.metrics.ranking import RANKS, Ranking
from caffe_nets.metrics.verification import Verification
from caffe_nets.pictures.curves import figure_for
from caffe_nets.pictures.objects import draw_objects
from caffe_nets.readers.people.identities import Photo

_SHOWN = 12  # mistakes of each kind
_TILE_HEIGHT = 192
_PLOTTED_RANKS = 20


@dataclass(frozen=True)
class _Report:
    result: dict[str, Any]
    photos: list[Photo]  # of the trial
    crop: Callable[[Photo], np.ndarray | None]

    def _heading(self) -> list[str]:
        return [self.result["protocol"]["summary"], *self.result["protocol"]["remarks"]]

    def _tile(self, place: int, caption: str = "") -> np.ndarray:
        crop = np.asarray(self.crop(self.photos[place]))
        tile = cv2.resize(crop, (max(crop.shape[1] * _TILE_HEIGHT // crop.shape[0], 1), _TILE_HEIGHT))
        return draw_objects(tile, Objects.of([[0, 0, 0, 0]]), [caption]) if caption else tile

    def _plot(self, path: Path, x: np.ndarray, y: np.ndarray, **axes_options: Any) -> None:
        with figure_for(path, (6.4, 5.6), layout="constrained") as figure:
            axes = figure.add_subplot(ylim=(0, 1.01), **axes_options)
            axes.step(x, y, where="post")
            axes.set_title(textwrap.fill(" ".join(self._heading()), 95), fontsize=8)
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_formatter("")
            axes.grid(alpha=0.3)


@dataclass(frozen=True)
class PairsReport(_Report):
    pairs: Verification

    def describe(self) -> str:
        result = self.result
        lines = [
            f"Accuracy {result['accuracy']:.2%} +- {result['standard_error']:.2%} (standard error over "
            f"{len(result['folds'])} folds); area under the ROC {result['auc']:.4f}",
            *(
                f"  accepts {true:.2%} of matched pairs at {float(rate):.1%} of mismatched ones, with a threshold of "
                f"{result['threshold_at_far'][rate]:.3f}"
                for rate, true in result["tar_at_far"].items()
            ),
            f"On these pairs, accuracy is highest with --threshold {result['threshold']:.3f}",
        ]
        return "\n".join(self._heading() + lines)

    def save(self, folder: Path) -> None:
        pairs, (_, true, false) = self.pairs, self.pairs.roc()
        least = 0.5 / self.result["mismatched"]
        labels = {"xlabel": "False accept rate", "ylabel": "True accept rate"}
        self._plot(folder / "roc.png", false.clip(least), true, xscale="log", xlim=(least, 1), **labels)
        wrong = (pairs.similarity >= self.result["threshold"]) != pairs.same
        worst = np.argsort(-np.abs(pairs.similarity - self.result["threshold"]))
        for name, kind in (("worst_false_rejects", pairs.same), ("worst_false_accepts", ~pairs.same)):
            tiles = [self._pair(at) for at in worst[(wrong & kind)[worst]][:_SHOWN]]
            save_mistakes(folder / f"{name}.png", tiles, 3, gap=10)

    def _pair(self, at: int) -> np.ndarray:
        place = self.pairs.places[at]
        left, right = (
            f"{photo.person[:18]} {photo.path.stem.rpartition('_')[2][-6:]}" for photo in self.photos[place : place + 2]
        )
        return np.hstack([self._tile(place, f"{self.pairs.similarity[at]:.2f} {left}"), self._tile(place + 1, right)])


@dataclass(frozen=True)
class RankingReport(_Report):
    ranking: Ranking

    def describe(self) -> str:
        result = self.result
        ranks = ", ".join(f"rank {rank} {result[f'rank{rank}']:.1%}" for rank in RANKS)
        lines = [f"mAP {result['map']:.1%} (by trapezoids, {result['map_trapezoid']:.1%}); {ranks}"]
        if unmatched := result["unmatched_queries"]:
            lines.append(f"{unmatched:,} more queries have no match from another camera, and are not scored.")
        return "\n".join(self._heading() + lines)

    def save(self, folder: Path) -> None:
        """Each of the worst queries, then the first of the gallery for it."""
        ranks, labels = np.arange(1, _PLOTTED_RANKS + 1), {"xlabel": "Rank", "ylabel": "Queries with a match by then"}
        self._plot(folder / "cmc.png", ranks, self.ranking.cmc(_PLOTTED_RANKS), xticks=ranks, **labels)
        rows = []
        for search in sorted(self.ranking.searches, key=lambda own: own.average_precision)[:_SHOWN]:
            if search.average_precision < 1:
                verdicts = ("right" if rank in search.ranks else "wrong" for rank in ranks)
                query = self._tile(search.place, f"AP {search.average_precision:.2f}")
                rows.append(np.hstack([query, *map(self._tile, search.nearest, verdicts)]))
        save_mistakes(folder / "worst_queries.png", rows, 3, gap=10)
