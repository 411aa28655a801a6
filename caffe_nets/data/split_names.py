"""Parsing the split that a file or directory name states."""

import functools
import re

from caffe_nets.errors import UserError, nearest

SPLITS = ("train", "val", "test")
LEGACY_SPLIT_VERSION = 1  # see legacy_splits.py
SPLIT_VERSION = 2

GENERIC_WORDS = frozenset(
    """anno annot annotation annotations annots coco data dataset db image images img imgs json label labels list
    lmdb photos set split txt voc xml xmls yolo""".split()  # noqa: SIM905
)
_LEGACY_SPLIT_WORDS = {
    **dict.fromkeys(("train", "training", "trainval"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "minival"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_SPLIT_WORDS = {
    **_LEGACY_SPLIT_WORDS,
    **dict.fromkeys(("trainset", "训练", "训练集", "訓練", "訓練集"), "train"),
    **dict.fromkeys(("valset", "eval", "evaluation", "holdout", "验证", "验证集", "驗證", "驗證集"), "val"),
    **dict.fromkeys(("testset", "测试", "测试集", "測試", "測試集"), "test"),
}
_ROLE_WORDS = GENERIC_WORDS | {"mask", "masks", "gt"}
_IGNORED_WORDS = _ROLE_WORDS | {"v", "ver", "version", "final", "instances"}
_ROLE_PATTERN = "|".join(sorted(_ROLE_WORDS))
_COMPOUND_WORD = re.compile(f"(?:{_ROLE_PATTERN})?({'|'.join(_SPLIT_WORDS)})(?:{_ROLE_PATTERN})?")  # ValImages


def check_splits(*names: str) -> None:
    if unknown := [name for name in names if name not in SPLITS]:
        raise UserError(f"There is no split '{unknown[0]}'. {nearest(unknown[0], SPLITS)}")


def parse_split(*names: str, version: int = SPLIT_VERSION) -> str | None:
    """Return the split of the last name that states one: `val2017` and `pets_train_v2` do, `test_tube` does not."""
    for name in reversed(names):
        if split := _parse_name(name, version):
            return split
    return None


@functools.lru_cache(maxsize=4096)
def _parse_name(name: str, version: int) -> str | None:
    if version == LEGACY_SPLIT_VERSION:
        words = [word for word in re.findall("[a-z]+", name.lower()) if word not in GENERIC_WORDS]
        return _LEGACY_SPLIT_WORDS.get(words[-1]) if words else None
    words = [word for word in re.findall("[a-z]+", name.lower()) if word not in _IGNORED_WORDS]
    words = words or re.findall("[\u4e00-\u9fff]+", name)
    if words == ["dev"]:  # only as the whole name: `kiosk_dev` is not a split
        return "val"
    match = _COMPOUND_WORD.fullmatch(words[-1]) if words else None
    return _SPLIT_WORDS[match[1]] if match else None
