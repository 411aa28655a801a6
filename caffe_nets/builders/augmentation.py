"""Settings of the augmentations that generated nets train with."""

from typing import Any

SSD_DISTORTION = {
    **dict.fromkeys(("brightness_prob", "contrast_prob", "saturation_prob", "hue_prob"), 0.5),
    **{"contrast_lower": 0.5, "contrast_upper": 1.5, "saturation_lower": 0.5, "saturation_upper": 1.5},
    "brightness_delta": 32,
    "hue_delta": 18,
}
MILD_DISTORTION = {
    **{"brightness_prob": 0.5, "brightness_delta": 24, "hue_prob": 0.25, "hue_delta": 6},
    **{"contrast_prob": 0.5, "contrast_lower": 0.7, "contrast_upper": 1.3},
    **{"saturation_prob": 0.25, "saturation_lower": 0.5, "saturation_upper": 1.4},
}
SSD_INTERPOLATIONS = ("LINEAR", "AREA", "NEAREST", "CUBIC", "LANCZOS4")

_CROP = {"min_scale": 0.3, "max_scale": 1, "min_aspect_ratio": 0.5, "max_aspect_ratio": 2}
_CONSTRAINTS = [*({"min_jaccard_overlap": least} for least in (0.1, 0.3, 0.5, 0.7, 0.9)), {"max_jaccard_overlap": 1}]
SSD_SAMPLERS: list[dict[str, Any]] = [
    {"max_sample": 1, "max_trials": 1},  # the whole image
    *({"sampler": _CROP, "sample_constraint": rule, "max_sample": 1, "max_trials": 50} for rule in _CONSTRAINTS),
]
