"""centernet_face and yolov3 as a PyTorch user would write them: the same layers, with one class."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def unit(inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1, slope: float = 0) -> nn.Module:
    """Convolution, batch norm and, unless its slope is 1, a ReLU."""
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    act = nn.Identity() if slope == 1 else nn.LeakyReLU(slope, inplace=True) if slope else nn.ReLU(inplace=True)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), act)


class Residual(nn.Sequential):
    def forward(self, input: Tensor) -> Tensor:
        return input + super().forward(input)


class CenterNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        stages: list[list[nn.Module]] = [[unit(3, 32, 3, 2), unit(32, 32, 3, groups=32), unit(32, 16, slope=1)]]
        width = 16
        for outputs, blocks, stride in ((24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)):
            stages += [[]] * (stride == 2 and width > 16)
            for block in range(blocks):
                wide = 6 * width
                parts = (
                    unit(width, wide),
                    unit(wide, wide, 3, 1 if block else stride, wide),
                    unit(wide, outputs, slope=1),
                )
                stages[-1].append((Residual if block else nn.Sequential)(*parts))
                width = outputs
        self.stages = nn.ModuleList(nn.Sequential(*stage) for stage in stages)
        self.top = unit(320, 128)
        self.narrow = nn.ModuleList(unit(a, b, slope=1) for a, b in ((128, 96), (96, 64), (64, 32)))
        self.lateral = nn.ModuleList(unit(a, b, slope=1) for a, b in ((96, 96), (32, 64), (24, 32)))
        self.smooth = nn.ModuleList(unit(a, a, 3) for a in (96, 64, 32))
        self.head = nn.Conv2d(32, 5, 1)
        nn.init.normal_(self.head.weight, std=0.01)

    def forward(self, x: Tensor) -> list[Tensor]:
        maps = [x := stage(x) for stage in self.stages]
        x = self.top(x)
        for narrow, lateral, smooth, beside in zip(self.narrow, self.lateral, self.smooth, maps[-2::-1]):
            x = smooth((F.interpolate(narrow(x), scale_factor=2) + lateral(beside)).relu_())
        return [self.head(x)]


def dark(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Module:
    return unit(inputs, outputs, kernel, stride, slope=0.1)


class YoloV3(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem, self.stages = dark(3, 32, 3), nn.ModuleList()
        for width, depth in ((64, 1), (128, 2), (256, 8), (512, 8), (1024, 4)):
            blocks = (Residual(dark(width, width // 2, 1), dark(width // 2, width, 3)) for _ in range(depth))
            self.stages.append(nn.Sequential(dark(width // 2, width, 3, 2), *blocks))
        self.narrow = nn.ModuleList([dark(512, 256, 1), dark(256, 128, 1)])
        self.necks, self.heads = nn.ModuleList(), nn.ModuleList()
        for inputs, width in ((1024, 512), (768, 256), (384, 128)):
            pairs = (layer for _ in range(2) for layer in (dark(width, 2 * width, 3), dark(2 * width, width, 1)))
            self.necks.append(nn.Sequential(dark(inputs, width, 1), *pairs))
            self.heads.append(nn.Sequential(dark(width, 2 * width, 3), nn.Conv2d(2 * width, 18, 1)))

    def forward(self, x: Tensor) -> list[Tensor]:
        x = self.stem(x)
        maps, heads = [x := stage(x) for stage in self.stages], []
        for level, (neck, head) in enumerate(zip(self.necks, self.heads)):
            if level:
                x = torch.cat([F.interpolate(self.narrow[level - 1](x), scale_factor=2), maps[-1 - level]], 1)
            heads.append(head(x := neck(x)))
        return heads


NETS = {"centernet_face": CenterNet, "yolov3": YoloV3}
