"""Augmentations, as functions of a sample and a random generator.

Geometric steps only choose a window of the source image, which may reach outside it. The pixels are
resampled once, at the end.
"""
