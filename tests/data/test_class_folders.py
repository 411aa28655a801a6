from pathlib import Path

import pytest

from caffe_nets.data.class_folders import by_class


@pytest.mark.parametrize(
    "expected",
    [
        {"a/1.jpg": ("a", None), "b/day 2/1.jpg": ("b", None), "cover.jpg": None},
        {"Val/1.jpg": ("Val", None), "Zoe\u0308/1.jpg": ("Zo\u00eb", None), "\udce9/1.jpg": ("\\xe9", None)},
        {"set/set/a/1.jpg": ("a", None), "set/set/b/1.jpg": ("b", None), "cover.jpg": None},
        {"set/Train/a/1": ("a", "train"), "set/valid/a/2": ("a", "val"), "set/valid/3": None, "set/other/a/1": None},
        {"train/a/1.jpg": ("a", "train")},
        {"weight_training/g/1": ("weight_training", None), "run/g/1": ("run", None), "swim/g/1": ("swim", None)},
        {},
    ],
)
def test_layouts(expected):
    members, warnings = by_class(Path("root"), [Path("root", name) for name in expected])
    found = {member.path.relative_to("root").as_posix(): (member.name, member.split) for member in members}
    assert found == {name: own for name, own in expected.items() if own}
    assert len(warnings.messages) == (None in expected.values())
