"""SSD's loss: match priors to boxes, choose the negatives, then score offsets and classes."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from caffe_nets.errors import require
from caffe_nets.kernels.focal_loss import focal_loss
from caffe_nets.layers.base import Shape, at_hand, register, show, to_numpy
from caffe_nets.layers.box_coding import decode, encode, split_priors
from caffe_nets.layers.labels import Labels
from caffe_nets.layers.losses import Loss
from caffe_nets.layers.prior_matching import NO_OVERLAP, Matching
from caffe_nets.layers.ssd import prior_count, suppress
from caffe_nets.proto import pb

Options = pb.MultiBoxLossParameter


@register()
class MultiBoxLoss(Loss):
    """Bottoms: loc, conf as logits, priors, and AnnotatedData's labels."""

    bottom_count = (4, 4)
    gradient_free = (2, 3)

    def setup(self, *bottoms: Shape) -> None:
        self.options = options = self.param.multibox_loss_param
        self.mining = options.mining_type
        if options.HasField("do_neg_mining") and not options.do_neg_mining:
            self.mining = Options.NONE
        self.focal = None
        if options.HasField("focal"):
            self.mining, self.focal = Options.NONE, pb.FocalLossParameter()
            self.focal.CopyFrom(options.focal)
            self.focal.form = self.focal.SOFTMAX if options.conf_loss_type == Options.SOFTMAX else self.focal.SIGMOID
        if options.background_column_absent:
            require(options.conf_loss_type == Options.LOGISTIC, "background_column_absent needs LOGISTIC")
        if self.focal or options.background_column_absent:
            require(options.background_label_id == 0, "the background must be label 0")
        require(not options.bp_inside, "bp_inside is not supported")
        require(options.share_location or self.mining == Options.NONE, "mining needs share_location")

    def shapes(self, *bottoms: Shape) -> list[Shape]:
        loc, conf, priors, labels = bottoms
        require(labels[-1:] == (8,), f"the labels must be rows of 8, not {show(labels)}")
        columns = self.options.num_classes - self.options.background_column_absent
        self.priors = prior_count(loc, conf, priors, columns, self.options.share_location)
        return [()]

    def forward(self, loc: Tensor, conf: Tensor, prior_blob: Tensor, label_blob: Tensor) -> Tensor:
        options, count, background = self.options, len(loc), self.options.background_label_id
        loc, conf = loc.reshape(count, self.priors, -1, 4).transpose(1, 2), conf.reshape(count, self.priors, -1)
        priors, variances = split_priors(prior_blob, options.encode_variance_in_target)
        rows = label_blob.reshape(-1, 8)
        if at_hand(rows):  # most are padding, of which one stays so that there is a row
            rows = torch.cat([rows[rows[:, 0] >= 0], rows.new_full((1, 8), -1)])
        images, present = rows[:, 0].long().clamp(0, count - 1), (rows[:, 0] >= 0) & (rows[:, 0] < count)
        used = present & ((rows[:, 7] == 0) | options.use_difficult_gt)
        labels = self._labels(rows[:, 1], used)

        # From here on, all is images x slots of loc x priors.
        slots = loc.shape[1]
        anchors = priors if options.use_prior_for_matching else self._decoded(loc, priors, variances).flatten(0, 1)
        eligible = ((anchors >= 0) & (anchors <= 1)).all(-1) | (not options.ignore_cross_boundary_bbox)
        groups = images * slots + labels.index * (slots > 1)
        matching = Matching(rows[:, 3:7] * used[:, None], groups, count * slots, anchors * eligible[..., None])
        (overlap, nearest), matched = matching.best_boxes(), matching.own_priors()
        if options.match_type == Options.PER_PREDICTION:
            enough = overlap >= max(options.overlap_threshold, NO_OVERLAP)
            matched = torch.where((matched < 0) & enough, nearest, matched)
        overlap, matched = (x.view(count, slots, -1) for x in (overlap, matched))
        positive, near = matched >= 0, (overlap >= options.neg_overlap).any(1)
        goals = encode(rows[matched, 3:7], priors, variances, options.code_type)
        box_losses = self._box_loss(loc, torch.where(positive[..., None], goals, 0)) * positive
        own = torch.where(positive, labels.index[matched], -1).amax(1)
        classes = torch.where(own >= 0, own, background)

        if self.focal:
            counted = (own >= 0) | ~near
        else:
            class_losses = self._class_loss(conf.flatten(0, 1), classes.flatten()).view(count, -1)
            counted = torch.ones_like(near)
            if self.mining == Options.MAX_NEGATIVE:
                quota = (positive.sum((1, 2)).double() * options.neg_pos_ratio).long().clamp(min=options.min_negatives)
                candidates = eligible & (own < 0) & ~near
                counted = (own >= 0) | self._hardest(class_losses, candidates, quota, loc, priors, variances)
            elif self.mining == Options.HARD_EXAMPLE:
                quota = options.sample_size * (images.new_zeros(count).index_add(0, images, used.long()) > 0)
                counted = self._hardest(class_losses + box_losses[:, 0], counted, quota, loc, priors, variances)
        positive = positive & counted[:, None]
        if options.spare_difficult:
            difficult = Matching(rows[:, 3:7] * (present & (rows[:, 7] > 0))[:, None], images, count, priors)
            overlap = difficult.best_boxes()[0]
            counted = counted & ((own >= 0) | (overlap < max(options.neg_overlap, NO_OVERLAP)))
        if self.focal:
            class_loss = self._focal_loss(conf.flatten(0, 1), torch.where(counted, classes, -1).flatten(), self.focal)
        else:
            class_loss = (class_losses * counted).sum()
        total = labels.checked(options.loc_weight * (box_losses * positive).sum() + class_loss)
        return self.normalized(total, batch=count, full=count * self.priors, valid=positive.sum())

    def _labels(self, values: Tensor, used: Tensor) -> Labels:
        options = self.options
        if at_hand(values):
            require(not (used & (values == options.background_label_id)).any(), "a box has the background's label")
        if options.map_object_to_agnostic:
            values = torch.full_like(values, options.background_label_id + 1)
        if at_hand(values):
            wrong = values[used & ((values < 0) | (values >= options.num_classes))].tolist()
            require(not wrong, f"label {wrong and int(wrong[0])} is outside num_classes ({options.num_classes})")
        return Labels.of(values * used, options.num_classes)

    def _decoded(self, loc: Tensor, priors: Tensor, variances: Tensor) -> Tensor:
        return decode(loc.detach(), priors, variances, self.options.code_type)

    def _box_loss(self, offsets: Tensor, goals: Tensor) -> Tensor:
        if self.options.loc_loss_type == Options.L2:
            return (offsets - goals).square().sum(-1) / 2
        return F.smooth_l1_loss(offsets, goals, reduction="none").sum(-1)

    def _class_loss(self, logits: Tensor, classes: Tensor) -> Tensor:
        if self.options.conf_loss_type == Options.SOFTMAX:
            return F.cross_entropy(logits, classes, reduction="none")
        return F.binary_cross_entropy_with_logits(logits, self._one_hot(classes), reduction="none").sum(1)

    def _one_hot(self, classes: Tensor) -> Tensor:
        first = int(self.options.background_column_absent)
        return (classes[:, None] == torch.arange(first, self.options.num_classes, device=classes.device)).float()

    def _focal_loss(self, logits: Tensor, classes: Tensor, options: pb.FocalLossParameter) -> Tensor:
        softmax = options.form == options.SOFTMAX
        targets = classes if softmax else self._one_hot(classes).masked_fill(classes[:, None] < 0, -1)
        return focal_loss(logits, targets, None, options, ignore_label=-1)[0]

    def _hardest(
        self, losses: Tensor, candidates: Tensor, quota: Tensor, loc: Tensor, priors: Tensor, variances: Tensor
    ) -> Tensor:
        """Which of each image's candidates are among its `quota` with the highest losses."""
        options, losses = self.options, losses.detach()
        if options.HasField("nms_param") and options.nms_param.nms_threshold > 0:  # this waits for a GPU
            boxes = priors.expand_as(loc) if options.use_prior_for_nms else self._decoded(loc, priors, variances)
            surviving = np.zeros(candidates.shape, bool)
            for kept, own, places, loss in zip(surviving, *map(to_numpy, (candidates, boxes[:, 0], losses))):
                kept[np.flatnonzero(own)[suppress(places[own], loss[own], options.nms_param)]] = True
            candidates = torch.from_numpy(surviving).to(losses.device)
        order = losses.masked_fill(~candidates, -1).argsort(dim=1, descending=True, stable=True)
        within = torch.arange(losses.shape[1], device=losses.device) < quota[:, None]
        return torch.zeros_like(candidates).scatter(1, order, within) & candidates
