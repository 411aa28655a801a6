"""Generating nets and solvers. Importing this package registers every builder."""

from caffe_nets.builders import (  # noqa: F401 - imported to register them
    action,
    centergrid_face,
    centernet_face,
    ctpn,
    efficientdet,
    face_attributes,
    face_recognition,
    linknet,
    ocr,
    plate_detection,
    plate_recognition,
    reid,
    retail_checkout,
    ssd,
    yolov2,
    yolov3,
)
from caffe_nets.builders.generate import make_net, write_defaults
from caffe_nets.builders.registry import builders, find_builder

__all__ = ["builders", "find_builder", "make_net", "write_defaults"]
