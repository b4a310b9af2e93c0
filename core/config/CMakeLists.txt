target_sources(lamina PRIVATE budget.cpp options.cpp setting.cpp spelling.cpp)
