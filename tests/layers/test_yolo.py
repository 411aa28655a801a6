import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from support.tools import assert_close, run_layer

from caffe_nets.errors import UserError
from caffe_nets.kernels.yolo_loss import yolo_loss
from caffe_nets.proto import pb

ANCHORS = [(6, 9), (14, 10), (18, 26), (40, 30)]
MASK, STRIDE, ROWS, COLUMNS, CLASSES = [1, 2], 8, 5, 7, 3
Options = pb.YoloLossParameter


def overlap(a, b, generalised=False):
    """Of boxes as centre and size."""
    (a_low, a_high), (b_low, b_high) = ((box[:2] - box[2:] / 2, box[:2] + box[2:] / 2) for box in (a, b))
    shared = (torch.minimum(a_high, b_high) - torch.maximum(a_low, b_low)).clamp(min=0).prod()
    union, hull = (
        a[2:].prod() + b[2:].prod() - shared,
        (torch.maximum(a_high, b_high) - torch.minimum(a_low, b_low)).prod(),
    )
    return shared / union - generalised * (hull - union) / hull


def reference(head, labels, options, weights, warm_up):
    """Darknet's way round: each box finds its item, and then every item is scored."""

    def on_sigmoid(logit, target, squared=options.form == Options.REGION):
        target = torch.as_tensor(target, dtype=torch.float64).expand_as(logit)
        return (
            (logit.sigmoid() - target).square().sum() / 2
            if squared
            else F.binary_cross_entropy_with_logits(logit, target, reduction="sum")
        )

    anchors, total = torch.tensor(ANCHORS, dtype=torch.float64), 0
    for values, rows in zip(head.view(len(head), len(MASK), -1, ROWS, COLUMNS), labels.double()):
        rows = rows[rows[:, 0] >= 0]
        boxes, owned = torch.cat([(rows[:, 2:4] + rows[:, 4:6]) / 2, rows[:, 4:6] - rows[:, 2:4]], 1), {}
        for row, box in zip(rows, boxes):
            best = int(np.argmax([overlap(torch.cat([box[:2], anchor]), box) for anchor in anchors]))
            if not row[1]:
                owned.setdefault((best, int(box[1] // STRIDE), int(box[0] // STRIDE)), []).append((int(row[0]), box))
        for slot, y, x in np.ndindex(len(MASK), ROWS, COLUMNS):
            v, anchor, cell = values[slot, :, y, x], anchors[MASK[slot]], torch.tensor([x, y])
            guess = torch.cat([(cell + v[:2].sigmoid()) * STRIDE, anchor * v[2:4].exp()])
            own = owned.get((MASK[slot], y, x), [])
            for label, box in own:
                if options.box_loss == Options.GIOU:
                    total += options.coord_scale * (1 - overlap(guess, box, generalised=True))
                else:
                    error = (
                        on_sigmoid(v[:2], box[:2] / STRIDE - cell)
                        + (v[2:4] - (box[2:] / anchor).log()).square().sum() / 2
                    )
                    total += options.coord_scale * (2 - box[2:].prod() / (ROWS * COLUMNS * STRIDE**2)) * error
                one_hot = torch.arange(CLASSES) == label
                wrong = -v[5:].log_softmax(0)[label] if options.form == Options.REGION else on_sigmoid(v[5:], one_hot)
                total += options.class_scale * weights[label] * wrong
            if own:
                goal = max(overlap(guess, box).item() for _, box in own) if options.rescore else 1
                total += options.object_scale * on_sigmoid(v[4], goal)
                continue
            if not any(overlap(guess.detach(), box) > options.ignore_threshold for box in boxes):
                total += options.noobject_scale * on_sigmoid(v[4], 0)
            total += warm_up * 0.01 * (on_sigmoid(v[:2], 0.5, squared=True) + v[2:4].square().sum() / 2)
    return total


def random_labels(count):
    """Two images, of which the second is empty. The first two boxes share a cell and an anchor."""
    rng, labels = np.random.default_rng(count), np.full((2, count + 2, 7), -1.0)
    centres, sizes = rng.uniform(0, (COLUMNS * STRIDE, ROWS * STRIDE), (count, 2)), rng.uniform(4, 36, (count, 2))
    if count:
        centres[:2], sizes[:2] = [[19, 20], [21, 18]], [[17, 25], [19, 28]]
    labels[0, :count, :6] = np.column_stack(
        [np.arange(count) % CLASSES, np.arange(count) % 5 == 4, centres - sizes / 2, centres + sizes / 2]
    )
    return torch.tensor(labels, dtype=torch.float32)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("boxes", [0, 2, 300])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"box_loss": "GIOU", "coord_scale": 3},
        {"form": "REGION", "object_scale": 5, "noobject_scale": 0.5, "rescore": True, "class_scale": 2},
    ],
    ids=["v3", "giou", "region"],
)
def test_value_and_gradient_match_float64_autograd(settings, boxes, device):
    torch.manual_seed(0)
    options, labels, weights = Options(**settings), random_labels(boxes), [1, 0.5, 2]
    head, warm_up = torch.randn(2, len(MASK) * (5 + CLASSES), ROWS, COLUMNS), options.form == Options.REGION
    head[1, 4, 0, :2] = torch.tensor([200, -200])
    exact, ours = head.double().requires_grad_(), head.to(device, copy=True).requires_grad_()
    wanted = reference(exact, labels, options, weights, warm_up)
    wanted.backward()
    tables = [torch.tensor(table, dtype=torch.float32) for table in (ANCHORS, MASK, weights)]
    loss = yolo_loss(ours, labels.to(device), tables, STRIDE, options, warm_up)
    loss.backward()
    assert loss.item() == pytest.approx(wanted.item(), rel=1e-5)
    np.testing.assert_allclose(ours.grad.cpu(), exact.grad, rtol=1e-3, atol=2e-5)


LAYER = 'type: "YoloLoss" yolo_loss_param { anchor: [10, 20] head { stride: 8 mask: 0 } }'


def test_the_layer_divides_by_the_batch_and_refuses_a_wrong_class():
    empty = run_layer(LAYER, head=np.zeros((2, 6, 3, 3)), labels=np.full((2, 1, 7), -1))
    assert empty.blobs["top"].data == pytest.approx(9 * math.log(2))
    with pytest.raises(UserError, match="label 1 is outside 0 to 0"):
        run_layer(LAYER, head=np.zeros((1, 6, 3, 3)), labels=np.array([[[1, 0, 0, 0, 10, 20, 0]]]))


def test_decoding():
    head = np.full((1, 7, 2, 3), -20.0)
    head[0, :, 1, 2] = [0, math.log(3), math.log(2), 0, 20, -20, 0]
    layer = 'type: "YoloOutput" yolo_output_param { anchor: [1, 1, 10, 20] head { stride: 8 mask: 1 } }'
    rows = run_layer(layer, head=head).blobs["top"].data[0]
    assert_close(rows[:2], [[1, 0.5, 10, 4, 30, 24], [-1] * 6])
