# A small EDSR that enlarges pictures twice. It learns from T91 and is validated on Set5, or on any two folders:
#   lamina train configs/super-resolution.yaml data.train.path=photos data.val.path=others
#   lamina predict runs/super-resolution-1/best.safetensors small.png --out large
task: restore

model:
  input: [3, 24, 24]  # of a training patch; the trained model takes any size
  blocks:
    residual:
      layers:
        - {type: conv, name: conv1, channels: 32, kernel: 3, padding: same}
        - relu
        - {type: conv, name: conv2, channels: 32, kernel: 3, padding: same}
        - {type: add, from: [conv2, input]}
  layers:
    - {type: conv, name: head, channels: 32, kernel: 3, padding: same}
    - {type: residual, name: body, repeat: 4}
    - {type: conv, name: body_end, channels: 32, kernel: 3, padding: same}
    - {type: add, from: [body_end, head]}
    - {type: conv, name: upsample, channels: 64, kernel: 3, padding: same}
    - {type: pixel_shuffle, scale: 2}
    - {type: conv, name: tail, channels: 3, kernel: 3, padding: same}

data:
  normalize: {mean: 0.45, std: 0.25}
  train: {type: super_resolution, path: ../data/t91, patches: 4000}
  val: {type: super_resolution, path: ../data/set5}
  augment: {flip: horizontal, turn: true}

train:
  epochs: 8
  batch: 8
  loss: mae
  optimizer: {type: adam, lr: 0.002}
  schedule: {type: cosine, warmup: 0.05}
