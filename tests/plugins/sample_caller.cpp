// A library that passes Lamina a string, as every layer does that reads an option.

#include <lamina/options.hpp>

extern "C" bool sample_has_key(lamina::Options& options) { return options.has("key"); }
