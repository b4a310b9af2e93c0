# The Fashion-MNIST network with SiLU, average pooling and no dropout. No rounding can flip a choice in
# it, so two correct programs stay together over many steps.
task: classify

model:
  input: [1, 28, 28]
  blocks:
    unit:
      params: {channels: 32}
      layers:
        - {type: conv, name: conv, channels: $channels, kernel: 3, padding: same, bias: false}
        - {type: batch_norm, name: bn}
        - silu
  layers:
    - {type: unit, name: stage1, repeat: 2}
    - {type: avg_pool, kernel: 2}
    - {type: unit, name: stage2, repeat: 2, channels: 64}
    - {type: avg_pool, kernel: 2}
    - flatten
    - {type: dense, name: hidden, units: 128}
    - silu
    - {type: dense, name: head, units: 10}
