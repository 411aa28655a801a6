learn:
  iters: 400
  scores: {map50: [0.85, 1], corner_error: [0, 0.065]}
