find_package(Boost CONFIG REQUIRED)
target_link_libraries(lamina PRIVATE Boost::headers)

target_sources(lamina PRIVATE
  compilation.cpp
  elect_encodings.cpp
  elect_orders.cpp
  flat_regions.cpp
  fold_scales.cpp
  fuse.cpp
  groups.cpp
  hoist.cpp
  layouts.cpp
  limits.cpp
  memory.cpp
  merge_copies.cpp
  order_writes.cpp
  pack_blocks.cpp
  pieces.cpp
  place.cpp
  plan_drawing.cpp
  recompute.cpp
  simplify.cpp
  update_early.cpp
  views.cpp
  wishes.cpp)
