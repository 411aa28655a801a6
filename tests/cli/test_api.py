import inspect
import re
from pathlib import Path

import pytest
from support.solvers import small_solver
from support.tools import REPOSITORY, write

from caffe_nets import api

PAGE = (REPOSITORY / "docs/python.md").read_text()


@pytest.mark.slow
def test_the_documented_program(capsys):
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], {})
    weights, score, *_, difference = capsys.readouterr().out.split()
    assert Path(weights).name == "tiny_iter_20.caffemodel" and 0 <= float(score) <= 1 and float(difference) < 1e-4
    assert Path("device/model.onnx").exists() and len(list(Path("drawn").rglob("*.jpg"))) >= 40


def test_the_page_has_every_function_with_its_real_arguments():
    listed = dict(re.findall(r"^\| `(\w+)\((.*?)\)` \|", PAGE, re.MULTILINE))
    assert set(listed) == {name for name in dir(api) if name.islower()}
    for name, arguments in listed.items():
        real = inspect.signature(getattr(api, name)).parameters
        assert set(re.findall(r"(?:^|, \**)(\w+)", arguments)) <= set(real)
        by_place = re.findall(r"(?:^|, )(\w+)", arguments.partition("*")[0])
        assert by_place == [key for key, x in real.items() if x.kind is x.POSITIONAL_OR_KEYWORD][: len(by_place)], name


def test_paths_serve_as_strings_do_and_the_best_weights_score_comes_with_a_warning(logged):
    api.make_data("reid", Path("people"), 24)
    options = {"size": "32x64", "batch": 4, "iters": 1, "pretrained": False}
    files = api.make_net("reid", Path("out"), data=Path("people"), **options).files
    last = api.train(files.folder)
    best = last.with_name("reid_best.caffemodel")
    assert api.evaluate(files.folder).result["map"] == api.evaluate(files.folder, weights=best, out="x").result["map"]
    assert sum("optimistic" in message for message in logged) == 1 and Path("x/result.json").exists()
    assert api.plot_log(files.folder)[str(files.folder)].series
    for mistake, message in (
        ({"split": "valid"}, "split is val or"),
        ({"threshold": 0.5}, "does not apply to reid"),
        ({"size": "original"}, "takes no --size"),
        ({"size": "64x32"}, "size is a long side"),
    ):
        with pytest.raises(api.UserError, match=message):
            api.evaluate(files.folder, **mistake)


def test_any_solver_file_trains_and_resumes():
    assert api.train(small_solver("max_iter: 3"), snapshot="latest") == Path("run_iter_3.caffemodel")
    assert api.train(small_solver("max_iter: 5"), snapshot=Path("run_iter_3.solverstate")).exists()
    with pytest.raises(api.UserError, match="not both"):
        api.train("solver.prototxt", snapshot="run_iter_3.solverstate", weights="run_iter_3.caffemodel")


def test_a_list_of_weights_may_name_the_hub(monkeypatch):
    def stop(param, *_):
        raise api.UserError(" ".join(param.weights))

    monkeypatch.setattr("caffe_nets.runs.training.train", stop)
    with pytest.raises(api.UserError, match=r"^hf://timm/net own\.caffemodel$"):
        api.train(small_solver("max_iter: 3"), weights=["hf://timm/net", Path("own.caffemodel")])


def test_options_from_a_file():
    config = write("options.yaml", "batch: 4\nsize: 64x32\n")
    options = api.make_net("ocr", config=config, batch=2).options
    assert (options.batch, options.size) == (2, (64, 32))
    with pytest.raises(api.UserError, match=r"options\.yaml is not empty"):
        api.make_data("ocr", config)
