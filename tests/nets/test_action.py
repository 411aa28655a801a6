import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit, softmax
from support import probes
from support.recipes import recipe, tiny_net
from support.tools import assert_close, command, net_of, write

import caffe
from caffe_nets.builders import make_net
from caffe_nets.data.images import write_image
from caffe_nets.data.videos import Video, VideoWriter
from caffe_nets.engine.solver import Solver
from caffe_nets.errors import UserError
from caffe_nets.evaluation.action import ActionPredictor, evaluate
from caffe_nets.evaluation.families import Request
from caffe_nets.evaluation.prediction import plan_outputs
from caffe_nets.evaluation.trained_net import newest_weights
from caffe_nets.readers.clips import read_videos


def trained(**options):
    files = tiny_net("action", **options).files
    solver = Solver.read(files.solver)
    solver.param.snapshot = 0
    solver.solve()
    return files, solver


def clip_layer(phase, options="", transform=""):
    options += (
        ' source: "data" split: "all" class_name: ["a", "b"] batch_size: 2 frames: 3 frame_step: 2 width: 8 height: 6'
    )
    layer = f'name: "clips" type: "ClipData" top: ["data", "label"] clip_data_param {{ {options} }} {transform}'
    return net_of(f"layer {{ {layer} }}", phase)


def test_a_batch_has_every_clips_first_frame_first():
    for label, name in enumerate("ab"):
        for frame in range(9):
            write_image(f"data/{name}/clip/{frame}.png", np.full((12, 16, 3), (label, frame, 7), np.uint8))
    batch = clip_layer(caffe.TEST).forward()
    assert batch["data"].shape == (6, 3, 6, 8) and batch["label"].tolist() == [0, 1]
    assert batch["data"].mean((2, 3)).tolist() == [[label, frame, 7] for frame in (2, 4, 6) for label in (0, 1)]
    net = clip_layer(caffe.TRAIN)
    assert {net.forward()["data"][0, 1, 0, 0] for _ in range(40)} == {0, 1, 2, 3, 4}


def test_all_frames_of_a_clip_are_changed_alike():
    still = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)
    for name in (f"data/{name}/clip/{frame}.png" for name in "ab" for frame in range(5)):
        write_image(name, still)
    colour = "transform_param { mirror: true distort_param { brightness_prob: 1 brightness_delta: 30 } }"
    clips = clip_layer(caffe.TRAIN, "jitter { rotation: 20 shift: 0.2 }", colour).forward()["data"].reshape(3, 2, -1)
    assert (clips == clips[0]).all() and (clips[0, 0] != clips[0, 1]).any()


def test_the_lstm_and_the_loss_agree_with_a_float64_loop():
    net = caffe.Net(str(tiny_net("action", dropout=0, batch=3).files.train), caffe.TRAIN)
    net.forward()  # whose state the next batch must not inherit
    loss = net.forward()["loss"]
    (wx, bias, wh), (out, shift) = ([b.data.astype(float) for b in net.params[n]] for n in ("lstm", "frame_scores"))
    terms = []
    for clip, label in enumerate(net.blobs["label"].data):
        hidden = cell = np.zeros(16)
        for features in net.blobs["frame"].data[clip::3]:
            admit, forget, emit, new = np.split(wx @ features + wh @ hidden + bias, 4)
            cell = expit(forget) * cell + expit(admit) * np.tanh(new)
            hidden = expit(emit) * np.tanh(cell)
            terms.append(-np.log(softmax(out @ hidden + shift)[int(label)]))
    assert len(terms) == 9 and loss == pytest.approx(np.mean(terms), rel=1e-5)


def test_the_deploy_file_takes_several_clips_at_once(bvlc):
    files, _ = trained()
    clips = np.random.default_rng(0).normal(size=(3, 2, 3, 32, 64))
    arguments = str(files.deploy), str(newest_weights(files)), "inputs.npz"
    np.savez("inputs.npz", data=clips.reshape(6, 3, 32, 64))
    both = bvlc.call(probes.infer, *arguments)["probabilities"]
    np.savez("inputs.npz", data=clips[:, 1])
    assert_close(probes.infer(*arguments)["probabilities"], both[1:])
    assert_close(both.sum(1), [1, 1])


def test_scoring_counts_each_video_once_and_names_what_it_cannot(logged):
    files, solver = trained(count=20, frame_step=16)  # so that each video is one clip
    result = evaluate(Request(files)).result
    assert result["count"] == 5 and result["accuracy"] == solver.test_all()[0].outputs["accuracy"][0]
    write("data/val/up/broken.mp4", "text")
    assert evaluate(Request(files)).result["confusion"] == result["confusion"]
    assert any("broken.mp4 does not decode" in message for message in logged)
    shutil.copytree("data/val/left", "other/lefts")
    shutil.copytree("data/val/up", "other/up")
    with pytest.raises(UserError, match=r"'lefts' .* Did you mean 'left'"):
        evaluate(Request(files, data=["other"]))


def test_a_video_and_its_frames_get_the_same_answer():
    files, _ = trained()
    video = next(Path("data/val/up").iterdir())
    for number, frame in enumerate(Video(video).frames()):
        write_image(f"frames/{number}.png", frame)
    predictor = ActionPredictor(Request(files))
    first, second = predictor.run(plan_outputs([video, Path("frames")], Path("out")))
    assert first["top"] == second["top"] and first["clips"] == second["clips"]
    assert (first["clips"][0]["first_frame"], first["clips"][-1]["last_frame"]) == (0, 31)
    assert len(list(Video(Path(first["picture"])).frames())) == len(list(Path("out").glob("*.jpg"))) == 32
    folders = [Path("frames"), Path(shutil.copytree("frames", "other/frames"))]
    assert [result["picture"] for result in predictor.run(plan_outputs(folders, Path("two")))] == [
        "two/frames",
        "two/frames_2",
    ]
    with pytest.raises(UserError, match="needs a video"):
        list(predictor.run(plan_outputs([Path("frames/0.png")], Path("out"))))
    with pytest.raises(UserError, match="--gallery does not apply"):
        ActionPredictor(Request(files, gallery=Path()))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"frames": 1}, "from 2"), ({"dropout": 1}, "below 1"), ({"classes": ["up"]}, "two classes or more")],
)
def test_bad_options(options, message):
    with pytest.raises(UserError, match=message):
        make_net("action", **options)


@pytest.mark.slow
def test_a_trained_net_gives_a_reversed_video_the_opposite_class():
    options = {key: value for key, value in recipe("action", "learn").items() if key != "scores"}
    files, _ = trained(pretrained=True, width=256, **options)
    opposite = {"left": "right", "right": "left", "up": "down", "down": "up"}
    for item in read_videos(Path("data/val"))[0]:
        with VideoWriter(Path("reversed", opposite[item.name], item.file.name)) as writer:
            for frame in reversed(list(item.video.frames())):
                writer.write(frame)
    result = json.loads(command("evaluate.py", "action", "--data", "reversed", "--json").stdout)
    print(result["accuracy"], evaluate(Request(files)).result["accuracy"])
    assert result["count"] == 75 and result["accuracy"] > 0.8
    assert "left" in command("predict.py", "action", next(Path("reversed/left").iterdir())).stdout.split(": ")[1]
