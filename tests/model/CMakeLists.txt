lamina_add_test(model
  config_test.cpp description_test.cpp formats_test.cpp gradients_test.cpp helpers.cpp layers_test.cpp)
