"""ImageNet weights in timm's safetensors files, as Caffe layers.

A parameter `blocks.1.0.conv_pw.weight` fills the layer `blocks_1_0_conv_pw`. A batch norm `bn1` fills the
BatchNorm `bn1` and the Scale `bn1_scale`. The first convolution is adapted to the input of generated
nets: BGR, less the mean, times one scale for all channels.
"""

from collections import defaultdict

import numpy as np
from safetensors import SafetensorError
from safetensors.torch import load_file

from caffe_nets.data.preprocessing import IMAGENET, IMAGENET_STD_BGR
from caffe_nets.engine.hub import HUB_PREFIX, download_file, parse_hub_url
from caffe_nets.errors import UserError


def is_pretrained(source: str) -> bool:
    filename = parse_hub_url(source)[2] if source.startswith(HUB_PREFIX) else source
    return filename.endswith(".safetensors")


def read_pretrained(source: str) -> dict[str, list[np.ndarray]]:
    path = download_file(source) if source.startswith(HUB_PREFIX) else source
    try:
        tensors = load_file(path)
    except (OSError, SafetensorError) as error:
        raise UserError(f"Cannot read {path} as safetensors: {error}") from None
    modules: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    for key, tensor in tensors.items():
        module, _, role = key.rpartition(".")
        values = tensor.float().numpy()
        # Dead channels have decayed to denormal numbers, which some processors multiply very slowly.
        modules[module.replace(".", "_")][role] = np.where(np.abs(values) < 1e-30, np.float32(0), values)

    layers = {}
    for name, roles in modules.items():
        learned = [roles[role] for role in ("weight", "bias") if role in roles]
        if "running_mean" in roles and "running_var" in roles:
            layers[name] = [roles["running_mean"], roles["running_var"], np.ones(1, np.float32)]
            name += "_scale"
        elif learned and learned[0].ndim == 4 and learned[0].shape[1] == 3:
            learned[0] = learned[0][:, ::-1] / (np.array(IMAGENET_STD_BGR, np.float32) * IMAGENET.scale)[:, None, None]
        if learned:
            layers[name] = learned
    return layers
