"""SSD's changes of colour and its kinds of noise, on 8-bit images."""

import cv2
import numpy as np

from caffe_nets.proto import pb

_LEVELS = np.arange(256, dtype=np.float32)


def _table(values: np.ndarray) -> np.ndarray:
    return np.rint(values).clip(0, 255).astype(np.uint8)


def distort(image: np.ndarray, options: pb.DistortionParameter, rng: np.random.Generator) -> np.ndarray:
    """Brightness, then contrast before or after saturation and hue, then the order of the channels."""

    def draw(probability: float, low: float, high: float, neutral: float) -> float:
        return low + rng.random() * (high - low) if rng.random() < probability else neutral

    brightness = draw(options.brightness_prob, -options.brightness_delta, options.brightness_delta, 0)
    contrast = draw(options.contrast_prob, options.contrast_lower, options.contrast_upper, 1)
    saturation = draw(options.saturation_prob, options.saturation_lower, options.saturation_upper, 1)
    hue = draw(options.hue_prob, -options.hue_delta, options.hue_delta, 0)
    coloured = image.shape[2] == 3
    through_hsv = coloured and (saturation != 1 or hue != 0)
    early, late = (1, contrast) if through_hsv and rng.random() < 0.5 else (contrast, 1)

    if brightness != 0 or early != 1:
        image = cv2.LUT(image, _table(_table(_LEVELS + brightness) * float(early)))
    if through_hsv:
        tables = _table(np.dstack([_LEVELS + hue, _LEVELS * saturation, _LEVELS]))
        image = cv2.cvtColor(cv2.LUT(cv2.cvtColor(image, cv2.COLOR_BGR2HSV), tables), cv2.COLOR_HSV2BGR)
    if late != 1:
        image = cv2.LUT(image, _table(_LEVELS * late))
    if coloured and rng.random() < options.random_order_prob:
        image = np.ascontiguousarray(image[..., rng.permutation(3)])
    return np.atleast_3d(image)


def add_noise(image: np.ndarray, options: pb.NoiseParameter, rng: np.random.Generator) -> np.ndarray:
    """Every effect that is switched on, with probability `prob` where that is given. Takes BGR."""
    if options.HasField("prob") and rng.random() >= options.prob:
        return image
    if options.decolorize:
        image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    if options.gauss_blur:
        image = cv2.GaussianBlur(image, (7, 7), 1.5)
    for wanted, equalise in ((options.hist_eq, cv2.equalizeHist), (options.clahe, cv2.createCLAHE(4).apply)):
        if wanted:
            luma, *chroma = cv2.split(cv2.cvtColor(image, cv2.COLOR_BGR2YCrCb))
            image = cv2.cvtColor(cv2.merge([equalise(luma), *chroma]), cv2.COLOR_YCrCb2BGR)
    if options.jpeg > 0:
        coded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(options.jpeg)])[1]
        image = np.asarray(cv2.imdecode(coded, cv2.IMREAD_COLOR))
    if options.erode:
        image = cv2.erode(image, np.ones((3, 3), np.uint8))
    if options.posterize:
        image = image // 64 * 64 + 32
    if options.inverse:
        image = 255 - image
    if options.saltpepper:
        hit = rng.random((*image.shape[:2], 1)) < options.saltpepper_param.fraction
        image = np.where(hit, _table(np.array(options.saltpepper_param.value or [0])), image)
    if options.convert_to_hsv:
        image = cv2.cvtColor(image, cv2.COLOR_BGR2HSV)
    if options.convert_to_lab:
        image = cv2.cvtColor(image, cv2.COLOR_BGR2Lab)
    return image
