"""The layer types, by family. Importing this package registers all of them."""

import importlib
import pkgutil

from caffe_nets.layers.base import Layer, Precision, Shape, register, registry

__all__ = ["Layer", "Precision", "Shape", "register", "registry"]

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
