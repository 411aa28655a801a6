"""retail_checkout's layers and commands, the CycleGAN, and the four experiments."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import probes
from support.recipes import tiny_net
from support.tools import assert_close, command, run_layer, write

import caffe
from caffe_nets.builders import cyclegan
from caffe_nets.checkout.experiments import Experiments, Settings, describe_experiments
from caffe_nets.checkout.renderer import Renderer, images_in, train_renderer, write_renderer
from caffe_nets.data.images import read_image, write_image
from caffe_nets.engine.solver import Request as SolverRequest
from caffe_nets.engine.solver import Solver
from caffe_nets.errors import UserError
from caffe_nets.evaluation import checkout
from caffe_nets.evaluation.families import Request, family_of
from caffe_nets.proto import catalog
from caffe_nets.proto.text import read_net
from caffe_nets.synthetic.checkout_scenes import SceneMaker, SceneOptions
from caffe_nets.synthetic.products import PRODUCTS, drawn_products

SMALL = SceneOptions((64, 64))


def scenes(out, count, lit=False, options=SMALL):
    SceneMaker(enumerate(drawn_products()), PRODUCTS, options).write(out, count, lit=lit)
    return images_in(out)


def test_all_classes_share_the_heat_map_and_each_cell_learns_its_own_class():
    labels = np.array([[[150, 0, 8, 8, 48, 48, 0], [7, 0, 64, 8, 104, 48, 0], [3, 1, 8, 64, 48, 104, 0], [-1] * 7]])
    layer = 'type: "ProductTarget" top: "box" top: "class" top: "weight" centernet_target_param { stride: 8 }'
    blobs = run_layer(layer, labels=labels, heatmap=np.zeros((1, 1, 14, 14))).blobs
    heat, classes, weights = (blobs[name].data[0, 0] for name in ("top", "class", "weight"))
    assert (heat[3, 3], heat[3, 10], heat[10, 3]) == (1, 1, -1)
    assert set(classes[weights > 0]) == {150, 7} and (classes[3, 3], classes[3, 10]) == (150, 7)
    assert [weights[classes == label].sum() for label in (150, 7, 3)] == pytest.approx([1, 1, 0])


def test_an_item_is_counted_once_however_unsure_its_class():
    heat, classes = np.full((1, 1, 8, 8), -20.0), np.zeros((1, 3, 8, 8))
    heat[0, 0, 2, 2:4], heat[0, 0, 6, 6] = (20, 0), 20
    classes[0, :, :4] = np.log([0.1, 0.5, 0.4])[:, None, None]
    classes[0, 2, 4:] = 20
    layer = 'type: "ProductOutput" decode_param { stride: 8 }'
    [rows] = run_layer(layer, heat=heat, box=np.zeros((1, 4, 8, 8)), classes=classes).blobs["top"].data
    assert_close(rows[rows[:, 0] >= 0], [[2, 1, 48, 48, 56, 56], [1, 0.25, 16, 16, 24, 24]])


def test_evaluation_takes_its_threshold_from_other_images_and_predict_lists_the_basket():
    files = tiny_net("retail_checkout").files
    Solver.read(files.solver).solve()
    assert family_of(files) is checkout

    def origin(**choices):
        return checkout.evaluate(Request(files, **choices)).result["protocol"]["threshold"]

    scenes("other", 2, lit=True)
    shutil.copytree("data/val", "copy")
    assert "the best on 2 validation images" in origin(data=["other"])
    assert "each half" in origin() and "each half" in origin(data=["copy"])
    assert origin(threshold=0.25) == "0.25, as given"

    predictor = checkout.predictor(Request(files, threshold=0))
    result, _ = predictor.look(read_image("other/images/000000.jpg"))
    assert sum(result["shopping_list"].values()) == len(result["detections"])
    listed = {"shopping_list": {"jam": 2, "tea": 1}, "detections": [{}] * 3}
    assert predictor.describe(listed) == "3 items\n   2 x jam\n   1 x tea"


def gradients(net, kept):
    """Of the training net's shared weights, with only these losses."""
    net = type(net).FromString(net.SerializeToString())
    for layer in net.layer:
        if layer.loss_weight and not kept(layer.name):
            layer.loss_weight[0] = 0
    solver = caffe.get_solver(write("solver", f'net: "{write("net", net)}" lr_policy: "fixed" random_seed: 1'))
    solver.net.forward(), solver.net.backward()
    return {x.param[0].name: solver.net.params[x.name][0].diff.copy() for x in net.layer if x.param and x.param[0].name}


def test_each_player_is_moved_only_by_its_own_loss():
    net = read_net(write_renderer(scenes("plain", 4), scenes("lit", 4, True), "renderer", 64, 1, 1).train)
    assert {layer.type for layer in net.layer} <= catalog.CAFFE_1_0
    together = gradients(net, lambda name: True)
    judges = gradients(net, lambda name: name.endswith("_loss") and ("_real_" in name or "_fake_" in name))
    generators = gradients(net, lambda name: "_fooled_" in name or "_cycle_" in name)
    for name, gradient in together.items():
        assert np.abs(gradient).max() > 0, name
        assert_close(gradient, (judges if "_judge_" in name else generators)[name], 1e-3, name)


def test_whatever_its_weights_the_renderer_keeps_colours_and_labels():
    plain = scenes("plain", 2, options=SceneOptions((160, 96)))
    renderer, rng = train_renderer(plain, scenes("lit", 2, True), "renderer", 64, 1), np.random.default_rng(0)
    assert renderer.write("plain", "out") == 2
    assert Path("out/instances.json").read_bytes() == Path("plain/instances.json").read_bytes()
    for name, blobs in renderer.net.params.items():
        if name.endswith(("shadows", "falloff", "tint")):
            blobs[0].data[...] = rng.normal(0, 0.2, blobs[0].shape)
    lit = renderer(image := read_image(plain[0]), rng)
    clear = (np.minimum(image, lit) > 50).all(2)
    gains = np.log(lit[clear] / image[clear])
    casts = gains - gains.mean(1, keepdims=True)
    assert clear.mean() > 0.1 and gains.std() > 0.1
    assert np.ptp(casts, axis=0).max() < 0.03 and np.abs(casts).max() < 2 * cyclegan.MAX_LOG_TINT


@pytest.mark.slow
def test_the_renderer_learns_the_light_and_gives_the_same_in_bvlc_caffe(bvlc):
    plain, lit = scenes("plain", 60), scenes("lit", 60, True)
    train_renderer(plain, lit, "renderer", 64, 300).write("plain", "out")
    before, after, goal = (np.mean(list(map(read_image, x)), 0) for x in (plain, images_in("out"), lit))
    assert np.abs(after - goal).mean() < 0.2 * np.abs(before - goal).mean()
    rng = np.random.default_rng(0)
    np.savez("inputs.npz", data=rng.random((1, 3, 64, 64)), code=rng.normal(size=(1, cyclegan.CODE, 1, 1)))
    weights = "renderer/runs/renderer/renderer_iter_300.caffemodel"
    bvlc.compare(probes.infer, "renderer/prototxt/renderer/deploy.prototxt", weights, "inputs.npz")


@pytest.fixture
def settings():
    for name, picture in list(zip(PRODUCTS, drawn_products()))[:4]:
        write_image(f"products/{name}.png", picture)
    detector = {"iters": 2, "batch": 2, "pretrained": False, "backbone": "darknet_tiny"}
    small = {"scenes": 4, "test_scenes": 6, "renderer_size": 64, "renderer_iters": 2}
    return Settings(Path("products"), scene=SMALL, detector=detector, **small)


def test_the_experiments_refuse_before_they_write(settings):
    SceneMaker.read("products", SMALL).write("rpc/test", 2)
    with pytest.raises(UserError, match="for validation and for testing"):
        Experiments(replace(settings, checkout=Path("rpc")), Path("out"))
    SceneMaker.read("products", SMALL).write("rpc/val", 2)
    with pytest.raises(UserError, match="the renderer may not see them"):
        Experiments(replace(settings, checkout=Path("rpc"), photos=Path("rpc/test")), Path("out"))
    scenes("rpc/more_val", 2)
    with pytest.raises(UserError, match="classes that the net does not"):
        Experiments(replace(settings, checkout=Path("rpc")), Path("out"))
    with pytest.raises(UserError, match="rpc is not empty"):
        Experiments(settings, Path("rpc"))
    with pytest.raises(UserError, match="no renderer in rpc"):
        Renderer("rpc")
    assert not Path("out").exists()
    Experiments(settings, Path("out"))
    with pytest.raises(UserError, match="started with scenes 4, not 5"):
        Experiments(replace(settings, scenes=5), Path("out"))


@pytest.mark.slow
def test_the_four_experiments_go_on_after_a_stop(settings, monkeypatch):
    started, real = [], Solver.solve

    def solve(solver, state):
        started.append((Path(solver.origin).stem, state and Path(state).stem))
        if len(started) == 2:
            solver.on_iteration_end.append(lambda: solver.requests.add(SolverRequest.STOP))
        real(solver, state)

    monkeypatch.setattr(Solver, "solve", solve)
    with pytest.raises(UserError, match="syn was stopped at iteration 1"):
        Experiments(settings, Path("out")).run()
    results = Experiments(settings, Path("out")).run()
    assert [name for name, _ in started] == ["single", "syn", "syn", "renderer", "render", "syn_render"]
    assert started[2][1] == "syn_iter_1" and "synthetic scenes" in describe_experiments(results)
    for name, result in results["experiments"].items():
        sources = read_net(f"out/prototxt/{name}/train.prototxt").layer[0].detection_data_param.source
        assert [Path(source).name for source in sources] == [*name.split("_"), "val", "test"]
        assert result["images"] == 6 and "on 3 validation images" in result["protocol"]["threshold"]
    assert len({path.read_bytes() for path in Path("out/data").rglob("*.jpg")}) == 4 + 4 + 3 + 6 + 6


@pytest.mark.slow
def test_the_commands_on_labelled_checkout_photos(settings):
    def step(*words):
        return command("checkout.py", *words).stdout

    step("cut", "products", "--out", "cut")
    for split in ("val", "test"):
        step("scenes", "cut", "--out", f"rpc/{split}", "--size", "96x64", "--count", 3, "--lit", "--level", "hard")
    sizes = [
        "--size",
        "64",
        "--scenes",
        "4",
        "--iters",
        "2",
        "--renderer-size",
        "64",
        "--renderer-iters",
        "2",
        "--only",
        "render",
    ]
    config = write("net.yaml", json.dumps(settings.detector))
    results = json.loads(
        step("experiments", "cut", "--checkout", "rpc", "--out", "out", "--config", config, *sizes, "--json")
    )
    assert not results["synthetic"] and list(results["experiments"]["render"]["levels"]) == ["hard"]
    assert "rpc/val" in Path("out/renderer/settings.yaml").read_text()
    assert "Wrote 3 rendered" in step("render", "out/renderer", "rpc/test", "--out", "again")
    assert " item" in command("predict.py", "out/prototxt/render", "again").stdout
