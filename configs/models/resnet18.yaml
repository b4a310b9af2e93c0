# ResNet-18. Its tensors have the names and shapes of torchvision's.
include: [../blocks/resnet.yaml, ../blocks/imagenet.yaml]
task: classify

model:
  input: [3, 224, 224]
  params: {classes: 1000}
  layers:
    - {type: conv, name: conv1, channels: 64, kernel: 7, stride: 2, padding: 3, bias: false}
    - {type: batch_norm, name: bn1}
    - relu
    - {type: max_pool, kernel: 3, stride: 2, padding: 1}
    - {type: basic, name: layer1, repeat: 2, channels: 64}
    - {type: basic, name: layer2, repeat: 2, channels: 128, first: {stride: 2, project: true}}
    - {type: basic, name: layer3, repeat: 2, channels: 256, first: {stride: 2, project: true}}
    - {type: basic, name: layer4, repeat: 2, channels: 512, first: {stride: 2, project: true}}
    - global_avg_pool
    - flatten
    - {type: dense, name: fc, units: $classes}
