"""Trained nets as files for a device, in Caffe's format or ONNX, checked against their source."""

from caffe_nets.export.exporting import Exported, export

__all__ = ["Exported", "export"]
