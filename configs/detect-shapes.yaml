# YOLOv3-tiny learns to find generated shapes, from scratch. It needs no files.
include: models/yolov3-tiny.yaml

task:
  anchors: [[16, 16], [18, 28], [28, 18], [28, 40], [40, 28], [40, 40]]

model:
  input: [3, 96, 96]
  classes: 3

data:
  train: {type: synthetic, samples: 4000}
  val: {type: synthetic, samples: 400}

train:
  epochs: 3
  batch: 16
  optimizer: {type: adamw, lr: 0.001}
  schedule: {type: cosine, warmup: 0.1}
