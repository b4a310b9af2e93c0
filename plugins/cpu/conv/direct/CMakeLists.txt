target_sources(lamina_cpu PRIVATE
  bands.cpp
  direct.cpp
  filters.cpp
  operand.cpp
  slide.cpp
  split.cpp
  stencil.cpp
  weight_grad.cpp)
