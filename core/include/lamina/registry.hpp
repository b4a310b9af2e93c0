#pragma once

#include <map>

#include <lamina/communicator.hpp>
#include <lamina/error.hpp>
#include <lamina/kernel.hpp>

namespace lamina {

class DataSource;
class Layer;
class Loss;
class Optimizer;
class Options;

/// Makes a `T` from its entry in a config.
template <class T>
using Factory = std::function<std::unique_ptr<T>(Options&)>;

/// Things of one kind, by name.
template <class T>
class Catalog {
 public:
  explicit Catalog(std::string kind) : kind_(std::move(kind)) {}

  void add(const std::string& name, T entry) {
    if (!entries_.emplace(name, std::move(entry)).second) {
      throw Error(Fault::backend, "the " + kind_ + " name \"" + name + "\" is already taken");
    }
  }

  /// Null if there is none.
  [[nodiscard]] const T* find(const std::string& name) const {
    const auto found = entries_.find(name);
    return found == entries_.end() ? nullptr : &found->second;
  }

  [[nodiscard]] std::vector<std::string> names() const {
    std::vector<std::string> names;
    names.reserve(entries_.size());
    for (const auto& entry : entries_) names.push_back(entry.first);
    return names;
  }

 private:
  std::string kind_;
  std::map<std::string, T> entries_;
};

/// Everything that a config can name. The core's own layers register here just as a plugin's do.
struct Registry {
  Catalog<Factory<Layer>> layers{"layer"};
  Catalog<Factory<Loss>> losses{"loss"};
  Catalog<Factory<Optimizer>> optimizers{"optimizer"};
  Catalog<Factory<DataSource>> data_sources{"data source"};
  Catalog<Backend> backends{"backend"};
  Catalog<CommunicatorFactory> communicators{"communicator"};
  std::vector<KernelFactory> kernels;
};

}  // namespace lamina
