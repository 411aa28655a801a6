tiny: {count: 4, page_size: 128x96}
learn:
  count: 40
  size: 160x128
  backbone: mobilenet_v2
  batch: 8
  iters: 200
  learning_rate: 0.004
  scores: {f_measure: [0.85, 1]}
