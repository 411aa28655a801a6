tiny: {size: 64}
learn:
  count: 400
  size: 64
  batch: 16
  iters: 250
  scores:
    landmark_error: [0, 0.16]
    gender_accuracy: [0.9, 1]
    glasses_accuracy: [0.9, 1]
    pose_accuracy: [0.55, 1]
    yaw_error: [0, 10]
    pitch_error: [0, 8]
    roll_error: [0, 8]
