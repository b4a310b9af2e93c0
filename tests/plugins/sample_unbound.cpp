// A library that calls a function which it does not link.

extern "C" int sample_function();
extern "C" int sample_caller() { return sample_function(); }
