# The residual block of the shallower ResNets, with torchvision's names.
model:
  blocks:
    projection:
      params: {channels: null, stride: 1}
      layers:
        - {type: conv, channels: $channels, kernel: 1, stride: $stride, bias: false}
        - batch_norm
    basic:
      # Set `project` where the block changes the channels or the size.
      params: {channels: null, stride: 1, project: false}
      layers:
        - {type: conv, name: conv1, channels: $channels, kernel: 3, stride: $stride, padding: 1, bias: false}
        - {type: batch_norm, name: bn1}
        - relu
        - {type: conv, name: conv2, channels: $channels, kernel: 3, padding: 1, bias: false}
        - {type: batch_norm, name: bn2}
        - {type: projection, name: downsample, from: input, when: $project, channels: $channels, stride: $stride}
        - {type: add, from: [bn2, downsample]}
        - relu
