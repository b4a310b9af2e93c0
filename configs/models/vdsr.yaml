# VDSR: twenty convolutions that add detail to the luma of a picture which is already enlarged.
task: {type: restore, enlarge: 2}

model:
  input: [1, 41, 41]
  blocks:
    unit:
      layers:
        - {type: conv, name: conv, channels: 64, kernel: 3, padding: same}
        - relu
  layers:
    - {type: unit, name: body, repeat: 19}
    - {type: conv, name: tail, channels: 1, kernel: 3, padding: same}
    - {type: add, from: [tail, input]}
