# Models that hold every layer between them, by their input. export_test.cpp exports each and imports it
# again, and bench/onnx_models.py runs it in ONNX Runtime.

"[8, null, null]":
  - "{type: conv, channels: 4, kernel: [3, 2], stride: 2, groups: 2, padding: [1, 0, 0, 2], bias: false}"
  - "{type: conv, channels: 4, kernel: 3, dilation: 2, padding: same}, batch_norm"
  - "{type: conv, channels: 4, kernel: 3, stride: 2, padding: same_lower}"
  - "{type: conv_transpose, channels: 4, kernel: 3, stride: 2, padding: 1, output_padding: [1, 0], groups: 2}"
  - "{type: max_pool, kernel: 3, stride: 2, ceil_mode: true}"
  - "{type: max_pool, kernel: 2, stride: 1, padding: [0, 0, 1, 1]}"
  - "{type: avg_pool, kernel: 3, stride: 2, padding: same_upper, count_include_pad: false}"
  - "{type: avg_pool, kernel: 3, stride: 1, padding: 1}"
  - "global_max_pool, flatten, {type: dense, units: 3}, log_softmax"
  - "global_avg_pool, sigmoid, {type: multiply, from: [input, 1]}"
  - "{type: group_norm, groups: 2}"
  - "instance_norm"
  - "{type: instance_norm, affine: true, eps: 0.1}"
  - "{type: local_response_norm, size: 3, alpha: 0.5}"
  - "{type: transpose, order: [0, 2, 3, 1]}, layer_norm, {type: dense, units: 3, last_axis: true}"
  - "relu, tanh, dropout, identity"
  - "relu6"
  - "{type: leaky_relu, slope: 0.2}"
  - "prelu, {type: prelu, per_channel: true}"
  - "{type: clip, max: 0.5}"
  - "gelu, {type: gelu, approximate: tanh}"
  - "mish, silu"
  - "hard_swish, hard_sigmoid"
  - "softmax"
  - "{type: darknet_activation, function: selu}, {type: scale, factor: 2}"
  - "brelu6, sigmoid_like"
  - "tanh, {type: add, from: [0, input], scale: 0.1}, {type: concat, from: [1, input]}"
  - "{type: channel_shuffle, groups: 2}, pixel_shuffle"
  - "{type: slice, axis: 2, start: -5, step: 2}, {type: slice, axis: 3, step: -1}"
  - "{type: pad, padding: [1, 0, 2, 3], value: 1}, {type: pad, padding: 2, mode: reflect}"
  - "{type: pad, axes: [3], padding: [0, 2], mode: replicate}"
  - "upsample, {type: upsample, scale: [3, 2], mode: bilinear}"
  - "{type: resize, size: ['size(input, 2) + 3', 4], mode: linear, coordinates: align_corners}"
  - "{type: resize, scale: 1.5, mode: cubic}"
  - "{type: reshape, shape: [2, -1]}, {type: view, shape: ['size(input, 0) * 2', -1]}"
  - "{type: reduce, op: mean, axes: [1]}, {type: expand, shape: [3, 1, 1]}"
  - "{type: reduce, op: argmax, axes: [1], keep: false}"
  - "{type: cast, to: f16}"
  - "{type: range, stop: 'size(input, 3)', from: []}, {type: formula, from: [input, 0], value: 'where(less(a, 0), pow(a, 2), trunc(a) + b) / size(input, 2)'}"
  - "{type: constant, value: [3, 0, -1], from: []}, {type: gather, from: [input, 0]}"

# With these, the file is for one size.
"[8, 7, 6]":
  - "{type: adaptive_avg_pool, size: [3, 4]}"
  - "{type: adaptive_max_pool, size: [3, 4]}"
  - "{type: adaptive_avg_pool, size: [1, 3]}"
  - "{type: avg_pool, kernel: 2, dilation: 2}"
  - "{type: max_pool, kernel: 2, padding: 1, ceil_mode: true}"
  - "{type: local_response_norm, size: 2, alpha: 0.5}"
  - "{type: pad, padding: 2, mode: circular}"
  - "{type: resize, scale: 0.6, mode: cubic, antialias: true}"
  - "{type: same_pad, kernel: 3, stride: 2}"
  - "{type: tensor, shape: [6, 2], from: []}, {type: matmul, from: [input, 0]}"

"[16, 2, 3]":
  - "{type: block_shuffle, step: 2}"

"[4, null]":
  - "{type: conv, channels: 4, kernel: 3}, {type: max_pool, kernel: 2}, {type: upsample, mode: linear}"

"[8, 3, 4, 5]":
  - "{type: conv, channels: 8, kernel: 2}, {type: avg_pool, kernel: 2}, {type: upsample, mode: trilinear}, pixel_shuffle"

"[6]":
  - "batch_norm, {type: group_norm, groups: 2}, prelu"
