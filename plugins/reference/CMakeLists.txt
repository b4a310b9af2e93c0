lamina_add_plugin(reference conv.cpp copy.cpp links.cpp map.cpp matmul.cpp plugin.cpp pool.cpp resample.cpp)
