target_sources(lamina_cpu PRIVATE
  block.cpp
  chain.cpp
  dense_filter.cpp
  division.cpp
  inner_tensor.cpp
  link.cpp
  pooled.cpp
  ring.cpp
  slice.cpp)
