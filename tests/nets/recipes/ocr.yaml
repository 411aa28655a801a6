tiny: {size: 128x32, count: 4}
learn:
  count: 100
  size: 128x16
  backbone: text_cnn
  channels: [16, 32, 48, 64]
  learning_rate: 0.005
  batch: 16
  iters: 800
  scores: {cer: [0, 0.2], word_accuracy: [0.5, 1]}
