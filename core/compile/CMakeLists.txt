find_package(Boost CONFIG REQUIRED)
target_link_libraries(lamina PRIVATE Boost::headers)

target_sources(lamina PRIVATE
  compilation.cpp
  fold_scales.cpp
  fuse.cpp
  groups.cpp
  hoist.cpp
  layouts.cpp
  memory.cpp
  order_writes.cpp
  place.cpp
  simplify.cpp
  views.cpp)
