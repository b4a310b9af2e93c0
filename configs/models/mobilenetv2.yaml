# MobileNetV2 at width 1. Its tensors have the names and shapes of torchvision's.
include: ../blocks/imagenet.yaml
task: classify

model:
  input: [3, 224, 224]
  params: {classes: 1000}
  blocks:
    unit:
      params: {channels: null, kernel: 1, stride: 1, groups: 1}
      layers:
        - {type: conv, channels: $channels, kernel: $kernel, stride: $stride, groups: $groups, padding: same, bias: false}
        - batch_norm
        - relu6
    separable:
      layers:
        - {type: unit, channels: 32, kernel: 3, groups: 32}
        - {type: conv, channels: 16, kernel: 1, bias: false}
        - batch_norm
    first_stage:
      layers:
        - {type: separable, name: conv}
    bottleneck:
      params: {width: null, channels: null, stride: null}
      layers:
        - {type: unit, channels: $width}
        - {type: unit, channels: $width, kernel: 3, stride: $stride, groups: $width}
        - {type: conv, channels: $channels, kernel: 1, bias: false}
        - batch_norm
    inverted:
      # `width` is six times the channels that come in.
      params: {width: null, channels: null, stride: 1, residual: false}
      layers:
        - {type: bottleneck, name: conv, width: $width, channels: $channels, stride: $stride}
        - {type: add, from: [conv, input], when: $residual}
    features:
      layers:
        - {type: unit, channels: 32, kernel: 3, stride: 2}
        - first_stage
        - {type: inverted, width: 96, channels: 24, stride: 2}
        - {type: inverted, width: 144, channels: 24, residual: true}
        - {type: inverted, width: 144, channels: 32, stride: 2}
        - {type: inverted, width: 192, channels: 32, residual: true}
        - {type: inverted, width: 192, channels: 32, residual: true}
        - {type: inverted, width: 192, channels: 64, stride: 2}
        - {type: inverted, width: 384, channels: 64, residual: true}
        - {type: inverted, width: 384, channels: 64, residual: true}
        - {type: inverted, width: 384, channels: 64, residual: true}
        - {type: inverted, width: 384, channels: 96}
        - {type: inverted, width: 576, channels: 96, residual: true}
        - {type: inverted, width: 576, channels: 96, residual: true}
        - {type: inverted, width: 576, channels: 160, stride: 2}
        - {type: inverted, width: 960, channels: 160, residual: true}
        - {type: inverted, width: 960, channels: 160, residual: true}
        - {type: inverted, width: 960, channels: 320}
        - {type: unit, channels: 1280}
    classifier:
      params: {classes: null}
      layers:
        - {type: dropout, rate: 0.2}
        - {type: dense, units: $classes}
  layers:
    - {type: features, name: features}
    - global_avg_pool
    - flatten
    - {type: classifier, name: classifier, classes: $classes}
