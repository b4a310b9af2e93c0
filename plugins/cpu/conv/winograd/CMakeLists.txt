target_sources(lamina_cpu PRIVATE
  filters.cpp
  tiling.cpp
  winograd.cpp)
