learn:
  iters: 250
  size: 128
  scores: {mciou: [0.7, 1], map50: [0.75, 1]}
