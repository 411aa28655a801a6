"""What is exported: a generated net, or anyone's prototxt, as layers that run from inputs to outputs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from caffe_nets.augment.resample import Size
from caffe_nets.data.preprocessing import Preprocessing, validate_intensity_range
from caffe_nets.engine.aliasing import check_aliasing
from caffe_nets.engine.graph import Graph
from caffe_nets.engine.net import Net
from caffe_nets.engine.weight_files import read_weights, resolve_weight_file, warn_of_empty_statistics
from caffe_nets.engine.wiring import selected_layers
from caffe_nets.errors import UserError
from caffe_nets.evaluation.trained_net import TrainedNet, load_trained_net
from caffe_nets.export import trimming
from caffe_nets.export.decoders import is_decoder
from caffe_nets.export.fitting import crop_of, size_before_crop
from caffe_nets.export.formulas import short
from caffe_nets.files import PathLike
from caffe_nets.layers.base import CPU, Context
from caffe_nets.layers.detection_data import restrict_to_trained_size
from caffe_nets.project import NetFiles, read_options
from caffe_nets.proto import pb
from caffe_nets.proto.blobs import read_blob, to_blob
from caffe_nets.proto.text import read_net
from caffe_nets.yaml_files import read_yaml

# The keys of net.yaml that are about training, or that an export says in its own way.
_LEFT_OUT = ("format", "net", "options", "from_data", "preprocessing")
_SPELT_OUT = ("Reorg", "Reverse", "Permute", "Reshape")  # a deploy file has these in another form than its test net
# These nets see every input at one scale, and evaluate.py takes no --size for them.
_FIXED_SIZE_DATA_TYPES = ("AttributeData", "ClipData", "IdentityData", "MaskData", "TextData")
_MEAN_IMAGE = "mean_image"


@dataclass
class Source:
    name: str
    model: Path
    weights: Path
    layers: list[pb.LayerParameter]  # with any decoder
    outputs: list[str]
    preprocessing: Preprocessing | None
    heads: list[str] | None = None  # of a generated net: the outputs of its deploy file
    data: pb.LayerParameter | None = None  # its test net's data layer
    score: pb.LayerParameter | None = None  # and its last layer
    root: Path = Path()  # where that layer's paths start
    described: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    files: TrainedNet | None = None  # of a generated net; it owns `model` if that is a temporary file
    priors: list[pb.LayerParameter] = field(default_factory=list)  # the PriorBox layers, even if they are cut off

    @property
    def origin(self) -> str:
        return str(self.model)

    def cut_to(self, outputs: Sequence[str]) -> None:
        check_aliasing(self.layers, pb.TEST, self.origin, outputs)  # before trimming removes the in-place layer
        trimming.check_outputs(self.layers, outputs, self.origin)
        self.priors += [layer for layer in self.layers if layer.type == "PriorBox"]
        self.outputs = list(dict.fromkeys(outputs))
        layers = trimming.needed_for(trimming.with_single_inputs(self.layers, self.origin), outputs)
        self.layers = [trimming.cleaned(layer) for layer in layers]

    def load(self) -> Net:
        inputs = {layer.top[0] for layer in self.layers if layer.type == "Input"}
        if not inputs or inputs & set(self.outputs):
            raise UserError(f"{self.origin} must compute outputs from an input, under other names than the input's.")
        for layer in self.layers:
            if layer.type == "Python":
                raise UserError(
                    f"{self.origin}: layer '{layer.name}' is Python code, which a device cannot run. End the net "
                    f"before it with {' '.join(f'--output {name}' for name in layer.bottom) or '--output'}."
                )
        net = Net(pb.NetParameter(layer=self.layers, state={"phase": pb.TEST}), self.origin, CPU, (0,))
        written_in = {layer.name for layer in self.layers if layer.blobs}
        if missing := [name for name in net.copy_from(self.weights) if name not in written_in]:
            raise UserError(f"{self.weights} has no weights for layer '{missing[0]}' of {self.origin}.")
        warn_of_empty_statistics(net.nodes)
        return net

    def resize(self, size: Size) -> None:
        """Refuses a size for which the weights, or the net's own reshaping, were not made."""
        first = self.layers[0]
        if first.type != "Input" or len(dims := first.input_param.shape[0].dim) != 4:
            raise UserError(f"--size is for a net whose first input is N x C x H x W, unlike that of {self.origin}.")
        own, refusal = list(dims), f"{self.origin} does not work at {size[0]}x{size[1]}"
        if size == (own[3], own[2]):
            return
        if self.data and self.data.type == "DetectionData":
            if not (step := self.data.detection_data_param.size_multiple):
                raise UserError(f"{refusal}: it works only at the size that it was generated for.")
            if any(side % step for side in size):
                raise UserError(f"{refusal}: use multiples of {step}.")
        before = self._graph()
        dims[2:] = size[::-1]
        try:
            after = self._graph()
        except UserError as error:
            raise UserError(f"{refusal}: {str(error).removeprefix(f'{self.origin}: ')}") from None
        for old, new in zip(before.nodes, after.nodes):
            weights = [[blob.shape for blob in node.layer.blobs] for node in (old, new)]
            # A Slice into single steps is how stock layers transpose, and it does so for one length only.
            steps = old.layer.type == "Slice" and max(old.layer.sizes) == 1 < max(new.layer.sizes)  # type: ignore[attr-defined]
            if weights[0] != weights[1] or steps:
                raise UserError(f"{refusal}: layer '{old.layer.name}' ({old.layer.type}) is for {own[3]}x{own[2]}.")
        if self.files and self.data and self.data.type in _FIXED_SIZE_DATA_TYPES:
            raise UserError(f"{refusal}: it was trained, and is evaluated, only at {own[3]}x{own[2]}.")
        if not (self.data and self.data.detection_data_param.HasField("long_side")):  # those are tested at every size
            for layer in self.priors:
                if not _priors_follow_size(layer, (before, after), ((own[3], own[2]), size)):
                    raise UserError(f"{refusal}: the priors of layer '{layer.name}' are for {own[3]}x{own[2]}.")

    def _graph(self) -> Graph:
        return Graph(pb.NetParameter(layer=self.layers), Context(), self.origin)


def _priors_follow_size(layer: pb.LayerParameter, graphs: Sequence[Graph], sizes: Sequence[Size]) -> bool:
    """Return whether a PriorBox layer has a fixed step that is its feature map's stride at both input `sizes`."""
    options = layer.prior_box_param
    step = np.array([options.step_w or options.step, options.step_h or options.step])
    if options.img_size or options.img_w or options.img_h or not step.all():
        return False
    if not all(layer.bottom[0] in graph.shapes for graph in graphs):  # the export ends before this feature map
        return True
    cell_counts = [np.array(graph.shapes[layer.bottom[0]][:1:-1]) for graph in graphs]
    return all((np.abs(cells * step - size) < step).all() for cells, size in zip(cell_counts, sizes))


def _test_layers(path: Path) -> list[pb.LayerParameter]:
    return selected_layers(read_net(path, pb.TEST), str(path))


def _first_difference(deploy: list[pb.LayerParameter], test: list[pb.LayerParameter]) -> str | None:
    own = {layer.name: trimming.cleaned(layer) for layer in deploy}
    differing = (x for x in test if x.type not in _SPELT_OUT and own.get(x.name) != trimming.cleaned(x))
    return next((layer.name for layer in differing), None)


def _preprocessing_of(transform: pb.TransformationParameter) -> Preprocessing:
    intensity_range = validate_intensity_range(transform.intensity_range)
    return Preprocessing(
        short(transform.scale), tuple(map(short, transform.mean_value)), transform.rgb, intensity_range
    )


def _stated(description: dict[str, Any], path: Path) -> Preprocessing:
    try:
        stated = description["preprocessing"]
        rgb = stated["channel_order"] == "RGB"
        mean = tuple(map(float, stated["subtract"]))[:: -1 if rgb else 1]
        intensity_range = validate_intensity_range(stated.get("intensity_range", ()))
        return Preprocessing(float(stated["then_multiply"]), mean, rgb, intensity_range)
    except (KeyError, TypeError, ValueError):
        raise UserError(f"{path} does not state the preprocessing. Generate the net again.") from None


def generated(
    files: NetFiles, weights: PathLike | None, size: Size | None, outputs: Sequence[str], for_onnx: bool
) -> Source:
    """The deploy file, followed by what the test net has from there to its decoder.

    A deploy file spells Reorg and Reverse in stock layers, for its own size. For ONNX, which has their like, and for
    a Reorg at another size, the layers are therefore the test net's.
    """
    read_options(files.description)  # refuses a later format
    files = load_trained_net(files, weights)
    description = read_yaml(files.description)
    layers, test = _test_layers(files.deploy), _test_layers(files.test) if files.test.exists() else []
    heads = list(outputs) or trimming.unread(layers)
    types, edited = {layer.type for layer in test}, _first_difference(layers, trimming.needed_for(test[1:], heads))
    spelt = types & ({"Reorg", "Reverse"} if for_onnx else {"Reorg"} if size else set())
    if spelt and {top for layer in test for top in layer.top}.issuperset(heads):
        layers = [*layers[:1], *trimming.needed_for(test[1:], heads)]
    elif size and "Reverse" in types and [size[0]] != [shape.dim[-1] for shape in layers[0].input_param.shape]:
        raise UserError(f"{files.deploy} is for one width. Generate the net for another, or use --to onnx.")
    if not outputs and (decoder := next((layer for layer in test if is_decoder(layer)), None)):
        layers += trimming.needed_for(test, decoder.top, {top for layer in layers for top in layer.top})
    tested = test and test[0].HasField("transform_param")  # prediction follows that, and not net.yaml
    preprocessing = _preprocessing_of(test[0].transform_param) if tested else _stated(description, files.description)
    weights_path = Path(resolve_weight_file(files.weights))
    source = Source(files.name, files.deploy, weights_path, layers, [], preprocessing, heads)
    restrict_to_trained_size(test)
    source.data, source.score, source.root = next(iter(test), None), next(reversed(test), None), files.root
    source.files = files
    if edited:
        source.notes.append(
            f"Layer '{edited}' of {files.test} is not the same in {files.deploy.name}, so the export may not give what "
            "evaluate.py and predict.py do. Make each change in all of a net's files."
        )
    source.described = {key: value for key, value in description.items() if key not in _LEFT_OUT}
    source.cut_to(outputs or trimming.unread(layers))
    if size:
        source.resize(size)
    return source


def foreign(
    model: Path, weights: Path, size: Size | None, outputs: Sequence[str], preprocessing: Preprocessing | None
) -> Source:
    """A deploy file, or the test phase of a training net."""
    net = read_net(model, pb.TEST)
    layers = selected_layers(net, str(model))
    source = Source(net.name or model.stem, model, weights, layers, [], preprocessing)
    if is_deploy := any(layer.type == "Input" for layer in layers):
        source.layers = [layer for layer in layers if not trimming.is_for_training(layer)]
    else:  # its only data layer may be of another phase or stage
        data = next((layer for layer in (*layers[:1], *net.layer[:1]) if layer.top and not layer.bottom), None)
        if data is None:
            raise UserError(f"{model} must start with an input or a data layer.")
        _replace_data(source, data, [layer for layer in layers if layer is not data], size)
    made = {top for layer in source.layers if layer.type != "Input" for top in layer.top}
    source.cut_to(outputs or [name for name in trimming.unread(source.layers) if name in made])
    if size and is_deploy and source.layers:
        source.resize(size)
    return source


def _replace_data(source: Source, data: pb.LayerParameter, rest: list[pb.LayerParameter], size: Size | None) -> None:
    if not (size := size or (crop_of(data) if all(crop_of(data)) else size_before_crop(data))):
        raise UserError(f"{source.origin}: layer '{data.name}' does not state the size of its images. Give --size.")
    shape = (1, _channels(data, rest, source.weights, size), size[1], size[0])
    source.layers, source.data = trimming.as_deployed([data, *rest], shape), data
    source.notes.append(f"This is a training net: an input replaces layer '{data.name}', and its losses are dropped.")
    if data.type == "Python":
        return
    own, given = _preprocessing_of(data.transform_param), source.preprocessing or Preprocessing(1)
    scale = own.scale if given.scale == 1 else given.scale
    source.preprocessing = Preprocessing(
        scale, given.mean_bgr or own.mean_bgr, given.rgb or own.rgb, own.intensity_range
    )
    if data.transform_param.mean_file and not given.mean_bgr:
        _subtract_mean_image(source, data.transform_param.mean_file, source.preprocessing, shape)


def _channels(data: pb.LayerParameter, rest: list[pb.LayerParameter], weights: Path, size: Size) -> int:
    """As the weights of the first layer that has any show, if it is as wide as the data."""
    stored = dict(read_weights(weights))
    for layer in rest:
        if layer.type in ("Slice", "Concat") and data.top[0] in layer.bottom:
            return 2 * layer.slice_param.slice_point[0] if len(layer.slice_param.slice_point) == 1 else 3
        if blobs := stored.get(layer.name):
            first = next(iter(blobs.values()))
            if layer.type == "Convolution" and first.ndim == 4:
                return int(first.shape[1]) * layer.convolution_param.group
            outputs = layer.inner_product_param.num_output
            return max(first.size // outputs // math.prod(size), 1) if outputs else 3
    return 3


def _subtract_mean_image(source: Source, file: str, preprocessing: Preprocessing, shape: tuple[int, ...]) -> None:
    """Its middle becomes a layer, since few devices' preprocessing takes more than a mean per channel."""
    try:
        mean = read_blob(file)
    except UserError as error:
        raise UserError(f"{error} It is the mean_file of {source.origin}; --mean can stand in for it.") from None
    if mean.ndim < 3 or mean.size != math.prod(mean.shape[-3:]) or np.less(mean.shape[-3:], shape[1:]).any():
        raise UserError(f"{file} does not cover the input of {source.origin}. Give --mean.")
    top, left = np.subtract(mean.shape[-2:], shape[2:]) // 2
    middle = mean.reshape(mean.shape[-3:])[: shape[1], top : top + shape[2], left : left + shape[3]]
    image, blobs = source.layers[0].top, [to_blob(-preprocessing.scale * middle[:: -1 if preprocessing.rgb else 1])]
    bias = {"name": _MEAN_IMAGE, "type": "Bias", "bottom": image, "top": image, "bias_param": {"num_axes": 3}}
    source.layers.insert(1, pb.LayerParameter(**bias, blobs=blobs))  # type: ignore[arg-type]
    source.notes.append(f"Layer '{_MEAN_IMAGE}' subtracts {file}, so the device must not.")
