target_sources(lamina PRIVATE
  backends.cpp
  binding.cpp
  device.cpp
  engine.cpp
  replay.cpp
  storage.cpp)
