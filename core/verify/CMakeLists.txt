set(case_tables activation_cases.cpp chain_cases.cpp copy_cases.cpp graph_json.cpp layer_cases.cpp map_cases.cpp
                precision.cpp product_cases.cpp reduce_cases.cpp sampling_cases.cpp)
target_sources(lamina PRIVATE
  case_file.cpp cases.cpp child_process.cpp conformance.cpp fragment.cpp isolation.cpp sensitivity.cpp tensors.cpp
  trial.cpp ${case_tables}
  compare/answers.cpp compare/comparison.cpp compare/diagnosis.cpp compare/record.cpp compare/settings.cpp
  compare/survey.cpp)

# The tables only describe graphs: optimising them would slow the build and speed up nothing.
set_source_files_properties(${case_tables} TARGET_DIRECTORY lamina PROPERTIES COMPILE_OPTIONS -O0)

# A shared library's functions are otherwise not inlined, and these call one for every element.
set_source_files_properties(tensors.cpp TARGET_DIRECTORY lamina PROPERTIES
  COMPILE_OPTIONS -fno-semantic-interposition)
