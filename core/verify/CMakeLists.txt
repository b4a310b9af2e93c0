target_sources(lamina PRIVATE tensors.cpp)
