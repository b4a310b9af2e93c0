find_package(PkgConfig REQUIRED)
pkg_check_modules(GLES QUIET IMPORTED_TARGET egl glesv2)
if(NOT GLES_FOUND)
  message(STATUS "Leaving out the gles plugin: EGL or GLESv2 was not found")
  return()
endif()

lamina_add_plugin(gles compute_device.cpp compute_program.cpp context.cpp hardware.cpp plugin.cpp
  fragment/bounds.cpp
  fragment/canvas.cpp
  fragment/codec.cpp
  fragment/device.cpp
  fragment/objections.cpp
  fragment/passes.cpp
  fragment/picks.cpp
  fragment/planner.cpp
  fragment/script.cpp
  fragment/sums.cpp
  fragment/tensor.cpp
  # The fragment device prepares weights on the host, with these.
  ../reference/copy.cpp
  ../reference/links.cpp
  ../reference/map.cpp)
target_include_directories(lamina_gles PRIVATE . ..)
target_link_libraries(lamina_gles PRIVATE lamina_gpu_kernels PkgConfig::GLES)
target_compile_definitions(lamina_gles PRIVATE EGL_NO_X11)
