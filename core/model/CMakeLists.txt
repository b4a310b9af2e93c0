target_sources(lamina PRIVATE blocks.cpp description.cpp network.cpp parameter.cpp)
