target_sources(lamina PRIVATE answer.cpp loaded_model.cpp model.cpp pixels.cpp prediction_queue.cpp)
