target_sources(lamina PRIVATE import.cpp layers.cpp network.cpp sections.cpp)
