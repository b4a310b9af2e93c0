# Never built: it tells the linter and editors how the example's files compile.
file(GLOB example_sources ${PROJECT_SOURCE_DIR}/plugins/example/*.cpp)
add_library(example_for_tools OBJECT EXCLUDE_FROM_ALL ${example_sources})
target_link_libraries(example_for_tools PRIVATE lamina::plugin)

if(NOT LAMINA_INSTALL)
  return()
endif()

set(prefix "${CMAKE_CURRENT_BINARY_DIR}/moved elsewhere")
add_test(NAME package/install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR} "${prefix}")
set_tests_properties(package/install PROPERTIES FIXTURES_SETUP installed ENVIRONMENT "${LAMINA_TEST_ENVIRONMENT}")

# A sanitized library cannot be loaded by a program that was built without the sanitizer.
string(REGEX MATCH -fsanitize sanitized "${CMAKE_CXX_FLAGS}")
foreach(compiler g++ clang++)
  add_test(NAME package/${compiler} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/use "${prefix}" ${compiler})
  set_tests_properties(package/${compiler} PROPERTIES
    FIXTURES_REQUIRED installed
    ENVIRONMENT "${LAMINA_TEST_ENVIRONMENT}"
    SKIP_RETURN_CODE 77
    DISABLED $<BOOL:${sanitized}>)
endforeach()
