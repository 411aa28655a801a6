import numpy as np
from support.tools import assert_close, input_layer, net_of

LAYERS = """
layer { type: "CenterGridTarget" bottom: "label" bottom: "scores" top: "classes" top: "box_target" top: "box_weight" top: "point_target" top: "point_weight"
        centergrid_param { level { stride: 8 anchor: 30 min_size: 16 max_size: 40 } } }
layer { type: "CenterGridOutput" bottom: "scores" bottom: "box" bottom: "points" top: "found"
        centergrid_param { level { stride: 8 anchor: 30 } } decode_param { confidence_threshold: 0.6 } }
"""


def test_assignment_and_decoding():
    small, large, too_large = [9, 9, 26, 26], [1, 1, 35, 25], [17, 17, 62, 41]
    net = net_of(input_layer(label=[1, 5, 17], scores=[1, 3, 6, 8], box=[1, 4, 6, 8], points=[1, 10, 6, 8]) + LAYERS)
    net.blobs["label"].data[...] = -1
    for row, (label, box, marked) in zip(net.blobs["label"].data[0], [(0, large, 1), (1, small, 0), (0, too_large, 1)]):
        row[:] = [label, 0, *box, marked, *np.linspace(box[:2], box[2:], 5).ravel()]
    classes = net.forward()["classes"][0, 0].copy()
    assert classes.tolist() == [
        [1, 1, 1, 1, 0, 0, 0, 0],
        [1, 2, 2, 1, 0, 0, 0, 0],
        [1, 2, 2, 1, -1, -1, -1, 0],
        [0, 0, -1, -1, -1, -1, -1, 0],
        [0, 0, -1, -1, -1, -1, -1, 0],
        [0, 0, 0, 0, 0, 0, 0, 0],
    ]
    assert (net.blobs["box_weight"].data[0] == (classes > 0)).all()
    assert (net.blobs["point_weight"].data[0] == (classes == 1)).all()
    assert_close(net.blobs["box_target"].data[0, :, 0, 0] * 30, 4 - np.array(large))

    net.blobs["scores"].data[0] = 9 * (np.arange(3)[:, None, None] == classes.clip(0))
    found = net.forward(
        ["found"],
        **{name: net.blobs[name].data for name in ("label", "scores")},
        box=net.blobs["box_target"].data,
        points=net.blobs["point_target"].data,
    )["found"][0]
    assert (found[:, 0] >= 0).sum() == 2
    assert_close(found[found[:, 0] == 0, 2:], [np.delete(net.blobs["label"].data[0, 0, 2:], 4)])
    assert_close(found[found[:, 0] == 1, 2:6], [small])
