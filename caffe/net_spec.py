"""NetSpec under pycaffe's module name."""

from caffe_nets.netspec import Function, Layers, NetSpec, Parameters, Top, assign_proto, to_proto
from caffe_nets.netspec import L as layers
from caffe_nets.netspec import P as params

__all__ = ["Function", "Layers", "NetSpec", "Parameters", "Top", "assign_proto", "layers", "params", "to_proto"]
