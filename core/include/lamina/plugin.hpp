#pragma once

#include <cstdint>

#include <lamina/registry.hpp>

namespace lamina {

/// Raised whenever a public header changes in a way that breaks built plugins.
inline constexpr std::uint32_t interface_version = 4;

/// Names the standard library and those of its modes that change the layout of its types.
inline constexpr const char* standard_library =
#if defined(_LIBCPP_VERSION)
    "libc++";
#elif defined(_GLIBCXX_DEBUG)
    "libstdc++ in debug mode";
#elif _GLIBCXX_USE_CXX11_ABI
    "libstdc++";
#else
    "libstdc++ with the pre-C++11 ABI";
#endif

/// What a plugin says of itself. It is plain data, so the core can check it before it trusts any C++.
struct PluginDescriptor {
  std::uint32_t struct_size;
  std::uint32_t interface_version;
  const char* standard_library;
  const char* name;
  void (*register_with)(Registry&);
};

}  // namespace lamina

/// Defines a plugin's one exported symbol. `register_with` is a `void(lamina::Registry&)`.
#define LAMINA_PLUGIN(name, register_with)                                                               \
  extern "C" [[gnu::visibility("default")]] const lamina::PluginDescriptor* lamina_plugin() {            \
    static constexpr lamina::PluginDescriptor descriptor{sizeof(lamina::PluginDescriptor),               \
                                                         lamina::interface_version,                      \
                                                         lamina::standard_library, name, register_with}; \
    return &descriptor;                                                                                  \
  }
