target_sources(lamina_cpu PRIVATE
  depthwise.cpp
  row_filter.cpp)
