find_package(Boost CONFIG REQUIRED COMPONENTS unit_test_framework)

add_subdirectory(support)

# Tests keep what they compile out of the user's own caches.
set(caches ${PROJECT_BINARY_DIR}/tests/caches)
file(MAKE_DIRECTORY ${caches})
set(LAMINA_TEST_ENVIRONMENT
  LAMINA_CACHE=${caches}/lamina POCL_CACHE_DIR=${caches}/pocl MESA_SHADER_CACHE_DIR=${caches}/mesa)

# lamina_add_test(NAME SOURCE... [APART CASE...]) builds the Boost.Test program test_NAME, which has its `main`
# already, and gives it to CTest as NAME. It runs alone, since the CPU plugin's threads want every core. With
# APART, each CASE is a test of its own instead, and runs beside other such tests.
function(lamina_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" APART)
  add_executable(test_${name} ${test_UNPARSED_ARGUMENTS})
  target_link_libraries(test_${name} PRIVATE lamina_test_support)
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  get_property(plugins GLOBAL PROPERTY LAMINA_PLUGINS)
  if(plugins)
    add_dependencies(test_${name} ${plugins})
  endif()
  if(NOT test_APART)
    add_test(NAME ${name} COMMAND test_${name})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${LAMINA_TEST_ENVIRONMENT}" RUN_SERIAL ON)
  endif()
  foreach(case IN LISTS test_APART)
    add_test(NAME ${name}/${case} COMMAND test_${name} --run_test=${case} --log_level=test_suite)
    set_tests_properties(${name}/${case} PROPERTIES
      ENVIRONMENT "${LAMINA_TEST_ENVIRONMENT}" SKIP_REGULAR_EXPRESSION "because precondition failed" TIMEOUT 3600)
  endforeach()
endfunction()

foreach(folder core model train cli data detect onnx distributed backends compare plugins gpu gpu_kernels embed package cuda)
  add_subdirectory(${folder})
endforeach()
