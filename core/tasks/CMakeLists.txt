target_sources(lamina PRIVATE classify.cpp regress.cpp task.cpp)
