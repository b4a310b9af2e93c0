# ResNet-50, with the stride on each block's 3x3 layer. Its tensors have the names and shapes of torchvision's.
include: [../blocks/resnet.yaml, ../blocks/imagenet.yaml]
task: classify

model:
  input: [3, 224, 224]
  params: {classes: 1000}
  blocks:
    bottleneck:
      # Set `project` where the block changes the channels or the size.
      params: {width: null, channels: null, stride: 1, project: false}
      layers:
        - {type: conv, name: conv1, channels: $width, kernel: 1, bias: false}
        - {type: batch_norm, name: bn1}
        - relu
        - {type: conv, name: conv2, channels: $width, kernel: 3, stride: $stride, padding: 1, bias: false}
        - {type: batch_norm, name: bn2}
        - relu
        - {type: conv, name: conv3, channels: $channels, kernel: 1, bias: false}
        - {type: batch_norm, name: bn3}
        - {type: projection, name: downsample, from: input, when: $project, channels: $channels, stride: $stride}
        - {type: add, from: [bn3, downsample]}
        - relu
  layers:
    - {type: conv, name: conv1, channels: 64, kernel: 7, stride: 2, padding: 3, bias: false}
    - {type: batch_norm, name: bn1}
    - relu
    - {type: max_pool, kernel: 3, stride: 2, padding: 1}
    - {type: bottleneck, name: layer1, repeat: 3, width: 64, channels: 256, first: {project: true}}
    - {type: bottleneck, name: layer2, repeat: 4, width: 128, channels: 512, first: {stride: 2, project: true}}
    - {type: bottleneck, name: layer3, repeat: 6, width: 256, channels: 1024, first: {stride: 2, project: true}}
    - {type: bottleneck, name: layer4, repeat: 3, width: 512, channels: 2048, first: {stride: 2, project: true}}
    - global_avg_pool
    - flatten
    - {type: dense, name: fc, units: $classes}
