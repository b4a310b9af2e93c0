target_sources(lamina_cpu PRIVATE
  block.cpp
  chain.cpp
  division.cpp
  inner_tensor.cpp
  pointwise.cpp
  slice.cpp)
