# Finds the position and size of a blob in generated volumes. Guessing the mean is off by 0.5.
#   lamina train configs/regression-3d.yaml
# For volumes of your own, set model.input, the head's units and 'data.train={type: npy, inputs: x.npy, targets: y.npy}',
# and data.val likewise.
task: regress

model:
  input: [1, 24, 24, 24]
  blocks:
    unit:
      params: {channels: 8}
      layers:
        - {type: conv, name: conv, channels: $channels, kernel: 3, stride: 2, padding: same, bias: false}
        - {type: batch_norm, name: bn}
        - relu
  layers:
    - {type: unit, name: stage1}
    - {type: unit, name: stage2, channels: 16}
    - {type: unit, name: stage3, channels: 32}
    - flatten
    - {type: dense, name: hidden, units: 64}
    - relu
    - {type: dense, name: head, units: 4}

data:
  train: {type: synthetic, samples: 2000}
  val: {type: synthetic, samples: 200}

train:
  epochs: 4
  batch: 16
  optimizer: {type: adamw, lr: 0.003}
  schedule: {type: cosine, warmup: 0.1}
