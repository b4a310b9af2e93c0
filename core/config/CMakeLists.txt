target_sources(lamina PRIVATE budget.cpp keys.cpp options.cpp setting.cpp spelling.cpp)
