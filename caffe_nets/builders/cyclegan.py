"""The CycleGAN (Zhu et al., 2017) that gives pasted scenes the light of real photos, in Caffe 1.0 layers.

A generator does not paint an image. It gives a gain for each pixel, the same in all three channels but for one slight
tint of the whole image. So nothing moves, and no product can take on another's colours.
"""

from pathlib import Path
from typing import Any

from caffe_nets.builders.blocks import FIXED, conv, head, leaky, upsample
from caffe_nets.builders.solvers import adam
from caffe_nets.netspec import L, NetSpec, P, Top
from caffe_nets.project import NetFiles
from caffe_nets.proto import pb

CODE = 4  # random numbers, from which a generator varies the light
SIZE_MULTIPLE = 32
MAX_LOG_SHADE, MAX_LOG_TINT = 2.5, 0.15

_LEAKY: dict[str, Any] = {"act": leaky, "weight_filler": {"type": "msra"}}
_BATCH = 4
_CYCLE_WEIGHT = 10
_LAMP_RATE = 10  # the lamp's map has one value per place, which at the convolutions' rate would take too long


def _bounded(net: NetSpec, name: str, x: Top, limit: float) -> Top:
    net[f"{name}_in"] = L.Power(x, scale=1 / limit)
    net[f"{name}_tanh"] = L.TanH(net[f"{name}_in"])
    net[name] = L.Power(net[f"{name}_tanh"], scale=limit)
    return net[name]


def _plus_vector(net: NetSpec, name: str, x: Top, vector: Top) -> Top:
    """Each image's own value is added to each of its channels."""
    net[f"{name}_flat"] = L.Flatten(vector)
    net[name] = L.Bias(x, net[f"{name}_flat"], axis=0)
    return net[name]


def _smooth_upsample(net: NetSpec, name: str, x: Top, factor: int) -> Top:
    """Of one channel, with no darkening at the border: the enlarged map is divided by that of a map of ones."""
    shape = {"num_output": 1, "kernel_size": 2 * factor, "stride": factor, "pad": factor // 2, "bias_term": False}
    options = {"convolution_param": shape | {"weight_filler": {"type": "bilinear"}}, "param": FIXED}
    net[f"{name}_ones"] = L.Power(x, power=0, propagate_down=[False])
    net[f"{name}_sums"], net[f"{name}_weights"] = (L.Deconvolution(y, **options) for y in (x, net[f"{name}_ones"]))
    net[f"{name}_inverse"] = L.Power(net[f"{name}_weights"], power=-1)
    net[name] = L.Eltwise(net[f"{name}_sums"], net[f"{name}_inverse"], operation=P.Eltwise.PROD)
    return net[name]


def generator(net: NetSpec, name: str, share: str, image: Top, code: Top) -> Top:
    """The gain for an image of values from 0 to 1. Uses with the same `share` have the same weights."""

    def unit(part: str, x: Top, channels: int, kernel: int = 3, stride: int = 1, **more: Any) -> Top:
        return conv(net, f"{name}_{part}", x, channels, kernel, stride, share=f"{share}_{part}", **_LEAKY, **more)

    def output(part: str, x: Top, channels: int, kernel: int = 1) -> Top:
        return head(net, f"{name}_{part}", x, channels, kernel, share=f"{share}_{part}")

    def total(part: str, *terms: Top) -> Top:
        net[f"{name}_{part}"] = L.Eltwise(*terms)
        return net[f"{name}_{part}"]

    net[f"{name}_centred"] = L.Power(image, scale=2, shift=-1)
    fine = unit("down2", net[f"{name}_centred"], 16, 4, 2, pad=1)
    x = unit("down4", fine, 32, 4, 2, pad=1)
    for block in ("res1", "res2"):
        x = total(block, x, output(f"{block}_b", unit(f"{block}_a", x, 32), 32, 3))
    joined = total("joined", fine, upsample(net, f"{name}_up2", unit("narrow", x, 16, 1), 16))
    shadows = _smooth_upsample(net, f"{name}_shadows_up", output("shadows", unit("fine", joined, 16), 1), 2)

    # The whole image and the code set the exposure and the tint, and a learned map says where the lamp shines.
    net[f"{name}_coarse"] = L.Pooling(x, pool=P.Pooling.AVE, kernel_size=4, stride=4)
    net[f"{name}_mean"] = L.Pooling(net[f"{name}_coarse"], pool=P.Pooling.AVE, global_pooling=True)
    net[f"{name}_cues"] = L.Concat(net[f"{name}_mean"], code)
    mood = unit("mood", net[f"{name}_cues"], 32, 1)
    light = _plus_vector(net, f"{name}_light", output("falloff", net[f"{name}_coarse"], 1), output("exposure", mood, 1))
    lamp = {"name": f"{share}_lamp", "lr_mult": _LAMP_RATE}
    net[f"{name}_lamp"] = L.Bias(light, axis=1, num_axes=-1, param=lamp)
    shade = total("shade", shadows, _smooth_upsample(net, f"{name}_lamp_up", net[f"{name}_lamp"], 16))

    net[f"{name}_grey"] = L.Tile(_bounded(net, f"{name}_log_shade", shade, MAX_LOG_SHADE), tiles=3)
    tint = _bounded(net, f"{name}_log_tint", output("tint", mood, 3), MAX_LOG_TINT)
    net[f"{name}_gain"] = L.Exp(_plus_vector(net, f"{name}_log_gain", net[f"{name}_grey"], tint))
    return net[f"{name}_gain"]


def discriminator(net: NetSpec, name: str, share: str, image: Top, teaches: bool) -> tuple[Top, Top]:
    """How real each patch looks, and the whole image. Only if it `teaches` does a gradient reach the image."""
    net[f"{name}_centred"] = x = L.Power(image, scale=4, shift=-2, propagate_down=[] if teaches else [False])
    maps = []
    for depth, channels in enumerate((16, 32, 48, 32, 32), 1):
        x = conv(net, f"{name}_conv{depth}", x, channels, 4, 2, pad=1, share=f"{share}_conv{depth}", **_LEAKY)
        maps.append(x)
    shared = [{"name": f"{share}_whole_{role}"} for role in ("weights", "bias")]
    net[f"{name}_whole"] = L.InnerProduct(
        x, num_output=1, weight_filler={"type": "gaussian", "std": 0.01}, param=shared
    )
    return head(net, f"{name}_patches", maps[2], 1, 3, share=f"{share}_patches"), net[f"{name}_whole"]


def _adversarial_losses(net: NetSpec, domain: str, real: Top, fake: Top, size: int) -> None:
    """Least squares, for both players in one backward pass.

    The generator's loss runs through the discriminator, whose weights it would also move. The same loss is therefore
    taken away again on a copy of the fake that passes no gradient back: it then moves only the generator.
    """
    passes: dict[str, tuple[Top, dict[str, tuple[int, float]]]] = {
        "real": (real, {"loss": (1, 0.5)}),  # each loss with its target and weight
        "fake": (fake, {"loss": (0, 0.5), "offset": (1, -1)}),
        "fooled": (fake, {"loss": (1, 1)}),
    }
    for kind, (image, losses) in passes.items():
        verdicts = discriminator(net, f"{domain}_{kind}", f"{domain}_judge", image, teaches=kind == "fooled")
        for scope, verdict, count in zip(("patches", "whole"), verdicts, ((size // 8) ** 2, 1)):
            for role, (target, weight) in losses.items():
                name = f"{domain}_{kind}_{scope}_{role}"
                net[f"{name}_error"] = error = L.Power(verdict, shift=-target)
                net[name] = L.Reduction(error, operation="SUMSQ", coeff=1 / (count * _BATCH), loss_weight=weight / 2)


def training_net(scenes: Path, photos: Path, size: int) -> pb.NetParameter:
    """`scenes` and `photos` are ImageData lists of images of this size, whose names are relative to the list."""
    net, images = NetSpec(), {}
    for domain, source in (("scene", scenes), ("photo", photos)):
        net[domain], net[f"{domain}_label"] = L.ImageData(
            ntop=2,
            source=source.as_posix(),
            root_folder=f"{source.parent.as_posix()}/",
            batch_size=_BATCH,
            shuffle=True,
            transform_param={"scale": 1 / 255},
        )
        net[f"{domain}_unlabelled"], images[domain] = L.Silence(net[f"{domain}_label"], ntop=0), net[domain]
    net.code = L.DummyData(shape={"dim": [_BATCH, CODE, 1, 1]}, data_filler={"type": "gaussian"})

    def translated(name: str, share: str, image: Top) -> Top:
        net[name] = L.Eltwise(image, generator(net, name, share, image, net.code), operation=P.Eltwise.PROD)
        return net[name]

    for start, goal in (("scene", "photo"), ("photo", "scene")):
        fake = translated(f"to_{goal}", f"to_{goal}", images[start])
        back = translated(f"back_to_{start}", f"to_{start}", fake)
        net[f"{start}_cycle_error"] = error = L.Eltwise(back, images[start], coeff=[1, -1])
        mean = 1 / (_BATCH * 3 * size**2)
        net[f"{start}_cycle_loss"] = L.Reduction(error, operation="ASUM", coeff=mean, loss_weight=_CYCLE_WEIGHT)
        _adversarial_losses(net, goal, images[goal], fake, size)
    return net.to_proto()


def deploy_net(size: int) -> pb.NetParameter:
    """From `data`, BGR over 255, and a normal `code`, to the gain that lights a scene."""
    net = NetSpec()
    net.data, net.code = L.Input(ntop=2, shape=[{"dim": [1, 3, size, size]}, {"dim": [1, CODE, 1, 1]}])
    generator(net, "to_photo", "to_photo", net.data, net.code)
    return net.to_proto()


def solver(files: NetFiles, iters: int, seed: int) -> pb.SolverParameter:
    display = min(max(iters // 20, 1), 100)
    return adam(files, iters, seed, momentum=0.5, base_lr=4e-4, lr_policy="poly", power=1, display=display)
