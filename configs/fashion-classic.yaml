# A classic small network for Fashion-MNIST: one convolution, and then dense layers.
include: fashion-mnist.yaml

model:
  blocks: null
  layers:
    - {type: pad, padding: 2}
    - {type: conv, name: conv, channels: 8, kernel: 5}
    - relu
    - {type: avg_pool, kernel: 2}
    - flatten
    - {type: dense, name: fc1, units: 1600}
    - relu
    - {type: dense, name: fc2, units: 800}
    - relu
    - {type: dense, name: fc3, units: 200}
    - relu
    - {type: dense, name: head, units: 10}
  init: he

train:
  optimizer: {lr: 0.03}
