find_package(nlohmann_json REQUIRED)
find_program(LAMINA_MPIEXEC NAMES mpiexec.mpich mpiexec.hydra)
if(NOT TARGET lamina_mpi OR NOT LAMINA_MPIEXEC)
  add_test(NAME distributed COMMAND ${CMAKE_COMMAND} -E echo "Skipped: MPICH was not found")
  set_tests_properties(distributed PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
  return()
endif()

add_library(distributed_plugin MODULE parts_plugin.cpp)
target_link_libraries(distributed_plugin PRIVATE lamina)
set_target_properties(distributed_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

lamina_add_test(distributed cluster.cpp failures_test.cpp resume_test.cpp rules_test.cpp same_answer_test.cpp)
target_link_libraries(test_distributed PRIVATE lamina_test_workspace nlohmann_json::nlohmann_json)
target_compile_definitions(test_distributed PRIVATE
  LAMINA_MPIEXEC="${LAMINA_MPIEXEC}"
  LAMINA_PARTS_PLUGIN="$<TARGET_FILE:distributed_plugin>")
add_dependencies(test_distributed distributed_plugin)
