"""No command replaces a file that it did not write, and every command can be rerun over its own output."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from support.recipes import tiny_net
from support.tools import command, write

from caffe_nets import api
from caffe_nets.data.videos import VideoWriter
from caffe_nets.errors import UserError
from caffe_nets.evaluation.families import save_mistakes
from caffe_nets.outputs import MANIFEST_NAME, remove_output, write_output

LOG_TEXT = "Iteration 0, loss = 2\nIteration 1, loss = 1\n"


@pytest.fixture(scope="module")
def trained_project(tmp_path_factory):
    directory = tmp_path_factory.mktemp("project")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory)
        api.train(tiny_net("centernet_face", size=64, test_size=64).files.solver)
        with VideoWriter(Path("clip.avi")) as writer:
            writer.write(np.zeros((32, 32, 3), np.uint8))
        shutil.copy(next(Path("data").rglob("*.jpg")), "photo.jpg")
    return directory


@pytest.fixture
def project(trained_project):
    shutil.copytree(trained_project, ".", dirs_exist_ok=True)


def read_tree(directory):
    return {path: path.read_bytes() for path in Path(directory).rglob("*") if path.is_file()}


def remove_manifests(directory):
    for path in Path(directory).rglob(MANIFEST_NAME):
        path.unlink()


WRITERS = {
    "evaluate": lambda: api.evaluate("centernet_face", out="out"),
    "eval_widerface": lambda: api.eval_widerface("centernet_face", out="out"),
    "predict": lambda: api.predict("centernet_face", ["photo.jpg", "clip.avi"], out="out"),
    "plot_log": lambda: api.plot_log(write("train.log", LOG_TEXT), "out/curves.svg"),
    "draw_net": lambda: api.draw_net(write("net.prototxt", 'input: "x" input_shape { dim: 1 }'), "out/net.png"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_output_is_replaced_only_while_it_is_unmodified(project, name):
    WRITERS[name]()
    WRITERS[name]()
    outputs = [path for path in read_tree("out") if path.name != MANIFEST_NAME]
    for path in {path.suffix: path for path in outputs}.values():
        original = path.read_bytes()
        path.write_text("user content")
        with pytest.raises(UserError, match=f"{path.name} exists and was modified"):
            WRITERS[name]()
        assert path.read_text() == "user content"
        path.write_bytes(original)


@pytest.mark.parametrize("name", ["evaluate", "eval_widerface", "predict"])
def test_output_without_a_manifest_is_recognized_by_its_json_file(project, name):
    WRITERS[name]()
    remove_manifests("out")
    WRITERS[name]()


@pytest.mark.parametrize(
    ("name", "file_name"),
    [("evaluate", "result.json"), ("eval_widerface", "result.json"), ("predict", "predictions.json")],
)
def test_a_label_file_with_an_output_name_stops_the_command_before_it_writes(project, name, file_name):
    write(f"out/{file_name}", json.dumps({"images": [], "annotations": []}, indent=2))
    expected = read_tree("out")
    with pytest.raises(UserError, match=f"{file_name} exists and is not a known output"):
        WRITERS[name]()
    assert read_tree("out") == expected


def test_eval_widerface_deletes_only_its_own_stale_predictions(project):
    WRITERS["eval_widerface"]()
    write_output("out/predictions/event/stale.txt", b"stale", root=Path("out"))
    write("out/predictions/event/notes.txt", "user content")
    WRITERS["eval_widerface"]()
    assert [path.name for path in Path("out/predictions/event").iterdir()] == ["notes.txt"]


def test_an_empty_mistake_sheet_deletes_no_user_file():
    save_mistakes(Path(write("worst_misses.png", "user content")), [], 4)
    assert Path("worst_misses.png").read_text() == "user content"


def test_a_symlink_is_neither_replaced_nor_removed():
    write_output("a.txt", b"output")
    Path("a.txt").rename("b.txt")
    Path("a.txt").symlink_to("b.txt")
    remove_output(Path("a.txt"))
    with pytest.raises(UserError):
        write_output("a.txt", b"new")
    assert Path("a.txt").is_symlink()


def test_outputs_stay_replaceable_after_a_move_and_a_truncated_manifest_line():
    write_output("out/a.txt", b"1")
    with Path("out", MANIFEST_NAME).open("a") as manifest:
        manifest.write("\n12ab")
    write_output("out/a.txt", b"2")
    Path("out").rename("moved")
    write_output("moved/a.txt", b"3")


def test_plot_log_replaces_only_its_own_csv():
    arguments = ("plot_log.py", write("train.log", LOG_TEXT), "--csv", "table.csv")
    command(*arguments)
    remove_manifests(".")
    command(*arguments)
    write("table.csv", "image,label\n")
    assert "table.csv exists" in command(*arguments, ok=False).stderr
    assert Path("table.csv").read_text() == "image,label\n"


def test_make_net_keeps_a_users_initial_weights():
    options = {"backbone": "darknet_tiny", "target": "bvlc", "pretrained": False}
    path = Path(write("prototxt/yolov3/initial.caffemodel", "user content"))
    with pytest.raises(UserError, match=r"initial\.caffemodel exists"):
        api.make_net("yolov3", **options)
    assert path.read_text() == "user content"
    api.make_net("yolov3", force=True, **options)
    remove_manifests(".")
    api.make_net("yolov3", **options)


def test_eval_widerface_reads_labels_in_the_given_encoding(project):
    expected = api.eval_widerface("centernet_face").scores
    for path in Path("data").rglob("*.txt"):
        path.write_bytes(path.read_text().encode("utf-16-le"))
    assert api.eval_widerface("centernet_face", encoding="utf-16-le").scores == expected
