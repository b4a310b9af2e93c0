target_sources(lamina_cpu PRIVATE
  map_kernel.cpp
  ports.cpp
  simple_map.cpp
  strip_code.cpp
  strip_idioms.cpp
  strip_map.cpp
  strip_plan.cpp
  totals.cpp)
