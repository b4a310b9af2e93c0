# ResNet-20 for 32x32 images, with 1x1 projection shortcuts.
include: ../blocks/resnet.yaml
task: classify

model:
  input: [3, 32, 32]
  params: {classes: 10}
  layers:
    - {type: conv, name: conv1, channels: 16, kernel: 3, padding: 1, bias: false}
    - {type: batch_norm, name: bn1}
    - relu
    - {type: basic, name: layer1, repeat: 3, channels: 16}
    - {type: basic, name: layer2, repeat: 3, channels: 32, first: {stride: 2, project: true}}
    - {type: basic, name: layer3, repeat: 3, channels: 64, first: {stride: 2, project: true}}
    - global_avg_pool
    - flatten
    - {type: dense, name: fc, units: $classes}
