set(sources
  depthwise.cpp
  dots.cpp
  packing.cpp
  plane.cpp
  product.cpp
  simd.cpp
  strip.cpp
  tap_product.cpp
  window.cpp
  winograd.cpp)
target_sources(lamina_cpu PRIVATE ${sources})

# On Arm there is only NEON: SVE's vectors have no size when they are compiled, and the kernels keep theirs in arrays.
# Highway's NEON code asks for +crypto, and g++ inlines it into the standard library's only if that has it too.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set_source_files_properties(${sources} TARGET_DIRECTORY lamina_cpu PROPERTIES
    COMPILE_DEFINITIONS HWY_COMPILE_ONLY_STATIC COMPILE_OPTIONS -march=armv8-a+crypto)
else()
  set_source_files_properties(${sources} TARGET_DIRECTORY lamina_cpu PROPERTIES
    COMPILE_DEFINITIONS HWY_DISABLED_TARGETS=HWY_SSSE3)
endif()
