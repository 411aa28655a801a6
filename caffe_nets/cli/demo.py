"""Draw a synthetic face set, train centernet_face on it from scratch, score it and picture its detections.

example:
  %(prog)s --out runs/demo
"""

import argparse
from pathlib import Path

from caffe_nets.cli.common import positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path("runs/demo"), metavar="DIR", help="default: runs/demo")
    parser.add_argument("--iters", type=positive, default=500, metavar="N", help="default: 500")


def run(arguments: argparse.Namespace) -> None:
    from caffe_nets import api
    from caffe_nets.builders import find_builder
    from caffe_nets.data.images import read_image
    from caffe_nets.evaluation.detector import Detector
    from caffe_nets.evaluation.output_files import write_output_image
    from caffe_nets.evaluation.widerface import score_detector
    from caffe_nets.files import atomic_folder
    from caffe_nets.outputs import register_legacy_outputs, require_replaceable
    from caffe_nets.pictures.objects import USUAL_THRESHOLD, draw_detections
    from caffe_nets.pictures.sheets import contact_sheet
    from caffe_nets.readers.detection.widerface import read_widerface

    data, picture = arguments.out / "synthetic_faces", arguments.out / "detections.png"
    if (arguments.out / "runs/demo/demo_widerface/result.json").exists():
        register_legacy_outputs([picture])
    require_replaceable(picture)
    if not data.exists():
        with atomic_folder(data) as temporary_directory:
            find_builder("centernet_face").task.write_synthetic(temporary_directory, 600, 1)
    options = {"data": str(data), "size": 160, "iters": arguments.iters, "pretrained": False}
    files = api.make_net("centernet_face", arguments.out, "demo", **options).files
    api.train(files.solver)

    detector = Detector(files)
    report = score_detector(detector)
    report.save(files.results("widerface"))
    drawn = []
    for entry in read_widerface(data, "val").entries[:12]:
        found = detector.detect(image := read_image(entry.path))
        drawn.append(draw_detections(image, found[found.scores >= USUAL_THRESHOLD]))
    write_output_image(picture, contact_sheet(drawn, columns=4))
    print(f"On held-out synthetic faces:\n{report.describe()}\nDetections are drawn in {picture}")
