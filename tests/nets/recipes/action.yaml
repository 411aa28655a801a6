tiny: {size: 64x32, frames: 3, width: 16}
learn:
  count: 300
  size: 64
  frames: 4
  frame_step: 7
  batch: 8
  iters: 250
  learning_rate: 0.004  # ImageNet's features say little about where a shape is, and there are few steps
  backbone_rate: 1
  scores:
    accuracy: [0.8, 1]  # chance is 0.25, and 0.5 for a net that is blind to the order of the frames
