# ResNet-20 on CIFAR-10, from a folder of class folders for each of its two sets:
#   lamina train configs/cifar10.yaml data.train.path=cifar10/train data.val.path=cifar10/test
# For the binary version, give each as in 'data.train={type: cifar, path: cifar-10-batches-bin}'.
include: models/resnet20.yaml

data:
  normalize: {mean: [0.4914, 0.4822, 0.4465], std: [0.247, 0.243, 0.262]}
  augment: {pad: 4, flip: horizontal}
  train: {type: image_folder, path: cifar10/train}
  val: {type: image_folder, path: cifar10/test}

train:
  epochs: 10
  batch: 128
  optimizer: {type: sgd, lr: 0.2, momentum: 0.9, nesterov: true, weight_decay: 5e-4}
  schedule: {type: cosine, warmup: 0.2}
