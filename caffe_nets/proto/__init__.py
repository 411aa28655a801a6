"""Caffe's file formats: the schema, and reading, writing and upgrading text and binary files."""

from caffe_nets.proto import caffe_pb2 as pb

__all__ = ["pb"]
