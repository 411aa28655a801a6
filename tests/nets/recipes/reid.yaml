tiny: {count: 24, size: 64x96, batch: 8}
learn: {count: 480, size: 32x96, batch: 32, iters: 200, learning_rate: 0.002, scores: {map: [0.8, 1]}}
