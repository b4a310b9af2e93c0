// A library that is no plugin.

extern "C" int sample_function() { return 0; }
