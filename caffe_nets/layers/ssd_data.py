"""SSD's AnnotatedData."""

from dataclasses import replace

import numpy as np

from caffe_nets.augment.chain import Chain
from caffe_nets.augment.resample import mirror
from caffe_nets.augment.windows import emitted
from caffe_nets.data.lmdb_records import Records
from caffe_nets.data.loader import Seed
from caffe_nets.data.sample import Objects, Sample
from caffe_nets.layers.base import register
from caffe_nets.layers.loaded import Item, LoadedData
from caffe_nets.pictures.objects import draw_objects


@register()
class AnnotatedData(LoadedData):
    """The label top is 1 x 1 x boxes x 8: image, class, instance, four corners as fractions, difficult."""

    def setup(self) -> None:
        self.records = Records.open(self.param.data_param.source)
        self.flags = self.decode_flags
        self.chain = Chain(self.param.transform_param, self.fill, self.param.annotated_data_param.batch_sampler)
        self.start(len(self.records), self.param.data_param.batch_size)

    def load(self, index: int, seed: Seed) -> Item:
        sample, _ = self.chain(self.records.sample(index, self.flags), np.random.default_rng(seed))
        sample = Sample(self.centred(sample.image), sample.objects)
        if self.crops:
            left, top, right, bottom = window = self.crop_window(sample.image, seed)
            objects = emitted(sample.objects, window, self.chain.emit_rule).moved(np.ones(2), -window[:2])
            sample = Sample(sample.image[top:bottom, left:right], objects.clipped(right - left, bottom - top))
        if self.mirrors(seed):
            sample = mirror(sample)
        objects = sample.objects
        instances = np.zeros(len(objects))
        for label in np.unique(objects.classes):
            instances[objects.classes == label] = np.arange((objects.classes == label).sum())
        corners = objects.boxes / np.tile(sample.size, 2)
        return sample.image, np.column_stack([objects.classes, instances, corners, objects.difficult])

    def labels(self, items: list[Item]) -> list[np.ndarray]:
        rows = np.vstack([np.insert(boxes, 0, image, axis=1) for image, (_, boxes) in enumerate(items)])
        return [(rows if len(rows) else np.full((1, 8), -1.0))[None, None]]

    def pictured(self, image: np.ndarray, *labels: np.ndarray) -> np.ndarray:
        rows = labels[0]
        objects = replace(Objects.of(rows[:, 2:6] * (image.shape[1::-1] * 2)), classes=rows[:, 0].astype(int))
        return draw_objects(image, objects, [str(label) for label in objects.classes])
