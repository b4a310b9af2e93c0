target_sources(lamina PRIVATE budget.cpp installation.cpp keys.cpp options.cpp setting.cpp spelling.cpp)
set_source_files_properties(installation.cpp TARGET_DIRECTORY lamina
  PROPERTIES COMPILE_DEFINITIONS LAMINA_DATA_FOLDER="${lamina_library_to_data}")
