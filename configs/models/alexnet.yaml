# AlexNet in its single-tower form. Its tensors have the names and shapes of torchvision's.
include: ../blocks/imagenet.yaml
task: classify

model:
  input: [3, 224, 224]
  params: {classes: 1000}
  blocks:
    features:
      layers:
        - {type: conv, channels: 64, kernel: 11, stride: 4, padding: 2}
        - relu
        - {type: max_pool, kernel: 3, stride: 2}
        - {type: conv, channels: 192, kernel: 5, padding: same}
        - relu
        - {type: max_pool, kernel: 3, stride: 2}
        - {type: conv, channels: 384, kernel: 3, padding: same}
        - relu
        - {type: conv, channels: 256, kernel: 3, padding: same}
        - relu
        - {type: conv, channels: 256, kernel: 3, padding: same}
        - relu
        - {type: max_pool, kernel: 3, stride: 2}
    classifier:
      params: {classes: null}
      layers:
        - dropout
        - {type: dense, units: 4096}
        - relu
        - dropout
        - {type: dense, units: 4096}
        - relu
        - {type: dense, units: $classes}
  layers:
    - {type: features, name: features}
    - {type: adaptive_avg_pool, size: 6}
    - flatten
    - {type: classifier, name: classifier, classes: $classes}
