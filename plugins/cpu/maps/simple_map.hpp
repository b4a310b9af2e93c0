#pragma once

#include <list>

#include <lamina/kernel.hpp>

#include "simd/epilogue.hpp"

namespace lamina::cpu {

/// A port's map that has the form of an `Epilogue`.
class SimpleMap {
 public:
  /// Null if it has another form. `local` is the value that the kernel makes or takes, and `outer` its node.
  [[nodiscard]] static std::unique_ptr<SimpleMap> match(const Node& map, const Node& outer,
                                                        const Value& local, bool writes);

  /// Whether it changes nothing.
  [[nodiscard]] bool is_identity() const { return is_identity_; }
  [[nodiscard]] const Epilogue& epilogue() const { return epilogue_; }

  /// Points the epilogue at this run's tensors.
  void begin(const Arguments& arguments);

 private:
  class Matcher;

  /// A part of the epilogue that comes from one of the kernel's inputs.
  struct Source {
    const float** channels = nullptr;
    Activation* activation = nullptr;
    std::size_t input = 0;
    std::vector<float>* spread = nullptr;  ///< Where one value for all channels is repeated.
  };

  Epilogue epilogue_;
  bool is_identity_ = false;
  std::optional<std::size_t> output_;
  std::vector<Source> sources_;
  std::list<std::vector<float>> repeated_;
};

}  // namespace lamina::cpu
