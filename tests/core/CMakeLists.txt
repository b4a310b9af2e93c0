lamina_add_test(core
  collectives_test.cpp
  fusion_test.cpp
  graph_test.cpp
  memory_test.cpp
  placement_test.cpp
  random_graphs_test.cpp
  state_test.cpp)
