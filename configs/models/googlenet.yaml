# GoogLeNet as torchvision has it, with its tensors' names: batch norm, 3x3 in place of 5x5, and here no
# auxiliary classifiers.
include: [../blocks/inception.yaml, ../blocks/imagenet.yaml]
task: classify

model:
  input: [3, 224, 224]
  params: {classes: 1000}
  blocks:
    narrowed:
      params: {width: null, channels: null}
      layers:
        - {type: unit, channels: $width}
        - {type: unit, channels: $channels, kernel: 3}
    pooled:
      params: {channels: null}
      layers:
        - {type: max_pool, kernel: 3, stride: 1, padding: 1}
        - {type: unit, channels: $channels}
    inception:
      # The channels of the four branches, and the widths inside the middle two.
      params: {c1: null, w2: null, c2: null, w3: null, c3: null, c4: null}
      layers:
        - {type: unit, name: branch1, channels: $c1}
        - {type: narrowed, name: branch2, from: input, width: $w2, channels: $c2}
        - {type: narrowed, name: branch3, from: input, width: $w3, channels: $c3}
        - {type: pooled, name: branch4, from: input, channels: $c4}
        - {type: concat, from: [branch1, branch2, branch3, branch4]}
  layers:
    - {type: unit, name: conv1, channels: 64, kernel: 7, stride: 2}
    - {type: max_pool, kernel: 3, stride: 2, ceil_mode: true}
    - {type: unit, name: conv2, channels: 64}
    - {type: unit, name: conv3, channels: 192, kernel: 3}
    - {type: max_pool, kernel: 3, stride: 2, ceil_mode: true}
    - {type: inception, name: inception3a, c1: 64, w2: 96, c2: 128, w3: 16, c3: 32, c4: 32}
    - {type: inception, name: inception3b, c1: 128, w2: 128, c2: 192, w3: 32, c3: 96, c4: 64}
    - {type: max_pool, kernel: 3, stride: 2, ceil_mode: true}
    - {type: inception, name: inception4a, c1: 192, w2: 96, c2: 208, w3: 16, c3: 48, c4: 64}
    - {type: inception, name: inception4b, c1: 160, w2: 112, c2: 224, w3: 24, c3: 64, c4: 64}
    - {type: inception, name: inception4c, c1: 128, w2: 128, c2: 256, w3: 24, c3: 64, c4: 64}
    - {type: inception, name: inception4d, c1: 112, w2: 144, c2: 288, w3: 32, c3: 64, c4: 64}
    - {type: inception, name: inception4e, c1: 256, w2: 160, c2: 320, w3: 32, c3: 128, c4: 128}
    - {type: max_pool, kernel: 2, ceil_mode: true}
    - {type: inception, name: inception5a, c1: 256, w2: 160, c2: 320, w3: 32, c3: 128, c4: 128}
    - {type: inception, name: inception5b, c1: 384, w2: 192, c2: 384, w3: 48, c3: 128, c4: 128}
    - global_avg_pool
    - flatten
    - {type: dropout, rate: 0.2}
    - {type: dense, name: fc, units: $classes}

data:
  normalize: {mean: 0.5, std: 0.5}
