tiny: {count: 24, size: 48x64, batch: 8}
learn: {count: 600, size: 64, batch: 32, iters: 200, scores: {accuracy: [0.9, 1]}}
