find_package(Boost CONFIG REQUIRED COMPONENTS program_options)
find_package(nlohmann_json REQUIRED)

add_executable(lamina_program
  bench.cpp
  calibrate.cpp
  check.cpp
  check_subject.cpp
  command_line.cpp
  compare.cpp
  comparison_page.cpp
  comparison_text.cpp
  config_flags.cpp
  configs.cpp
  eval.cpp
  export.cpp
  graphviz.cpp
  inspect.cpp
  invocation.cpp
  json.cpp
  main.cpp
  model_output.cpp
  plugins.cpp
  predict.cpp
  progress_bar.cpp
  shell.cpp
  stop_signals.cpp
  text.cpp
  train.cpp)
set_target_properties(lamina_program PROPERTIES OUTPUT_NAME lamina)
add_executable(lamina::program ALIAS lamina_program)
lamina_set_runpath(lamina_program "$ORIGIN/${lamina_program_to_library}")
target_compile_definitions(lamina_program PRIVATE LAMINA_VERSION="${PROJECT_VERSION}")
target_link_libraries(lamina_program PRIVATE lamina_internal Boost::program_options nlohmann_json::nlohmann_json)
add_dependencies(lamina_program lamina_onnx)
