#pragma once

#include <string>

#include <dlfcn.h>
#include <fmt/core.h>

#include <lamina/error.hpp>

namespace lamina::on_demand {

/// A shared library, found by the system's loader. It stays loaded.
class Library {
 public:
  /// `what` is its name for people. Both throw a backend error.
  Library(std::string what, const std::string& file)
      : what_(std::move(what)), handle_(dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
    if (handle_ == nullptr)
      throw Error(Fault::backend, fmt::format("{} was not found: {}", what_, dlerror()));
  }

  [[nodiscard]] void* symbol(const char* name) const {
    void* address = dlsym(handle_, name);
    if (address == nullptr)
      throw Error(Fault::backend, fmt::format("{} is too old: it lacks {}", what_, name));
    return address;
  }

 private:
  std::string what_;
  void* handle_;
};

/// `Failure::raise(call, status)` throws the error for a call that gave this status.
template <class Signature, class Failure>
class Function;

template <class Result, class... Parameters, class Failure>
class Function<Result(Parameters...), Failure> {
 public:
  Function(const Library& library, const char* name)
      : name_(name), address_(reinterpret_cast<Result (*)(Parameters...)>(library.symbol(name))) {}

  /// Throws unless the status is 0, which is success in all of these libraries.
  void operator()(Parameters... arguments) const {
    if (const Result status = address_(arguments...); status != Result{}) Failure::raise(name_, status);
  }

  [[nodiscard]] Result unchecked(Parameters... arguments) const { return address_(arguments...); }
  /// For destructors and the handling of other errors, which have nobody to tell.
  void quietly(Parameters... arguments) const { address_(arguments...); }

 private:
  const char* name_;
  Result (*address_)(Parameters...);
};

}  // namespace lamina::on_demand

#define LAMINA_QUOTED(name) #name
/// A member that calls the function `name` of the member `library`, with the `Failure` that is in scope. The
/// name is expanded before it is quoted, so the symbol is the version that the header declares:
/// cuMemAlloc_v2 for cuMemAlloc.
#define LAMINA_FUNCTION(name) \
  on_demand::Function<decltype(::name), Failure> const name { library, LAMINA_QUOTED(name) }
