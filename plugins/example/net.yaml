# Uses all three parts of the plugin, on generated pictures:
#   lamina train net.yaml --plugin build/plugins --backend example,cpu
task: classify

model:
  input: [3, 16, 16]
  layers:
    - {type: conv, name: stem, channels: 16, kernel: 3, padding: same, bias: false}
    - {type: batch_norm, name: stem_bn}
    - relu
    - {type: conv, name: depthwise, channels: 16, groups: 16, kernel: 3, stride: 2, padding: same}
    - relu
    - {type: response_norm, name: norm}
    - {type: conv, name: pointwise, channels: 16, kernel: 1}
    - relu
    - flatten
    - {type: dense, name: head, units: 4}

data:
  train: {type: synthetic, samples: 2000}
  val: {type: synthetic, samples: 128}

train:
  epochs: 3
  batch: 32
  optimizer: {type: adamw, lr: 0.01}
  schedule: cosine
