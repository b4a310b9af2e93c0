# How networks that were trained on ImageNet expect their pictures.
data:
  resize: {fit: crop, crop_share: 0.875}
  normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
