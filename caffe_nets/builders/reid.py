"""reid: a person as the features of horizontal stripes, to be found again in another camera."""

from dataclasses import dataclass
from typing import ClassVar

from caffe_nets.builders.identity import EMBEDDING, IdentityOptions, IdentityTask, embed
from caffe_nets.builders.registry import Heads, builder
from caffe_nets.errors import UserError
from caffe_nets.netspec import L, NetSpec, P, Top
from caffe_nets.synthetic.people import write_synthetic_market

_STRIDE = 32
_MOST_STRIPES = 8


@dataclass(frozen=True)
class ReidOptions(IdentityOptions):
    data: tuple[str, ...] = ("data/market1501",)
    size: tuple[int, ...] = (128, 384)
    epochs: int = 60
    losses: tuple[str, ...] = ("softmax", "triplet")
    mining: str = "batch_hard"
    triplet_margin: float = 0.3
    erase: float = 0.5
    # Every run of neighbouring stripes is a region, with `embedding` values of its own.
    stripes: int | None = None  # by default 3, or fewer where the height needs that

    @property
    def stripe_count(self) -> int:
        return self.stripes or next(count for count in (3, 2, 1) if self.size[1] % (_STRIDE * count) == 0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.stripes is not None and not 1 <= self.stripes <= _MOST_STRIPES:
            raise UserError(f"stripes must be from 1 to {_MOST_STRIPES}, not {self.stripes}.")
        if self.size[1] % (step := _STRIDE * self.stripe_count):
            raise UserError(
                f"With {self.stripes} stripes the height must be a multiple of {step}: for {self.size[1]}, use "
                f"{-(-self.size[1] // step) * step}, or another number of `stripes`."
            )


class ReidTask(IdentityTask):
    options_type = ReidOptions
    reid, usual_people, usual_photos = True, 751, 12_936  # Market-1501
    jitter: ClassVar = {"zoom": 0.08, "shift": 0.08}

    write_synthetic = staticmethod(write_synthetic_market)


@builder(ReidTask)
def reid(net: NetSpec, image: Top, options: ReidOptions) -> Heads:
    """Person re-identification on Market-1501's layout: stripe features with softmax and triplet losses."""
    last, regions = options.features(net, image)[_STRIDE], {}
    rows, columns = options.size[1] // _STRIDE // options.stripe_count, options.size[0] // _STRIDE
    for span in range(options.stripe_count, 0, -1):
        window = {"kernel_h": span * rows, "kernel_w": columns, "stride_h": rows, "stride_w": columns}
        net[f"span{span}_mean"] = mean = L.Pooling(last, pool=P.Pooling.AVE, **window)
        net[f"span{span}_max"] = peak = L.Pooling(last, pool=P.Pooling.MAX, **window)
        net[f"span{span}"] = pooled = L.Eltwise(mean, peak)
        count = options.stripe_count - span + 1
        for first, region in enumerate(L.Slice(pooled, ntop=count, axis=2) if count > 1 else [pooled], 1):
            name = f"stripes{first}to{first + span - 1}"
            if count > 1:
                net[f"{name}_pooled"] = region
            regions[name] = embed(net, name, region, options.embedding)
    net[EMBEDDING] = L.Concat(*regions.values())
    return {EMBEDDING: net[EMBEDDING], **regions}
