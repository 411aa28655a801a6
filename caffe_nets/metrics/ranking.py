"""Finding a person in a gallery: CMC and mAP under Market-1501's rules."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from caffe_nets.errors import UserError
from caffe_nets.metrics.verification import unit

RANKS = (1, 5, 10)

_CHUNK = 256  # queries compared at once
_NEAREST = 5


@dataclass(frozen=True)
class Search:
    place: int  # of the query in the trial
    ranks: np.ndarray  # of its matches, from 1
    nearest: np.ndarray  # the places of the first few of the gallery

    @property
    def average_precision(self) -> float:
        return float(np.mean(np.arange(1, len(self.ranks) + 1) / self.ranks))

    @property
    def trapezoid(self) -> float:
        """Market-1501's own AP, which averages the precision at each match with that just before it."""
        before = np.where(self.ranks > 1, np.arange(len(self.ranks)) / (self.ranks - 1).clip(1), 1)
        return (self.average_precision + float(before.mean())) / 2


@dataclass(frozen=True)
class Ranking:
    searches: list[Search]
    unmatched: int  # queries whose person is in the gallery from no other camera
    gallery: int

    @classmethod
    def of(cls, embeddings: np.ndarray, marks: np.ndarray) -> Self:
        """Given rows of `Trial.marks`. A query's person from its own camera is ignored, and a match loses a tie."""
        rows, is_query = unit(embeddings), marks[:, 3] == 1
        queries, gallery = np.flatnonzero(is_query), rows[~is_query]
        places, people, cameras, _ = marks[~is_query].T
        searches = []
        for chunk in np.array_split(queries, len(queries) // _CHUNK + 1):
            for (place, person, camera, _), similarity in zip(marks[chunk], rows[chunk] @ gallery.T):
                counted = np.flatnonzero((people != person) | (cameras != camera))
                right = people[counted] == person
                if right.any():
                    order = np.lexsort((right, -similarity[counted]))
                    searches.append(Search(place, np.flatnonzero(right[order]) + 1, places[counted[order[:_NEAREST]]]))
        if not searches:
            raise UserError("No query's person is in the gallery from another camera, so there is nothing to score.")
        return cls(searches, len(queries) - len(searches), len(gallery))

    def cmc(self, ranks: int) -> np.ndarray:
        """The share of the queries with a match among the first 1, 2, ... `ranks`."""
        first = np.array([search.ranks[0] for search in self.searches])
        return np.asarray((first <= np.arange(1, ranks + 1)[:, None]).mean(1))

    def scores(self) -> dict[str, Any]:
        cmc = self.cmc(max(RANKS))
        return {
            "map": float(np.mean([search.average_precision for search in self.searches])),
            **{f"rank{rank}": float(cmc[rank - 1]) for rank in RANKS},
            "map_trapezoid": float(np.mean([search.trapezoid for search in self.searches])),
            "queries": len(self.searches),
            "unmatched_queries": self.unmatched,
            "gallery": self.gallery,
        }
