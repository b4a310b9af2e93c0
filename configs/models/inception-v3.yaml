# Inception-v3 without its auxiliary classifier. Its tensors have the names and shapes of torchvision's.
include: [../blocks/inception.yaml, ../blocks/imagenet.yaml]
task: classify

model:
  input: [3, 299, 299]
  params: {classes: 1000}
  blocks:
    mixed_35:
      params: {pooled: 64}
      layers:
        - {type: unit, name: branch1x1, channels: 64}
        - {type: unit, name: branch5x5_1, from: input, channels: 48}
        - {type: unit, name: branch5x5_2, channels: 64, kernel: 5}
        - {type: unit, name: branch3x3dbl_1, from: input, channels: 64}
        - {type: unit, name: branch3x3dbl_2, channels: 96, kernel: 3}
        - {type: unit, name: branch3x3dbl_3, channels: 96, kernel: 3}
        - {type: avg_pool, from: input, kernel: 3, stride: 1, padding: 1}
        - {type: unit, name: branch_pool, channels: $pooled}
        - {type: concat, from: [branch1x1, branch5x5_2, branch3x3dbl_3, branch_pool]}
    halve_35:
      layers:
        - {type: unit, name: branch3x3, channels: 384, kernel: 3, stride: 2, padding: valid}
        - {type: unit, name: branch3x3dbl_1, from: input, channels: 64}
        - {type: unit, name: branch3x3dbl_2, channels: 96, kernel: 3}
        - {type: unit, name: branch3x3dbl_3, channels: 96, kernel: 3, stride: 2, padding: valid}
        - {type: max_pool, name: pool, from: input, kernel: 3, stride: 2}
        - {type: concat, from: [branch3x3, branch3x3dbl_3, pool]}
    mixed_17:
      params: {width: null}
      layers:
        - {type: unit, name: branch1x1, channels: 192}
        - {type: unit, name: branch7x7_1, from: input, channels: $width}
        - {type: unit, name: branch7x7_2, channels: $width, kernel: [1, 7]}
        - {type: unit, name: branch7x7_3, channels: 192, kernel: [7, 1]}
        - {type: unit, name: branch7x7dbl_1, from: input, channels: $width}
        - {type: unit, name: branch7x7dbl_2, channels: $width, kernel: [7, 1]}
        - {type: unit, name: branch7x7dbl_3, channels: $width, kernel: [1, 7]}
        - {type: unit, name: branch7x7dbl_4, channels: $width, kernel: [7, 1]}
        - {type: unit, name: branch7x7dbl_5, channels: 192, kernel: [1, 7]}
        - {type: avg_pool, from: input, kernel: 3, stride: 1, padding: 1}
        - {type: unit, name: branch_pool, channels: 192}
        - {type: concat, from: [branch1x1, branch7x7_3, branch7x7dbl_5, branch_pool]}
    halve_17:
      layers:
        - {type: unit, name: branch3x3_1, channels: 192}
        - {type: unit, name: branch3x3_2, channels: 320, kernel: 3, stride: 2, padding: valid}
        - {type: unit, name: branch7x7x3_1, from: input, channels: 192}
        - {type: unit, name: branch7x7x3_2, channels: 192, kernel: [1, 7]}
        - {type: unit, name: branch7x7x3_3, channels: 192, kernel: [7, 1]}
        - {type: unit, name: branch7x7x3_4, channels: 192, kernel: 3, stride: 2, padding: valid}
        - {type: max_pool, name: pool, from: input, kernel: 3, stride: 2}
        - {type: concat, from: [branch3x3_2, branch7x7x3_4, pool]}
    mixed_8:
      layers:
        - {type: unit, name: branch1x1, channels: 320}
        - {type: unit, name: branch3x3_1, from: input, channels: 384}
        - {type: unit, name: branch3x3_2a, channels: 384, kernel: [1, 3]}
        - {type: unit, name: branch3x3_2b, from: branch3x3_1, channels: 384, kernel: [3, 1]}
        - {type: unit, name: branch3x3dbl_1, from: input, channels: 448}
        - {type: unit, name: branch3x3dbl_2, channels: 384, kernel: 3}
        - {type: unit, name: branch3x3dbl_3a, channels: 384, kernel: [1, 3]}
        - {type: unit, name: branch3x3dbl_3b, from: branch3x3dbl_2, channels: 384, kernel: [3, 1]}
        - {type: avg_pool, from: input, kernel: 3, stride: 1, padding: 1}
        - {type: unit, name: branch_pool, channels: 192}
        - {type: concat, from: [branch1x1, branch3x3_2a, branch3x3_2b, branch3x3dbl_3a, branch3x3dbl_3b, branch_pool]}
  layers:
    - {type: unit, name: Conv2d_1a_3x3, channels: 32, kernel: 3, stride: 2, padding: valid}
    - {type: unit, name: Conv2d_2a_3x3, channels: 32, kernel: 3, padding: valid}
    - {type: unit, name: Conv2d_2b_3x3, channels: 64, kernel: 3}
    - {type: max_pool, kernel: 3, stride: 2}
    - {type: unit, name: Conv2d_3b_1x1, channels: 80}
    - {type: unit, name: Conv2d_4a_3x3, channels: 192, kernel: 3, padding: valid}
    - {type: max_pool, kernel: 3, stride: 2}
    - {type: mixed_35, name: Mixed_5b, pooled: 32}
    - {type: mixed_35, name: Mixed_5c}
    - {type: mixed_35, name: Mixed_5d}
    - {type: halve_35, name: Mixed_6a}
    - {type: mixed_17, name: Mixed_6b, width: 128}
    - {type: mixed_17, name: Mixed_6c, width: 160}
    - {type: mixed_17, name: Mixed_6d, width: 160}
    - {type: mixed_17, name: Mixed_6e, width: 192}
    - {type: halve_17, name: Mixed_7a}
    - {type: mixed_8, name: Mixed_7b}
    - {type: mixed_8, name: Mixed_7c}
    - global_avg_pool
    - flatten
    - dropout
    - {type: dense, name: fc, units: $classes}

data:
  normalize: {mean: 0.5, std: 0.5}
