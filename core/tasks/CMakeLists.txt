target_sources(lamina PRIVATE classify.cpp regress.cpp scorer.cpp task.cpp)
