# EDSR baseline: 16 residual blocks of 64 channels, enlarging twice. It has no mean-shift layers.
task: restore

model:
  input: [3, 48, 48]
  blocks:
    residual:
      params: {channels: 64, scale: 1}
      layers:
        - {type: conv, name: conv1, channels: $channels, kernel: 3, padding: same}
        - relu
        - {type: conv, name: conv2, channels: $channels, kernel: 3, padding: same}
        - {type: add, from: [conv2, input], scale: $scale}
  layers:
    - {type: conv, name: head, channels: 64, kernel: 3, padding: same}
    - {type: residual, name: body, repeat: 16}
    - {type: conv, name: body_end, channels: 64, kernel: 3, padding: same}
    - {type: add, from: [body_end, head]}
    - {type: conv, name: upsample, channels: 256, kernel: 3, padding: same}
    - {type: pixel_shuffle, scale: 2}
    - {type: conv, name: tail, channels: 3, kernel: 3, padding: same}
