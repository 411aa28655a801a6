"""No file name or label text crashes the drawing code."""

import json
import os
from xml.etree import ElementTree

import numpy as np
import pytest

from caffe_nets.data.lmdb_records import Records, write_lmdb
from caffe_nets.data.sample import Objects
from caffe_nets.export.folder import _text
from caffe_nets.metrics.precision_recall import Curve
from caffe_nets.pictures.curves import plot_curves
from caffe_nets.pictures.objects import draw_objects
from caffe_nets.pictures.text import captioned, draw_texts

GBK_NAME = os.fsdecode("数据".encode("gbk"))


@pytest.mark.parametrize(
    "text", [GBK_NAME, "\ud800", "a\0b\x1b", "a\nb", "", "$\\x$", "数据😀", "w" * 3000], ids=range(8)
)
def test_any_text_is_drawn(text):
    image = np.zeros((40, 40, 3), np.uint8)
    draw_objects(image, Objects.of([1, 1, 30, 30]), [text])
    draw_texts(image, [np.array([[1, 1], [30, 1], [30, 30], [1, 30]])], [text])
    captioned(image, text)
    plot_curves("curves.svg", {text[:40]: Curve.from_ranked(np.ones(2), 2)}, text[:40])
    ElementTree.parse("curves.svg")
    assert json.loads(_text({text: text}).encode()) == {text: text}


def test_a_non_utf8_name_is_an_lmdb_key():
    write_lmdb("db", [(GBK_NAME, b"")])
    assert len(Records.open("db")) == 1
