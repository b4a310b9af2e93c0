target_sources(lamina PRIVATE classify.cpp regress.cpp restore.cpp scorer.cpp task.cpp)
add_subdirectory(detect)
