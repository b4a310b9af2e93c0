# Built only on request: cmake --build build --target bench_formulas
add_executable(bench_formulas EXCLUDE_FROM_ALL formulas.cpp)
target_link_libraries(bench_formulas PRIVATE lamina_internal)
target_compile_options(bench_formulas PRIVATE -fno-math-errno -fopenmp-simd -ffp-contract=fast)
