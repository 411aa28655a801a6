"""Layers that read and write HDF5 files."""

from collections.abc import Iterator

import numpy as np
from torch import Tensor

from caffe_nets.data.lists import numbered_lines
from caffe_nets.data.loader import shuffled
from caffe_nets.errors import require
from caffe_nets.files import is_file
from caffe_nets.hdf5_files import check_hdf5_array, open_hdf5
from caffe_nets.layers.base import MANY, Layer, Shape, register, show, to_numpy
from caffe_nets.layers.transfer import upload


@register()
class HDF5Data(Layer):
    """Each top reads the data set of its name. As in Caffe, one file is in memory at a time."""

    bottom_count, top_count = (0, 0), (1, MANY)
    stateful = independent_items = True

    def setup(self) -> None:
        options = self.param.hdf5_data_param
        require(not self.param.HasField("transform_param"), "takes no transform_param")
        require(options.batch_size, "needs a batch_size above 0")
        self.files = [name for _, line in numbered_lines(options.source, None) for name in _file_names(line)]
        require(self.files, f"{options.source} lists no files")
        found = [self._shapes_in(name) for name in self.files]
        self.items = [shape[1:] for shape in found[0]]
        for name, shapes in zip(self.files, found):
            fits = shapes == [(shapes[0][0], *item) for item in self.items]
            require(fits, f"the data sets of {name} do not match in length or shape: {', '.join(map(show, shapes))}")
        self.rows = np.array([shapes[0][0] for shapes in found])
        require(self.rows.sum(), "its files hold no rows")
        self._loaded: tuple[int, list[np.ndarray]] = (-1, [])

    def _shapes_in(self, name: str) -> list[Shape]:
        with open_hdf5(name) as file:
            for top in self.param.top:
                usable = getattr(file.get(top), "shape", None) and file[top].dtype.kind in "biuf"
                require(usable, f"{name} has no array of numbers named '{top}', only: {', '.join(file)}")
                check_hdf5_array(file[top], name)
            return [file[top].shape for top in self.param.top]

    def shapes(self) -> list[Shape]:
        return [(self.param.hdf5_data_param.batch_size, *item) for item in self.items]

    def _arrays(self, file_index: int) -> list[np.ndarray]:
        if self._loaded[0] != file_index:
            with open_hdf5(self.files[file_index]) as file:
                self._loaded = file_index, [file[top][()] for top in self.param.top]
        return self._loaded[1]

    def _runs(self, position: int, count: int) -> Iterator[list[np.ndarray]]:
        """Rows from a position in the endless sequence, one piece per file."""
        shuffle = self.param.hdf5_data_param.shuffle
        while count:
            epoch, place = divmod(position, int(self.rows.sum()))
            files = shuffled(len(self.files), self.seed, epoch) if shuffle else np.arange(len(self.files))
            ends = self.rows[files].cumsum()
            turn = int(np.searchsorted(ends, place, side="right"))
            file, total = int(files[turn]), int(self.rows[files[turn]])
            first = place - (ends[turn] - total)
            rows = np.arange(first, min(first + count, total))
            rows = shuffled(total, (*self.seed, file + 1), epoch + 1)[rows] if shuffle else rows
            yield [array[rows] for array in self._arrays(file)]
            position, count = position + len(rows), count - len(rows)

    def forward(self) -> list[Tensor]:
        size = self.param.hdf5_data_param.batch_size
        columns = zip(*self._runs(self.batch_number * size, size))
        return [upload(np.concatenate(c), self.context.device) for c in columns]


def _file_names(line: str) -> list[str]:
    """Caffe splits at any space. A line that names one existing file is taken whole."""
    line = line.replace("\\", "/")
    return [line] if is_file(line) else line.split()


@register()
class HDF5Output(Layer):
    """Appends its bottoms to the data sets `data` and `label`."""

    bottom_count, top_count = (2, 2), (0, 0)
    gradient_free = (0, 1)
    stateful = True

    def shapes(self, *bottoms: Shape) -> list[Shape]:
        require(self.param.hdf5_output_param.file_name, "needs a file_name")
        require(all(0 < len(shape) <= 4 for shape in bottoms), "its bottoms must have one to four axes")
        return []

    def forward(self, *bottoms: Tensor) -> list[Tensor]:
        if not self.context.replaying:
            with open_hdf5(self.param.hdf5_output_param.file_name, "a" if self.passes else "w") as file:
                for name, bottom in zip(("data", "label"), bottoms):
                    item = (*bottom.shape, 1, 1, 1)[1:4]
                    if name not in file:
                        file.create_dataset(name, (0, *item), np.float32, maxshape=(None, *item))
                    require(file[name].shape[1:] == item, "the shape of a bottom has changed")
                    file[name].resize(len(file[name]) + len(bottom), axis=0)
                    file[name][-len(bottom) :] = to_numpy(bottom).reshape(-1, *item)
        return []
