target_sources(lamina_cpu PRIVATE
  filters.cpp
  folding.cpp
  kernel.cpp
  resident.cpp
  split.cpp
  streamed.cpp
  tile_ports.cpp
  tiling.cpp
  winograd.cpp)
