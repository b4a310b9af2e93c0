lamina_add_test(plugins loader_test.cpp)

add_library(sample_plugin MODULE sample_plugin.cpp)
target_link_libraries(sample_plugin PRIVATE lamina::lamina)

add_library(sample_library MODULE sample_library.cpp)

# The orphan needs a library that it has no path to.
add_library(sample_dependency SHARED sample_library.cpp)
add_library(sample_orphan MODULE sample_library.cpp)
target_link_libraries(sample_orphan PRIVATE sample_dependency)
target_link_options(sample_orphan PRIVATE LINKER:--no-as-needed)
set_target_properties(sample_orphan PROPERTIES SKIP_BUILD_RPATH ON)

set(samples sample_plugin sample_library sample_dependency sample_orphan)
set(sample_dir ${CMAKE_CURRENT_BINARY_DIR}/samples)
set_target_properties(${samples} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${sample_dir})
add_dependencies(test_plugins ${samples})
target_compile_definitions(test_plugins PRIVATE LAMINA_SAMPLE_DIR="${sample_dir}")
