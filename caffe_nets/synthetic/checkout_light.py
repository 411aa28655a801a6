"""A simulated lamp and camera over a checkout table, for scenes that stand in for real photos."""

import cv2
import numpy as np


class Light:
    """One scene's: dim and warm, falling off towards the corners, and from about the same side in all scenes."""

    def __init__(self, size: tuple[int, int], rng: np.random.Generator) -> None:
        self.size, self.rng = size, rng
        angle = rng.normal(np.pi / 3, 0.3)
        self.away = np.array([np.cos(angle), np.sin(angle)])  # from the lamp
        self.depth = rng.uniform(0.35, 0.6)  # of the shadows

    def cast_shadow(self, canvas: np.ndarray, alpha: np.ndarray, corner: np.ndarray) -> None:
        """Darken what an item is about to be laid on."""
        length = max(alpha.shape) * self.rng.uniform(0.06, 0.14)
        matrix = np.column_stack([np.eye(2), corner + self.away * length])
        shadow = cv2.GaussianBlur(cv2.warpAffine(alpha, matrix, self.size), (0, 0), 0.45 * length)
        canvas *= cv2.merge([1 - self.depth * shadow] * 3)

    def shaded(self, colours: np.ndarray) -> np.ndarray:
        """An item, brighter on the side of the lamp."""
        y, x = np.ogrid[-1 : 1 : colours.shape[0] * 1j, -1 : 1 : colours.shape[1] * 1j]
        slope = self.rng.uniform(0.05, 0.25) * (x * self.away[0] + y * self.away[1])
        return np.asarray(colours * (self.rng.uniform(0.8, 1) - slope)[..., None], np.float32)

    def photographed(self, canvas: np.ndarray) -> np.ndarray:
        rng, (across, down) = self.rng, self.rng.normal(0, 0.15, 2)
        y, x = np.ogrid[-1 : 1 : self.size[1] * 1j, -1 : 1 : self.size[0] * 1j]
        exposure = rng.uniform(0.55, 0.85) / (1 + rng.uniform(0.2, 0.5) * ((x - across) ** 2 + (y - down) ** 2))
        tint = 1 + rng.uniform(0, 0.1) * np.array([-1, 0, 0.6])
        lit = cv2.GaussianBlur(canvas * (exposure[..., None] * tint).astype(np.float32), (3, 3), rng.uniform(0.3, 0.6))
        return np.asarray(lit + 2 * rng.standard_normal(lit.shape, np.float32))
