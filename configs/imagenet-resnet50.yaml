# ResNet-50 on ImageNet, with each set sorted into class folders:
#   lamina train configs/imagenet-resnet50.yaml data.train.path=imagenet/train data.val.path=imagenet/val
# Where a batch of 256 does not fit, add train.batch=64 train.accumulate=4.
include: models/resnet50.yaml

model:
  init:
    - {match: "!fc", type: he, fan: out}
    - {match: "*.bn3.weight", type: constant, value: 0}  # Each block starts as the identity.

data:
  augment: {resized_crop: true, flip: horizontal}
  train: {type: image_folder, path: imagenet/train}
  val: {type: image_folder, path: imagenet/val}

train:
  epochs: 90
  batch: 256
  loss: {type: cross_entropy, label_smoothing: 0.1}
  optimizer: {type: sgd, lr: 0.1, momentum: 0.9, nesterov: true, weight_decay: 1e-4}
  multipliers: {match: ["*bn?", "*.downsample.1", "*.bias"], weight_decay: 0}
  schedule: {type: cosine, warmup: 0.05}
