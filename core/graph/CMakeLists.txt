target_sources(lamina PRIVATE
  build_collectives.cpp
  build_copies.cpp
  build_maps.cpp
  build_products.cpp
  build_sampling.cpp
  expr.cpp
  flat.cpp
  formulas.cpp
  geometry.cpp
  gradient_rules.cpp
  gradients.cpp
  graph.cpp
  map_gradient.cpp
  ops.cpp
  taps.cpp
  tensor.cpp
  value.cpp)
