"""Priors, loss and decoding for the nets whose heads are `loc` and `conf` maps: SSD and EfficientDet."""

from typing import Any

from caffe_nets.builders.detection import DetectionTask
from caffe_nets.builders.registry import Heads
from caffe_nets.netspec import L, NetSpec, Top

_VARIANCES = (0.1, 0.1, 0.2, 0.2)


class MultiBoxTask(DetectionTask):
    def priors(self) -> list[dict[str, Any]]:
        """PriorBox's options for each level."""
        raise NotImplementedError

    def loss_options(self) -> dict[str, Any]:
        return {
            "num_classes": len(self.classes) + 1,
            "code_type": "CENTER_SIZE",
            "use_difficult_gt": False,
            "spare_difficult": True,
        }

    def _gathered(self, net: NetSpec, heads: Heads) -> tuple[Top, Top, Top]:
        for name, top in heads.items():
            net[f"{name}_permuted"] = L.Permute(top, order=[0, 2, 3, 1])
            net[f"{name}_flat"] = L.Flatten(net[f"{name}_permuted"])
        levels = range(len(heads) // 2)
        for level, options in zip(levels, self.priors()):
            net[f"priors{level}"] = L.PriorBox(heads[f"loc{level}"], net.data, variance=_VARIANCES, **options)
        net.loc, net.conf = (L.Concat(*(net[f"{kind}{level}_flat"] for level in levels)) for kind in ("loc", "conf"))
        net.priors = L.Concat(*(net[f"priors{level}"] for level in levels), axis=2)
        return net.loc, net.conf, net.priors

    def add_losses(self, net: NetSpec, heads: Heads) -> None:
        gathered = self._gathered(net, heads)
        net.boxes = L.MultiBoxLabels(net.label, net.data)
        net.loss = L.MultiBoxLoss(*gathered, net.boxes, **self.loss_options())

    def add_scoring(self, net: NetSpec, heads: Heads) -> None:
        options = {"multibox_loss_param": self.loss_options(), "decode_param": self.decoding()}
        self.score(net, L.MultiBoxOutput(*self._gathered(net, heads), net.data, **options))
