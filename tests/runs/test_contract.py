"""Weights are decoded, scored, exported and resumed by their record, whatever was regenerated or edited since."""

import re
import shutil
from pathlib import Path

import pytest
from support.recipes import tiny_net
from support.tools import write

import caffe
from caffe_nets import api
from caffe_nets.builders import builders
from caffe_nets.engine import weight_files
from caffe_nets.engine.contract import find_contract, read_current_contract
from caffe_nets.engine.contract_recorder import create_recorder
from caffe_nets.engine.weight_files import read_contract
from caffe_nets.errors import UserError
from caffe_nets.evaluation.trained_net import load_trained_net
from caffe_nets.proto import pb
from caffe_nets.proto.text import read_net, read_solver

OTHER_ANCHORS = [side for size in range(4, 40, 6) for side in (size, size + 1)]


def generate_net(**options):
    return tiny_net("yolov3", **{"backbone": "darknet_tiny", "size": 64, "force": True} | options).files


def regenerate_with_changes(**options):
    """Reverse the classes, and change the anchors and the size. The weights' shapes stay the same."""
    classes = read_net("prototxt/yolov3/test.prototxt").layer[0].detection_data_param.class_name
    return generate_net(classes=list(classes)[::-1], anchors=OTHER_ANCHORS, size=96, **options)


def predict_detections(weights=None):
    image = min(Path("data").rglob("*.jpg"))
    return api.predict("yolov3", image, weights=weights, threshold=0)["results"][0]["detections"]


def strip_contracts():
    """Rewrite every caffemodel as release 0.2 wrote it."""
    for path in Path("runs").rglob("*.caffemodel"):
        net = pb.NetParameter.FromString(path.read_bytes())
        net.DiscardUnknownFields()
        path.write_bytes(net.SerializeToString())


def replace_text(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text())
    assert count
    path.write_text(text)


@pytest.mark.parametrize("is_legacy", [False, True])
def test_regenerating_changes_no_result_of_existing_weights(is_legacy, logged):
    weights = api.train(generate_net().solver)
    if is_legacy:
        strip_contracts()

    def collect_results():
        description = api.export("yolov3", to="caffe", out="out").description
        return predict_detections(), api.evaluate("yolov3").result, description | {"source": None, "checksum": None}

    expected = collect_results()
    assert expected[0] and not any("Changed since" in message for message in logged)
    files = regenerate_with_changes()
    assert collect_results() == expected
    assert any("Changed since" in message and "anchor, class_name" in message for message in logged)

    api.train(files.solver)
    assert predict_detections() != expected[0]
    [archived] = files.runs.glob(f"earlier_*/{weights.name}")
    [archived_best] = files.runs.glob("earlier_*/*_best.caffemodel")
    for path in (archived, archived_best, shutil.copy(archived, "renamed.caffemodel")):
        assert predict_detections(path) == expected[0]


@pytest.mark.parametrize("settings", ["record_run: false", "snapshot_format: HDF5"])
def test_the_contract_is_in_the_weight_file(settings):
    files = generate_net()
    write(files.solver, f"{files.solver.read_text()}\n{settings}")
    weights = shutil.copy(api.train(files.solver), "copy.bin")
    expected = predict_detections()
    shutil.rmtree("runs")
    regenerate_with_changes()
    assert predict_detections(weights) == expected


def test_legacy_weights_without_a_record_are_refused_once_the_net_differs():
    files = generate_net()
    api.train(files.solver)
    strip_contracts()
    shutil.rmtree(f"{files.snapshot_prefix}_run")
    assert predict_detections()
    regenerate_with_changes()
    with pytest.raises(UserError, match="trained with other values of anchor, class_name"):
        predict_detections()


def test_an_edited_threshold_applies_and_edited_preprocessing_does_not():
    files = generate_net()
    api.train(files.solver)
    expected = predict_detections()
    original = files.test.read_text()
    replace_text(files.test, r"keep_top_k: \d+", "keep_top_k: 2")
    assert predict_detections() == expected[:2]
    files.test.write_text(original)
    replace_text(files.test, r"\bscale: [\d.e-]+", "scale: 0.5")
    assert predict_detections() == expected


def test_a_python_layer_that_only_the_weights_name_is_not_run():
    weights = api.train(generate_net().solver)
    write("recorded_module.py", "open('imported', 'w').close()")
    layer = 'layer { name: "x" type: "Python" bottom: "data" top: "x" python_param { module: "recorded_module" } }'
    append_to_contract(weights, "test", layer)
    with pytest.raises(UserError, match="Python layer recorded_module"):
        predict_detections()
    assert not Path("imported").exists()


def append_to_contract(weights, field, text):
    contract = pb.Contract(**{field: getattr(read_contract(weights), field) + text.encode()})
    weights.write_bytes(weights.read_bytes() + pb.StoredContract(contract=contract).SerializeToString())


HDF5_OUTPUT = (
    'layer { name: "x" type: "HDF5Output" bottom: "data" bottom: "data" hdf5_output_param { file_name: "own.h5" } }'
)


def test_recorded_layers_write_no_file_and_run_no_code_on_resume():
    weights = api.train(generate_net().solver)
    original = weights.read_bytes()
    files = regenerate_with_changes(iters=4)
    write("own.h5", "the user's file")
    cases = {
        HDF5_OUTPUT: "HDF5Output layer that writes own.h5",
        'layer { type: "DetectionOutput" detection_output_param { save_output_param { output_directory: "d" } } }': (
            'output_directory: "d"'
        ),
        '# a CR ends this line\rlayer { type: "Python" python_param { module: "absent" } }': "Python layer absent",
    }
    for text, message in cases.items():
        weights.write_bytes(original)
        append_to_contract(weights, "train", text)
        with pytest.raises(UserError, match=message):
            api.train(files.solver, snapshot="latest")
    assert Path("own.h5").read_text() == "the user's file"
    assert predict_detections()  # the training net is not run


def test_a_recorded_test_net_writes_no_file():
    append_to_contract(api.train(generate_net().solver), "test", HDF5_OUTPUT)
    with pytest.raises(UserError, match="HDF5Output layer that writes own"):
        predict_detections()
    assert not Path("own.h5").exists()


def test_weights_from_the_hub_keep_their_contract(monkeypatch):
    cached = shutil.copy(api.train(generate_net().solver), "cached.caffemodel")
    expected = predict_detections()
    monkeypatch.setattr(weight_files, "download_file", lambda url: cached)
    url = "hf://owner/model/yolov3.caffemodel"
    files = regenerate_with_changes()
    assert predict_detections(url) == expected
    assert "cached.caffemodel" in api.export("yolov3", weights=url, to="caffe", out="out").description["source"]
    recorder = create_recorder(read_solver(files.solver), [url])
    assert recorder.membership.training_keys == read_contract(cached).membership.training_keys


def test_an_export_has_no_training_record():
    builders["yolov3"].task.write_synthetic(Path("private_photos"), 8, 1)
    files = api.make_net(
        "yolov3", data="private_photos", backbone="darknet_tiny", size=64, batch=2, iters=1, pretrained=False
    ).files
    weights = api.train(files.solver)
    private_values = (b"private_photos", read_contract(weights).membership.training_keys[:8])
    assert all(value in weights.read_bytes() for value in private_values)
    for target in ("caffe", "onnx"):
        api.export("yolov3", to=target, out=f"out/{target}")
    paths = [path for path in Path("out").rglob("*") if path.is_file()]
    assert paths and not [path for path in paths if any(value in path.read_bytes() for value in private_values)]


def test_moving_a_face_detectors_data_is_no_change(logged):
    api.train(tiny_net("centernet_face", size=64, iters=1).files.solver)
    expected = api.eval_widerface().scores
    Path("data").rename("moved")
    api.make_net("centernet_face", data="moved", size=64, batch=2, iters=1, pretrained=False)
    assert api.eval_widerface().scores == expected
    assert not any("Changed since" in message for message in logged)


def test_another_nets_weights_are_scored_on_the_named_nets_data():
    options = {"backbone": "darknet_tiny", "size": 64, "batch": 2, "iters": 1, "pretrained": False}
    for seed, name in enumerate(("base", "own"), 1):
        builders["yolov3"].task.write_synthetic(Path(name), 8, seed)
        api.make_net("yolov3", data=name, name=name, **options)
    weights = api.train("solvers/base.prototxt")
    assert {entry.path for entry in api.evaluate("own", weights=weights).entries} == set(Path("own/val").glob("*.jpg"))


def test_moved_explicit_splits_are_read_from_the_regenerated_net():
    def generate_with_sources(root, size):
        sources = {"train_data": f"{root}/val", "val_data": f"{root}/train"}
        return api.make_net("yolov3", backbone="darknet_tiny", size=size, batch=2, iters=1, pretrained=False, **sources)

    builders["yolov3"].task.write_synthetic(Path("data"), 8, 1)
    api.train(generate_with_sources("data", 64).files.solver)
    Path("data").rename("moved")
    generate_with_sources("moved", 96)
    assert {entry.path for entry in api.evaluate("yolov3").entries} == set(Path("moved/train").glob("*.jpg"))


def test_moved_data_is_read_from_the_regenerated_net():
    api.train(generate_net().solver)
    expected = api.evaluate("yolov3").result["map50"]
    Path("data").rename("moved")
    api.make_net("yolov3", data="moved", backbone="darknet_tiny", size=96, pretrained=False)
    assert api.evaluate("yolov3").result["map50"] == expected


@pytest.mark.parametrize("is_legacy", [False, True])
def test_resuming_uses_the_recorded_nets(is_legacy):
    files = generate_net()
    expected = read_contract(api.train(files.solver))
    if is_legacy:
        strip_contracts()
    regenerate_with_changes(iters=4)
    with pytest.raises(UserError, match="Cannot resume: anchor, class_name"):
        caffe.get_solver(files.solver).restore(f"{files.snapshot_prefix}_iter_2.solverstate")
    weights = api.train(files.solver, snapshot="latest")
    assert weights.name == "yolov3_iter_4.caffemodel"
    assert read_contract(weights) == expected


def test_resuming_follows_a_changed_batch_size():
    api.train(generate_net().solver)
    files = generate_net(iters=3, batch=3)
    assert read_contract(api.train(files.solver, snapshot="latest")).train == files.train.read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("name", builders)
def test_every_net_finds_its_record(name):
    files = tiny_net(name, iters=1).files
    weights = api.train(files.solver)
    expected = read_current_contract(files)
    strip_contracts()
    found = find_contract(weights, pb.Contract())
    assert (found.train, found.test) == (expected.train, expected.test)
    write(files.test, "")
    assert read_net(load_trained_net(files).test).layer


@pytest.mark.parametrize("end", [None, "heads"])
def test_an_ssd_is_refused_at_another_size(end):
    files = tiny_net("ssd", backbone="mobilenet_v2", size=64, iters=1).files
    weights = api.train(files.solver)
    with pytest.raises(UserError, match="only at the size"):
        api.evaluate("ssd", size=128)
    with pytest.raises(UserError, match="only at the size"):
        api.export("ssd", to="caffe", out="out", size=128, end=end)
    net = read_net(files.test)
    deploy = read_net(files.deploy)
    deploy.layer.extend(layer for layer in net.layer if layer.type == "PriorBox")
    with pytest.raises(UserError, match="the priors of layer 'priors0' are for 64x64"):
        api.export(model=write("ssd.prototxt", deploy), weights=weights, to="caffe", out="out", size=128, end=end)
