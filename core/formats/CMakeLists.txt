find_package(nlohmann_json REQUIRED)
find_package(yaml-cpp REQUIRED)

target_sources(lamina PRIVATE
  config_file.cpp event_log.cpp files.cpp model_file.cpp npy.cpp safetensors.cpp stored_types.cpp yaml.cpp)
# yaml-cpp put its target in a namespace with version 0.8.
target_link_libraries(lamina PRIVATE
  nlohmann_json::nlohmann_json $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)

foreach(folder beatmup darknet onnx)
  add_subdirectory(${folder})
endforeach()
