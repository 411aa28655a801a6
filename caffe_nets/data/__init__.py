"""What all families share: samples, images, videos, folders, splits and the batch loader."""
