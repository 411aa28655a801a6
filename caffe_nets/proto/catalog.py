"""The names of the layer types, for the parts that must work without importing PyTorch."""

from caffe_nets.errors import nearest
from caffe_nets.proto import pb

CAFFE_1_0 = frozenset(
    """AbsVal Accuracy ArgMax BNLL BatchNorm BatchReindex Bias Concat ContrastiveLoss Convolution Crop Data
    Deconvolution Dropout DummyData ELU Eltwise Embed EuclideanLoss Exp Filter Flatten HDF5Data HDF5Output
    HingeLoss Im2col ImageData InfogainLoss InnerProduct Input LRN LSTM LSTMUnit Log MVN MemoryData
    MultinomialLogisticLoss PReLU Parameter Pooling Power Python RNN ReLU Reduction Reshape SPP Scale Sigmoid
    SigmoidCrossEntropyLoss Silence Slice Softmax SoftmaxWithLoss Split TanH Threshold Tile
    WindowData""".split()  # noqa: SIM905
)
BVLC_MASTER = frozenset({"Clip", "Swish"})
SSD_FORK = frozenset(
    """AnnotatedData DetectionEvaluate DetectionOutput MultiBoxLoss Normalize Permute PriorBox SmoothL1Loss
    VideoData""".split()  # noqa: SIM905
)
OTHER_FORKS = frozenset(
    """Axpy ConvolutionDepthwise DepthwiseConvolution Interp ReLU6 Reorg Reverse ShuffleChannel Transpose
    Upsample""".split()  # noqa: SIM905
)
OURS = frozenset(
    """AttributeData AttributeLoss AttributeScore CTCLoss CTCOutput CenterGridOutput CenterGridTarget CenterLoss
    CenterNetBoxLoss CenterNetLandmarkLoss CenterNetOutput CenterNetTarget CheckoutScore ClipData ClipScore
    CosineProduct DetectionData DetectionScore FocalLoss IdentityData IdentityScore MaskData MaskLoss MaskScore
    MultiBoxLabels MultiBoxOutput ProductOutput ProductTarget TextData TextScore TripletLoss WiderFaceEvaluate
    YoloLoss YoloOutput""".split()  # noqa: SIM905
)

known_types = set(CAFFE_1_0 | BVLC_MASTER | SSD_FORK | OTHER_FORKS | OURS)

_OPTIONS_FIELDS = {
    field.message_type.name.removesuffix("Parameter"): field.name
    for field in pb.LayerParameter.DESCRIPTOR.fields
    if field.message_type and field.name.endswith("_param")
}
_OPTIONS_FIELDS |= dict.fromkeys(
    ("Deconvolution", "DepthwiseConvolution", "ConvolutionDepthwise", "Im2col"), "convolution_param"
)
_OPTIONS_FIELDS |= dict.fromkeys(("LSTM", "RNN"), "recurrent_param")
_OPTIONS_FIELDS |= dict.fromkeys(("CTCLoss", "CTCOutput"), "ctc_param")
_OPTIONS_FIELDS |= {"CenterNetOutput": "decode_param", "CenterGridTarget": "centergrid_param"}
_OPTIONS_FIELDS["ProductOutput"] = "decode_param"
_OPTIONS_FIELDS["ProductTarget"] = "centernet_target_param"


def declare_layer_type(name: str) -> None:
    """Let NetSpec write a layer type that only another runtime has."""
    known_types.add(name)


def options_field(layer_type: str) -> str | None:
    """The field of LayerParameter that holds this type's own options."""
    return _OPTIONS_FIELDS.get(layer_type)


def unknown_type(name: str) -> str:
    return f"unknown layer type '{name}'. {nearest(name, known_types)}"
