# A small network for Fashion-MNIST. The data is Debian's package dataset-fashion-mnist.
task: classify
backends: [auto]
seed: 0

model:
  input: [1, 28, 28]
  blocks:
    unit:
      params: {channels: 32}
      layers:
        - {type: conv, name: conv, channels: $channels, kernel: 3, padding: same, bias: false}
        - {type: batch_norm, name: bn}
        - relu
  layers:
    - {type: unit, name: stage1, repeat: 2}
    - {type: max_pool, kernel: 2}
    - {type: unit, name: stage2, repeat: 2, channels: 64}
    - {type: max_pool, kernel: 2}
    - flatten
    - {type: dense, name: hidden, units: 128}
    - relu
    - {type: dropout, rate: 0.3}
    - {type: dense, name: head, units: 10}

data:
  classes: [T-shirt/top, Trouser, Pullover, Dress, Coat, Sandal, Shirt, Sneaker, Bag, Ankle boot]
  normalize: {mean: 0.286, std: 0.353}  # of pixels scaled to 0..1
  train:
    type: idx
    images: /usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz
    labels: /usr/share/datasets/fashion-mnist/train-labels-idx1-ubyte.gz
  val:
    type: idx
    images: /usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz
    labels: /usr/share/datasets/fashion-mnist/t10k-labels-idx1-ubyte.gz

train:
  epochs: 3
  batch: 128
  loss: cross_entropy
  optimizer: {type: sgd, lr: 0.05, momentum: 0.9, nesterov: true, weight_decay: 5e-4}
  schedule: {type: cosine, warmup: 0.2}  # warmup: a share of the run
