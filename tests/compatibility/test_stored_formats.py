"""The working tree uses the files that commit 4b7726f (release 0.2.0) wrote, and runs its documented examples."""

import json
import pkgutil
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from support import release_probes as probes
from support.exports import assert_same_detections
from support.releases import Release, run_program
from support.tools import assert_close

from caffe_nets import api

pytestmark = pytest.mark.slow
each_net = pytest.mark.parametrize("name", probes.NET_OPTIONS)

# Text for people, and values that depend on the exporting release.
IGNORED_KEYS = {"summary", "formulas", "check", "checksum", "files", "written_by"}
FOLDED_TOLERANCE = 1e-3  # folding BatchNorm changes the rounding, which a barely trained net amplifies


@pytest.fixture(scope="session")
def release():
    release = Release("4b7726f")
    if not release.is_in_history():
        pytest.skip(f"commit {release.commit} is not in the git history")
    release.write_projects()
    return release


def copy_project(release, name):
    """Copy the release's project `name` into the working directory, and return the results that it computed."""
    shutil.copytree(release.output_directory / name, ".", dirs_exist_ok=True)
    return json.loads(Path("expected.json").read_text())


def assert_contains(actual, expected, path="result"):
    """Assert that `actual` has every value of the JSON document `expected`. It may have further keys."""
    if isinstance(expected, dict):
        for key in expected.keys() - IGNORED_KEYS:
            assert key in actual, f"{path}.{key} is missing"
            assert_contains(actual[key], expected[key], f"{path}.{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), path
        for index, (actual_item, expected_item) in enumerate(zip(actual, expected)):
            assert_contains(actual_item, expected_item, f"{path}[{index}]")
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, rel=1e-3, abs=1e-4, nan_ok=True), path
    else:
        assert actual == expected, path


def assert_same_outputs(actual, expected, tolerance=1e-4):
    assert actual.keys() == expected.keys()
    for name, values in expected.items():
        assert_close(actual[name], values, tolerance, name)


def convert_to_rows(predictions):
    return np.array([[detection["score"], *detection["box"]] for detection in predictions["detections"]])


def convert_to_json(value):
    return json.loads(json.dumps(value))


@each_net
def test_validation_splits_have_the_same_samples(release, name):
    for net, expected_means in copy_project(release, name)["sample_means"].items():
        assert_contains(probes.compute_sample_means(net), expected_means, net)


@each_net
def test_weights_give_the_same_outputs_scores_and_predictions(release, name):
    expected = copy_project(release, name)
    weights = probes.get_snapshot_path(name, 2, "caffemodel")
    assert_same_outputs(probes.compute_outputs(f"prototxt/{name}/deploy.prototxt", weights), expected["outputs"])
    assert_contains(convert_to_json(api.evaluate(name).result), expected["scores"], "scores")
    predictions = convert_to_json(probes.predict_sample(name))
    if name in probes.DETECTORS:
        assert_same_detections(convert_to_rows(predictions), convert_to_rows(expected["predictions"]), least=0.9)
        del expected["predictions"]["detections"]  # near ties may be ordered differently
    assert_contains(predictions, expected["predictions"], "predictions")


@each_net
def test_exports_load_and_are_replaced_by_equivalent_ones(release, name):
    expected = copy_project(release, name)
    caffe_files = ("caffe_export/deploy.prototxt", "caffe_export/deploy.caffemodel")
    assert_same_outputs(probes.compute_outputs(*caffe_files), expected["outputs"], FOLDED_TOLERANCE)
    for to, expected_description in expected["exports"].items():
        description = api.export(name, to=to, out=f"{to}_export").description
        assert_contains(convert_to_json(description), expected_description, to)
    assert_same_outputs(probes.compute_outputs(*caffe_files), expected["outputs"], FOLDED_TOLERANCE)


@each_net
def test_training_resumes(release, name):
    expected = copy_project(release, name)
    for suffix in ("caffemodel", "solverstate"):
        probes.get_snapshot_path(name, 2, suffix).unlink()
    state_file = probes.get_snapshot_path(name, 1, "solverstate")
    first_state = state_file.read_bytes()
    assert api.train(name, snapshot="latest").samefile(probes.get_snapshot_path(name, 2, "caffemodel"))
    assert state_file.read_bytes() == first_state
    last_state = probes.summarize_solver_state(probes.get_snapshot_path(name, 2, "solverstate"))
    assert last_state["iter"] == 2 and np.isfinite(last_state["history"]).all()

    restored_state = probes.restore_solver_state(f"solvers/{name}.prototxt", state_file)
    assert any(restored_state["history"])
    assert restored_state["iter"] == 1
    assert restored_state["history"] == pytest.approx(expected["solver_state"]["history"], rel=1e-6, abs=0)


@each_net
def test_net_yaml_regenerates_a_net_that_takes_the_weights(release, name):
    expected = copy_project(release, name)
    files = api.make_net(name, name="regenerated", config=f"prototxt/{name}/net.yaml").files
    weights = probes.get_snapshot_path(name, 2, "caffemodel")
    assert_same_outputs(probes.compute_outputs(files.deploy, weights), expected["outputs"])


def test_lmdb_of_annotated_images_gives_the_same_batch(release):
    expected = copy_project(release, "lmdb")
    assert_contains(probes.read_detection_lmdb(), expected["annotated"])
    assert not api.check_data("annotated").errors


@pytest.mark.parametrize(("snapshot_format", "suffix"), [("BINARYPROTO", "solverstate"), ("HDF5", "solverstate.h5")])
def test_training_on_an_lmdb_resumes_to_the_same_weights(release, snapshot_format, suffix):
    expected = copy_project(release, "lmdb")
    for path in Path().glob("*_iter_4.*"):
        path.unlink()
    weights = api.train(f"{snapshot_format}.prototxt", snapshot=f"{snapshot_format}_iter_2.{suffix}")
    assert_close(probes.read_classifier_weights(weights), expected[snapshot_format])


def run_example(release, page, before="", after=""):
    """Run the Python example of the release's docs/`page` in a new process, and return its standard output."""
    [example] = re.findall(r"```python\n(.*?)```", release.read_file(f"docs/{page}"), re.DOTALL)
    return run_program(sys.executable, "-c", "\n".join([before, example, after])).decode()


def test_api_example(release):
    weights, score, *_, difference = run_example(release, "python.md").split()
    assert Path(weights).name == "tiny_iter_20.caffemodel"
    assert 0 <= float(score) <= 1
    assert float(difference) < 1e-4


def test_text_reader_example(release):
    copy_project(release, "ocr")
    inputs = """
import numpy as np
bgr_image = np.full((40, 200, 3), 200, np.uint8)
quads = np.array([[[0, 0], [200, 0], [200, 40], [0, 40]]] * 2, float)
"""
    lines = run_example(release, "text.md", before=inputs).splitlines()
    assert len(lines) == 2 and all(0 <= float(line.split()[-1]) <= 1 for line in lines)


def test_custom_layer_example(release):
    Path("net.prototxt").write_text(
        'layer { name: "x" type: "Input" top: "x" input_param { shape { dim: [1, 2] } } }'
        'layer { name: "y" type: "Offset" bottom: "x" top: "y" python_param { param_str: "1.5" } }'
    )
    usage = "import caffe; print(caffe.Net('net.prototxt', caffe.TEST).forward()['y'].tolist())"
    assert json.loads(run_example(release, "extensions.md", after=usage)) == [[1.5, 1.5]]


@pytest.mark.parametrize(
    "import_path",
    [
        "caffe_nets.errors:UserError",
        "caffe_nets.layers.transfer:upload",
        "caffe_nets.netspec:declare_layer_type",
        "caffe_nets.project:NetFiles",
    ],
)
def test_documented_import_paths_resolve(import_path):
    assert callable(pkgutil.resolve_name(import_path))


@pytest.mark.parametrize("name", ["centernet_face", "linknet", "reid"])
def test_commands_replace_the_releases_output_after_the_net_is_regenerated(release, name):
    expected = copy_project(release, name)
    image = str(min(Path("data").rglob("*.jpg")))
    calls = [f"api.evaluate({name!r}, out='scores')", f"api.predict({name!r}, {image!r})"]
    if name in probes.WIDER_FACE_NETS:
        calls.append(f"api.eval_widerface({name!r}, out='benchmark')")
    script = "\n".join(["from caffe_nets import api", *calls])
    run_program(release.environment_directory / "bin/python", "-I", "-c", script)
    api.make_net(name, force=True, data="data", size=160, pretrained=False)
    run_program(sys.executable, "-c", script)
    assert_contains(json.loads(Path("scores/result.json").read_text()), expected["scores"], "scores")
