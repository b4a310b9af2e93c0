# VGG-11. Its tensors have the names and shapes of torchvision's.
include: ../blocks/imagenet.yaml
task: classify

model:
  input: [3, 224, 224]
  params: {classes: 1000}
  blocks:
    features:
      layers:
        - {type: conv, channels: 64, kernel: 3, padding: same}
        - relu
        - {type: max_pool, kernel: 2}
        - {type: conv, channels: 128, kernel: 3, padding: same}
        - relu
        - {type: max_pool, kernel: 2}
        - {type: conv, channels: 256, kernel: 3, padding: same}
        - relu
        - {type: conv, channels: 256, kernel: 3, padding: same}
        - relu
        - {type: max_pool, kernel: 2}
        - {type: conv, channels: 512, kernel: 3, padding: same}
        - relu
        - {type: conv, channels: 512, kernel: 3, padding: same}
        - relu
        - {type: max_pool, kernel: 2}
        - {type: conv, channels: 512, kernel: 3, padding: same}
        - relu
        - {type: conv, channels: 512, kernel: 3, padding: same}
        - relu
        - {type: max_pool, kernel: 2}
    classifier:
      params: {classes: null}
      layers:
        - {type: dense, units: 4096}
        - relu
        - dropout
        - {type: dense, units: 4096}
        - relu
        - dropout
        - {type: dense, units: $classes}
  layers:
    - {type: features, name: features}
    - {type: adaptive_avg_pool, size: 7}
    - flatten
    - {type: classifier, name: classifier, classes: $classes}
