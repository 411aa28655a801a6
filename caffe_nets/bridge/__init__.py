"""Training in BVLC Caffe: its dialect of our files, and the helper process of the plug-in."""
