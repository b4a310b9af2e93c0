# YOLOv3-tiny. Its outputs are the two raw heads, each with 3 anchors of 5 + 80 numbers at every position.
# `model.classes` rebuilds them for another number of classes.
task:
  type: detect
  head: darknet
  anchors: [[10, 14], [23, 27], [37, 58], [81, 82], [135, 169], [344, 319]]
  masks: [[3, 4, 5], [0, 1, 2]]

model:
  input: [3, 416, 416]
  params: {head_channels: 255}
  blocks:
    unit:
      params: {channels: null, kernel: 3}
      layers:
        - {type: conv, name: conv, channels: $channels, kernel: $kernel, padding: same, bias: false}
        - {type: batch_norm, name: bn}
        - {type: leaky_relu, slope: 0.1}
  layers:
    - {type: unit, name: stage1, channels: 16}
    - {type: max_pool, kernel: 2}
    - {type: unit, name: stage2, channels: 32}
    - {type: max_pool, kernel: 2}
    - {type: unit, name: stage3, channels: 64}
    - {type: max_pool, kernel: 2}
    - {type: unit, name: stage4, channels: 128}
    - {type: max_pool, kernel: 2}
    - {type: unit, name: stage5, channels: 256}
    - {type: max_pool, kernel: 2}
    - {type: unit, name: stage6, channels: 512}
    - {type: max_pool, kernel: 2, stride: 1, padding: same}
    - {type: unit, name: stage7, channels: 1024}
    - {type: unit, name: neck, channels: 256, kernel: 1}
    - {type: unit, name: coarse_features, channels: 512}
    - {type: conv, name: coarse, channels: $head_channels, kernel: 1}
    - {type: unit, name: lateral, from: neck, channels: 128, kernel: 1}
    - {type: upsample, name: enlarged}
    - {type: concat, from: [enlarged, stage5]}
    - {type: unit, name: fine_features, channels: 256}
    - {type: conv, name: fine, channels: $head_channels, kernel: 1}
  outputs: [coarse, fine]
