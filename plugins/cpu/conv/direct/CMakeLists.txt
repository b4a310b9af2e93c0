target_sources(lamina_cpu PRIVATE
  bands.cpp
  direct.cpp
  stencil.cpp
  weight_grad.cpp)
