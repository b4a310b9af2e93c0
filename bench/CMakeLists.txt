# Built only on request: cmake --build build --target bench_formulas
add_executable(bench_formulas EXCLUDE_FROM_ALL formulas.cpp)
target_link_libraries(bench_formulas PRIVATE lamina_internal)
target_compile_options(bench_formulas PRIVATE -fno-math-errno -fopenmp-simd -ffp-contract=fast)

# Likewise: cmake --build build --target bench_convgemm
find_package(CLBlast CONFIG QUIET)
if(CLBlast_FOUND AND TARGET lamina_opencl)
  add_executable(bench_convgemm EXCLUDE_FROM_ALL convgemm.cpp)
  target_link_libraries(bench_convgemm PRIVATE lamina_internal lamina_opencl_api clblast)
  add_dependencies(bench_convgemm lamina_opencl)
endif()

# Likewise: cmake --build build --target bench_embedding
add_executable(bench_embedding EXCLUDE_FROM_ALL embedding.cpp)
target_link_libraries(bench_embedding PRIVATE lamina_internal lamina::lamina)

# bench/run builds these two.
add_executable(bench_api EXCLUDE_FROM_ALL api.cpp)
target_link_libraries(bench_api PRIVATE lamina::lamina)

add_executable(bench_ceilings EXCLUDE_FROM_ALL ceilings.cpp)
target_link_libraries(bench_ceilings PRIVATE lamina_internal)
target_compile_options(bench_ceilings PRIVATE -march=native -ffp-contract=fast)
