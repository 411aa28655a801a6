"""The PyTorch peer: a data set that decodes and augments, and the training loop.

It does the work that caffe-nets does, as fast as stock PyTorch allows. Images travel as bytes. Targets are built on the
device in every step, from all of an image's boxes. The tuned and compiled styles use the device's fastest precision.
"""

import functools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch_losses import ANCHORS, compute_centernet_loss, compute_yolo_loss
from torch_nets import NETS

_MAX_WORKERS = 16
_BOX_COUNTS = (16, 64, 256, 1024, 4096)  # a batch is padded to one of these, so that few shapes are compiled


class Photos(torch.utils.data.Dataset):
    """A directory in WIDER FACE's layout, with a random crop, a change of colour and a mirror."""

    def __init__(self, directory: Path, size: int) -> None:
        self.size = size
        self.items = []
        lines = iter((directory / "wider_face_split/wider_face_train_bbx_gt.txt").read_text().splitlines())
        for name in lines:
            rows = [next(lines).split()[:4] for _ in range(max(int(next(lines)), 1))]
            self.items.append((str(directory / "WIDER_train/images" / name), np.array(rows, np.float32)))

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        path, boxes = self.items[index]
        rng = np.random.default_rng()
        size = self.size
        image = np.asarray(cv2.imread(path))
        side = int(min(image.shape[:2]) * rng.uniform(0.4, 1))
        left, top = (int(rng.integers(limit - side + 1)) for limit in image.shape[1::-1])
        image = cv2.resize(image[top : top + side, left : left + side], (size, size))
        image = cv2.convertScaleAbs(image, alpha=rng.uniform(0.7, 1.3), beta=rng.uniform(0, 24))
        if rng.random() < 0.4:
            hsv = cv2.multiply(cv2.cvtColor(image, cv2.COLOR_BGR2HSV), np.array([1, rng.uniform(0.5, 1.4), 1, 0]))
            image = cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR)
        boxes = np.hstack([boxes[:, :2] + boxes[:, 2:] / 2 - (left, top), boxes[:, 2:]]) * size / side
        if rng.random() < 0.5:
            image, boxes[:, 0] = cv2.flip(image, 1), size - boxes[:, 0]
        return image, boxes[((boxes[:, :2] > 0) & (boxes[:, :2] < size) & (boxes[:, 2:] > 2)).all(1)]


def collate_batch(samples: list[tuple[np.ndarray, np.ndarray]]) -> tuple[Tensor, Tensor]:
    max_count = max(len(boxes) for _, boxes in samples)
    padded = torch.zeros(len(samples), next(count for count in _BOX_COUNTS if count >= max_count), 4)
    for rows, (_, boxes) in zip(padded, samples):
        rows[: len(boxes)] = torch.from_numpy(boxes)
    return torch.utils.data.default_collate([image for image, _ in samples]), padded


def select_dtype(device: torch.device) -> torch.dtype:
    """Return the fastest precision that the device has instructions for."""
    if device.type == "cpu":
        return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
    major = torch.cuda.get_device_capability(device)[0]
    return torch.bfloat16 if major >= 8 else torch.float16 if major == 7 else torch.float32


class Trainer:
    """`style` is plain (PyTorch's defaults), tuned, or compiled (tuned, with torch.compile)."""

    def __init__(self, net: str, style: str, data: Path, size: int, batch: int, gpu: bool) -> None:
        tuned = style != "plain"
        self.device = torch.device("cuda" if gpu else "cpu")
        self.dtype = select_dtype(self.device) if tuned else torch.float32
        self.layout = torch.channels_last if tuned else torch.contiguous_format
        self.model: Any = NETS[net]().to(self.device, memory_format=self.layout)  # type: ignore[call-overload]
        self.optimizer = torch.optim.Adam(self.model.parameters(), 1e-3, fused=tuned)
        self.scaler = torch.amp.GradScaler(self.device.type, enabled=self.dtype == torch.float16)
        torch.backends.cudnn.benchmark = tuned
        self.compute_loss: Any = compute_centernet_loss
        if net == "yolov3":
            self.compute_loss = functools.partial(compute_yolo_loss, anchors=ANCHORS.to(self.device))
        if style == "compiled":  # separately, so that another box count recompiles the loss alone
            mode = "reduce-overhead" if gpu else None
            self.model = torch.compile(self.model, mode=mode, dynamic=False)
            self.compute_loss = torch.compile(self.compute_loss, mode=mode, dynamic=False)
        self.photos = Photos(data, size)
        self.batch = batch
        self.worker_count = min(len(os.sched_getaffinity(0)), _MAX_WORKERS) if tuned else 0

    def load_batches(self, worker_count: int) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield normalized images and boxes on the device, without end."""
        loader = torch.utils.data.DataLoader(
            self.photos,
            self.batch,
            sampler=torch.utils.data.RandomSampler(self.photos, replacement=True, num_samples=2**31),
            num_workers=worker_count,
            collate_fn=collate_batch,
            pin_memory=self.device.type == "cuda",
            multiprocessing_context="fork" if worker_count else None,  # the fastest to start
        )
        for images, boxes in loader:
            images = images.to(self.device, non_blocking=True).permute(0, 3, 1, 2).float().sub_(115).mul_(0.017)
            yield images.contiguous(memory_format=self.layout), boxes.to(self.device, non_blocking=True)

    @functools.cached_property
    def batches(self) -> Iterator[tuple[Tensor, Tensor]]:
        return self.load_batches(self.worker_count)

    @functools.cached_property
    def cached_batch(self) -> tuple[Tensor, Tensor]:
        return next(self.load_batches(0))

    def step_on_next_batch(self) -> None:
        self.step_on(*next(self.batches))

    def step_on_cached_batch(self) -> None:
        self.step_on(*self.cached_batch)

    def step_on(self, images: Tensor, boxes: Tensor) -> None:
        self.optimizer.zero_grad()
        with torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32):
            heads = self.model(images)
        self.scaler.scale(self.compute_loss(heads, boxes)).backward()
        self.scaler.step(self.optimizer)
        self.scaler.update()
