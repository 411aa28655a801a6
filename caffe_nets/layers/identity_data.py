"""IdentityData, which loads photos of people, and IdentityScore, which scores their embeddings."""

import functools

import numpy as np
from torch import Tensor

from caffe_nets.augment.align import framed
from caffe_nets.augment.colour import distort
from caffe_nets.augment.erase import erase
from caffe_nets.augment.warp import jitter
from caffe_nets.data.images import read_image
from caffe_nets.data.loader import Loader, Seed
from caffe_nets.data.read_options import ReadOptions
from caffe_nets.errors import require
from caffe_nets.layers.base import MetricLayer, Shape, register, to_numpy
from caffe_nets.layers.loaded import Item, LoadedData
from caffe_nets.log import log
from caffe_nets.metrics.ranking import Ranking
from caffe_nets.metrics.verification import Verification, unit
from caffe_nets.pictures.text import captioned
from caffe_nets.readers.people.identities import People, name_hash, read_people
from caffe_nets.readers.people.trials import make_trial


@register()
class IdentityData(LoadedData):
    """Tops: images, and for the train split each one's person, from 0; for another, its row of `Trial.marks`.

    A training batch is P people by K photos. People are drawn in proportion to the root of their number of photos,
    between seeing every photo equally often and every person.
    """

    scales_16_bit_images = True
    independent_items = False  # a batch is of several photos of each of its people

    def setup(self) -> None:
        options = self.options = self.param.identity_data_param
        require(options.source and options.width and options.height, "needs a source, a width and a height")
        require(options.batch_size, "needs a batch_size above 0")
        require(options.split in ("train", "val", "test"), "split is train, val or test")
        require(0 <= options.held_out < 1, "held_out must be from 0 to below 1")
        require(not (self.crops or self.param.transform_param.mean_file), "takes no crop_size or mean_file")
        people, self.in_groups = read_people(options, ReadOptions.from_layer(self.param)), options.split == "train"
        if self.in_groups:
            count = self._group(people)
        else:
            trial = make_trial(people, people.splits()[options.split], listed=options.split == "val")
            self.photos, self.marks, count = trial.photos, trial.marks, len(trial.photos)
        for warning in people.warnings:
            log.warning(warning)
        # Passes over a photo that does not decode, counting bad photos and not the slots that meet them.
        self.readable = Loader(self._read_photo, len(self.photos), 1, workers=0)
        self.start(count, options.batch_size)

    def _read_photo(self, index: int, seed: Seed) -> tuple[int, np.ndarray]:
        return index, read_image(self.photos[index].path, intensity_range=self.intensity_range)

    def _group(self, people: People) -> int:
        """Returns the number of slots in an epoch."""
        options, groups = self.options, people.for_training()
        each = options.photos_per_person
        require(each and options.batch_size % each == 0, "batch_size must be a multiple of photos_per_person")
        require(
            len(groups) <= (options.most_people or len(groups)),
            f"the data has {len(groups):,} people, and the net room for {options.most_people:,}. Generate it again",
        )
        options.trained_on[:] = sorted(map(name_hash, groups))
        self.photos = [photo for own in groups.values() for photo in own]
        self.counts = np.array([len(own) for own in groups.values()])
        self.starts, self.marks = self.counts.cumsum() - self.counts, np.repeat(np.arange(len(groups)), self.counts)
        self.batch_of = functools.lru_cache(maxsize=16)(self._batch_of)
        return -(-len(self.photos) // options.batch_size) * options.batch_size

    def _batch_of(self, seed: Seed) -> np.ndarray:
        """The photos of one batch. People or photos repeat only where there are too few."""
        rng, each = np.random.default_rng(seed), self.options.photos_per_person
        weights, wanted = np.sqrt(self.counts), self.options.batch_size // each
        people = rng.choice(len(weights), min(wanted, len(weights)), replace=False, p=weights / weights.sum())
        rows = [self.starts[p] + np.resize(rng.permutation(self.counts[p]), each) for p in np.resize(people, wanted)]
        return np.concatenate(rows)

    def load(self, index: int, seed: Seed) -> Item:
        options, rng = self.options, np.random.default_rng(seed)
        if self.in_groups:  # a seed ends in the slot's own number, and the rest is shared by the epoch
            number, slot = divmod(index, options.batch_size)
            index = int(self.batch_of((*seed[:-1], number + 1, 3))[slot])
        [(index, image)] = self.readable.batch(index)
        size, transform = (options.width, options.height), self.param.transform_param
        change = jitter(size, options.jitter, rng) if options.HasField("jitter") else None
        image = distort(framed(image, self.photos[index].points, size, change), transform.distort_param, rng)
        if rng.random() < options.erase_prob:
            image = erase(image, self.fill, rng)
        return self.transformed(image, seed), self.marks[index]

    def pictured(self, image: np.ndarray, *labels: np.ndarray) -> np.ndarray:
        return captioned(image, f"person {labels[0]}")


@register()
class IdentityScore(MetricLayer):
    """Bottoms: embeddings, and IdentityData's second top. Gives `accuracy` and `auc`, or `map` and `rank1`."""

    bottom_count = (2, 2)
    gradient_free = (0, 1)

    def setup(self, embeddings: Shape, marks: Shape) -> None:
        require(marks == (*embeddings[:1], 4), "needs embeddings, and the second top of IdentityData's val or test")
        self.reset()

    def reset(self) -> None:
        self.seen: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def forward(self, embeddings: Tensor, marks: Tensor) -> list[Tensor]:
        for embedding, mark in zip(to_numpy(embeddings).copy(), to_numpy(marks).astype(int)):
            self.seen[mark[0]] = embedding, mark
        return []

    def scores(self) -> dict[str, float]:
        embeddings, marks = map(np.array, zip(*(self.seen[place] for place in sorted(self.seen))))
        if self.param.identity_score_param.reid:
            scores, shown = Ranking.of(embeddings, marks).scores(), ("map", "rank1")
        else:
            scores, shown = Verification.of(embeddings, marks).scores(), ("accuracy", "auc")
        return {name: scores[name] for name in shown}

    def pictured(self, images: list[np.ndarray], *bottoms: np.ndarray) -> list[np.ndarray]:
        """Each beside the photo of its batch that is most like it."""
        embeddings, marks = bottoms
        rows = unit(embeddings)
        cosines, pictures = rows @ rows.T - 2 * np.eye(len(rows)), []
        for own, other in enumerate(cosines.argmax(1)):
            said = f"{'same' if marks[own, 1] == marks[other, 1] else 'another'}: {cosines[own, other]:.2f}"
            pictures.append(captioned(np.hstack([images[own], images[other]]), said))
        return pictures
