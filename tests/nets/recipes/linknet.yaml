tiny: {batch: 4} # the classifier's BatchNorm sees one value per image
learn:
  count: 200
  size: 64
  batch: 8
  iters: 250
  learning_rate: 0.006
  cap: 3
  scores:
    dice: [0.75, 1]
    image_accuracy: [0.85, 1] # chance is 0.25
    false_alarms: [0, 0.2]
