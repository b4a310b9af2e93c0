# Fine-tunes a trained Darknet detector on your own pictures and YOLO labels:
#
#   lamina train configs/detect-fine-tune.yaml model.import=yolo-fastest-1.1.cfg data.train.path=my/data.yaml
model:
  import: model.cfg     # with model.weights beside it; or a .safetensors file that Lamina wrote
  classes: auto         # as many as data.yaml names

data:
  train: {type: yolo, path: data.yaml}
  val: yolo             # the same file's `val`
  augment:
    flip: horizontal
    scale: [0.8, 1.2]
    translate: 0.1
    color: {brightness: 0.2, contrast: 0.2, saturation: 0.3, hue: 0.01}

train:
  epochs: 30
  batch: 8
  optimizer: {type: adamw, lr: 0.001}
  schedule: {type: cosine, warmup: 0.1}
