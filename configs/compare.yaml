# ResNet-20 on the CPU, OpenCL and OpenGL ES, layer by layer, with a page of charts:
#   lamina compare configs/compare.yaml --html compare.html
# For your own model, put `model: {import: FILE}` in the place of the include.
include: models/resnet20.yaml

compare:
  backends: [cpu, opencl, gles, gles@fp16]
  batch: 8                        # of random data; or name a picture or a .npy file as `input`
  train: false                    # true compares gradients too, which fp16 has none of
