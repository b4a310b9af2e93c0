target_sources(lamina PRIVATE blocks.cpp description.cpp head.cpp network.cpp parameter.cpp pins.cpp sizes.cpp)
