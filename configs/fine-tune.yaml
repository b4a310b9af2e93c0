# Fine-tunes an ImageNet ResNet-18, such as timm/resnet18.a1_in1k, on a folder of class folders:
#   lamina train configs/fine-tune.yaml --weights resnet18.safetensors data.train.path=photos
# A tenth of the photos is held out, unless data.val is given.
include: models/resnet18.yaml

model:
  weights: resnet18.safetensors
  classes: auto

data:
  augment: {resized_crop: {area: [0.35, 1]}, flip: horizontal}
  train: {type: image_folder, path: photos}

train:
  epochs: 8
  batch: 16
  loss: {type: cross_entropy, label_smoothing: 0.1}
  optimizer: {type: adamw, lr: 5e-4}
  multipliers: {match: fc, lr: 30}  # The new head has all to learn.
  freeze: "*.running_*"  # Batch norm keeps its statistics, which a few photos would only spoil.
  schedule: {type: cosine, warmup: 0.15}
