# DRRN with one recursive block of nine units (B1U9), without batch norm or biases. Every unit has the same two
# convolutions, and adds the head's result. Like VDSR, it works on luma that is already enlarged.
task: {type: restore, enlarge: 2}

model:
  input: [1, 31, 31]
  blocks:
    unit:
      layers:
        - relu
        - {type: conv, name: conv1, channels: 128, kernel: 3, padding: same, bias: false}
        - relu
        - {type: conv, name: conv2, channels: 128, kernel: 3, padding: same, bias: false}
  layers:
    - {type: conv, name: head, channels: 128, kernel: 3, padding: same, bias: false}
    - {type: unit, name: unit1}
    - {type: add, from: [unit1, head]}
    - {type: unit, name: unit2, share: unit1}
    - {type: add, from: [unit2, head]}
    - {type: unit, name: unit3, share: unit1}
    - {type: add, from: [unit3, head]}
    - {type: unit, name: unit4, share: unit1}
    - {type: add, from: [unit4, head]}
    - {type: unit, name: unit5, share: unit1}
    - {type: add, from: [unit5, head]}
    - {type: unit, name: unit6, share: unit1}
    - {type: add, from: [unit6, head]}
    - {type: unit, name: unit7, share: unit1}
    - {type: add, from: [unit7, head]}
    - {type: unit, name: unit8, share: unit1}
    - {type: add, from: [unit8, head]}
    - {type: unit, name: unit9, share: unit1}
    - {type: add, from: [unit9, head]}
    - relu
    - {type: conv, name: tail, channels: 1, kernel: 3, padding: same, bias: false}
    - {type: add, from: [tail, input]}
