tiny: {size: 128x32}
learn:
  count: 1000
  size: 80x24
  backbone: text_cnn
  channels: [24, 32, 48, 96]
  learning_rate: 0.004
  drawn_plates: 0  # so that it takes as long with a Chinese font as without
  batch: 32
  iters: 800
  scores: {cer: [0, 0.25]}
