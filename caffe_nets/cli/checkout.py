"""Build checkout scenes from photos of single products, light them, and run and score RPC's experiments.

examples:
  %(prog)s experiments products/ --checkout rpc/ --out runs/rpc
  %(prog)s scenes products/ --out data/checkout --count 5000
  %(prog)s score results.json instances_test2019.json --validation val_results.json instances_val2019.json
"""

import argparse
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from caffe_nets.cli.common import add_encoding_argument, positive

_PRODUCTS = "photos of single products: with COCO JSON, a folder for each, or a file for each"


def _given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def _scene_options(arguments: argparse.Namespace) -> Any:
    from caffe_nets.builders.options import parse_size
    from caffe_nets.synthetic.checkout_scenes import SceneOptions

    return SceneOptions(
        parse_size(arguments.size), **_given(arguments, "item_size", "max_hidden", "levels", "table", "views")
    )


def _cut(arguments: argparse.Namespace) -> None:
    """cut the products out of their photos, to check or retouch

    products/ --out cut_outs
    """
    from caffe_nets.readers.products import write_cut_outs

    classes = write_cut_outs(arguments.products, arguments.out, **_given(arguments, "views", "encoding"))
    print(f"Wrote cut-outs of {len(classes):,} products to {arguments.out}")


def _scenes(arguments: argparse.Namespace) -> None:
    """lay products on an empty table, and label them as COCO JSON

    products/ --out data/checkout --count 5000 --table empty_table.jpg
    """
    from caffe_nets.synthetic.checkout_scenes import SceneMaker

    maker = SceneMaker.read(arguments.products, _scene_options(arguments), **_given(arguments, "encoding"))
    maker.write(arguments.out, arguments.count, arguments.seed, arguments.lit)
    print(f"Wrote {arguments.count:,} synthetic scenes of {len(maker.classes):,} products to {arguments.out}")


def _train_renderer(arguments: argparse.Namespace) -> None:
    """train the CycleGAN that gives scenes the light of your checkout photos

    data/checkout photos/ --out renderer
    """
    from caffe_nets.checkout.renderer import images_in, train_renderer

    scenes, photos = images_in(arguments.scenes), images_in(arguments.photos)
    train_renderer(scenes, photos, arguments.out, **_given(arguments, "size", "iters", "seed"))
    print(f"Trained the renderer. See what it does in {arguments.out / 'rendered.png'}")


def _render(arguments: argparse.Namespace) -> None:
    """light scenes with a trained renderer

    renderer data/checkout --out data/rendered
    """
    from caffe_nets.checkout.renderer import Renderer

    count = Renderer(arguments.renderer).write(arguments.scenes, arguments.out, arguments.seed)
    print(f"Wrote {count:,} rendered scenes to {arguments.out}")


def _experiments(arguments: argparse.Namespace) -> None:
    """train and score Single, Syn, Render and Syn+Render; run it again to go on after a stop

    products/ --checkout rpc/ --out runs/rpc
    """
    from caffe_nets.checkout.experiments import EXPERIMENTS, Experiments, Settings, describe_experiments
    from caffe_nets.project import read_options

    detector = read_options(arguments.config) if arguments.config else {}
    settings = Settings(
        scene=_scene_options(arguments),
        detector=detector | _given(arguments, "iters", "batch", "backbone"),
        **_given(arguments, "products", "checkout", "photos", "scenes", "test_scenes"),
        **_given(arguments, "renderer_size", "renderer_iters", "seed"),
    )
    experiments = Experiments(settings, arguments.out, **_given(arguments, "encoding"))
    results = experiments.run(arguments.only or tuple(EXPERIMENTS))
    print(json.dumps(results) if arguments.json else describe_experiments(results))
    print(f"Wrote results.json, the nets and their pictures to {arguments.out}", file=sys.stderr)


def _score(arguments: argparse.Namespace) -> None:
    """score any detector's COCO result file by cAcc, ACD, mCCD, mCIoU and mAP

    results.json instances_test2019.json --validation val_results.json instances_val2019.json
    """
    from caffe_nets.evaluation.checkout_scores import describe_scores, score_results

    result = score_results(
        arguments.results, arguments.labels, arguments.threshold, **_given(arguments, "validation", "encoding")
    )
    print(json.dumps(result) if arguments.json else describe_scores(result))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    steps = parser.add_subparsers(required=True, metavar="STEP")

    def step(action: Callable[[argparse.Namespace], None], **positionals: str) -> argparse.ArgumentParser:
        summary, example = map(str.strip, (action.__doc__ or "\n\n").split("\n\n"))
        name, epilog = action.__name__[1:].replace("_", "-"), f"example: %(prog)s {example}"
        own = steps.add_parser(name, help=summary, description=summary, epilog=epilog, allow_abbrev=False)
        own.set_defaults(action=action)
        for positional, meaning in positionals.items():
            own.add_argument(positional, type=Path, metavar=positional.upper(), help=meaning)
        return own

    def number(own: argparse.ArgumentParser, flag: str, meaning: str, default: int | None = None) -> None:
        own.add_argument(flag, type=positive, default=default, metavar="N", help=meaning)

    cut, scenes = step(_cut, products=_PRODUCTS), step(_scenes, products=_PRODUCTS)
    train = step(_train_renderer, scenes="a folder of pasted scenes", photos="a folder of unlabelled checkout photos")
    render = step(_render, renderer="the folder that train-renderer wrote", scenes="a folder of pasted scenes")
    trials = step(_experiments, products=_PRODUCTS)
    score = step(_score, results="a list of image_id, category_id, bbox and score", labels="COCO JSON; needs no images")

    for own in (cut, scenes, train, render, trials):
        own.add_argument("--out", required=True, type=Path, metavar="DIR", help="a new folder")
    for own in (scenes, train, render, trials):
        number(own, "--seed", "default: 1", 1)
    for own in (cut, scenes, trials):
        number(own, "--views", "the most photos to use of one product (default: 32)")
        add_encoding_argument(own)
    for own in (scenes, trials):
        add = own.add_argument
        add("--size", default="512", metavar="N|WxH", help="of a scene (default: 512)")
        add("--item-size", type=float, metavar="F", help="the median product's share of a side (default: 0.24)")
        add("--max-hidden", type=float, metavar="F", help="less than this of any item is covered (default: 0.5)")
        add("--level", dest="levels", action="append", choices=("easy", "medium", "hard"), help="default: all in turn")
        add("--table", type=Path, metavar="F|DIR", help="photos of the empty table (default: plain grey)")
    add_encoding_argument(score)
    for own in (trials, score):
        own.add_argument("--json", action="store_true", help="print one JSON object")

    number(scenes, "--count", "default: 10000", 10_000)
    scenes.add_argument("--lit", action="store_true", help="in simulated light, with shadows")
    number(train, "--size", "at which the light is worked out (default: 128)")
    number(train, "--iters", "default: 1500")

    add = trials.add_argument
    add(
        "--checkout", type=Path, metavar="DIR", help="labelled val and test photos (default: scenes in simulated light)"
    )
    add("--photos", type=Path, metavar="DIR", help="unlabelled photos for the renderer (default: the val photos)")
    add("--only", action="append", choices=("single", "syn", "render", "syn_render"), help="may be repeated")
    number(trials, "--scenes", "to train on (default: 10000)")
    number(trials, "--test-scenes", "without --checkout (default: 600)")
    number(trials, "--iters", "of each detector (default: 20 epochs of the scenes)")
    number(trials, "--batch", "default: 16")
    add("--backbone", metavar="B", help="default: mobilenet_v2")
    add("--config", metavar="FILE.yaml", help="other options of retail_checkout")
    number(trials, "--renderer-size", "default: 128")
    number(trials, "--renderer-iters", "default: 1500")

    choice = score.add_mutually_exclusive_group()
    choice.add_argument("--threshold", type=float, metavar="S", help="count the detections from this score")
    choice.add_argument(
        "--validation",
        nargs=2,
        metavar=("RESULTS", "LABELS"),
        help="choose the threshold on these (default: each half of the images takes the best for the other half)",
    )


def run(arguments: argparse.Namespace) -> None:
    arguments.action(arguments)
