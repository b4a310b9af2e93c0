find_package(Boost CONFIG REQUIRED COMPONENTS filesystem)

target_sources(lamina PRIVATE
  backends.cpp
  binding.cpp
  cores.cpp
  device.cpp
  engine.cpp
  guards.cpp
  plugins.cpp
  ranges.cpp
  replay.cpp
  scratch.cpp
  storage.cpp
  team.cpp
  threads.cpp)
target_link_libraries(lamina PRIVATE Boost::filesystem ${CMAKE_DL_LIBS})
