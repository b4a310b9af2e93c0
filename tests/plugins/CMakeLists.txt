lamina_add_test(plugins loader_test.cpp partial_test.cpp program_test.cpp)
target_link_libraries(test_plugins PRIVATE lamina_test_workspace)

add_library(sample_plugin MODULE sample_plugin.cpp)
target_link_libraries(sample_plugin PRIVATE lamina::plugin)

# Built with another std::string. One gets as far as its descriptor; the other passes Lamina a string.
add_library(sample_old_strings MODULE sample_plugin.cpp)
add_library(sample_old_caller MODULE sample_caller.cpp)
foreach(sample sample_old_strings sample_old_caller)
  target_link_libraries(${sample} PRIVATE lamina::plugin)
  target_compile_definitions(${sample} PRIVATE _GLIBCXX_USE_CXX11_ABI=0)
endforeach()

add_library(sample_unbound MODULE sample_unbound.cpp)

add_library(sample_library MODULE sample_library.cpp)

# The orphan needs a library that it has no path to.
add_library(sample_dependency SHARED sample_library.cpp)
add_library(sample_orphan MODULE sample_library.cpp)
target_link_libraries(sample_orphan PRIVATE sample_dependency)
target_link_options(sample_orphan PRIVATE LINKER:--no-as-needed)
set_target_properties(sample_orphan PROPERTIES SKIP_BUILD_RPATH ON)

set(samples
  sample_plugin sample_old_strings sample_old_caller sample_unbound sample_library sample_dependency sample_orphan)
set(sample_dir ${CMAKE_CURRENT_BINARY_DIR}/samples)
set_target_properties(${samples} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${sample_dir})
add_dependencies(test_plugins ${samples})
target_compile_definitions(test_plugins PRIVATE LAMINA_SAMPLE_DIR="${sample_dir}")
