"""caffe.proto.caffe_pb2 is the schema of caffe_nets."""

import sys

from caffe_nets.proto import caffe_pb2

__all__ = ["caffe_pb2"]

sys.modules[f"{__name__}.caffe_pb2"] = caffe_pb2
