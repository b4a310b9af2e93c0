target_sources(lamina PRIVATE
  activations.cpp batch_norm.cpp builtin.cpp cropping.cpp dropout.cpp formula.cpp general.cpp linear.cpp
  losses.cpp merging.cpp peers.cpp pooling.cpp reshaping.cpp resizing.cpp sample_norms.cpp shapes.cpp
  window.cpp)
