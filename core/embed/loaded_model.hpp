#pragma once

#include <lamina/model.hpp>

#include "runtime/plugins.hpp"
#include "train/predictor.hpp"

namespace lamina {

/// What lies behind a `Model`. One thread may prepare an input while another answers an earlier one.
class Model::Loaded {
 public:
  Loaded(const std::filesystem::path& file, const ModelOptions& options);

  [[nodiscard]] Predictor::Job prepare(Input input);
  [[nodiscard]] Answer answer(Predictor::Job job);

  [[nodiscard]] const Runner& runner() const { return runner_; }

 private:
  [[nodiscard]] Predictor::Job start(Input& input);

  Registry registry_;
  LoadedPlugins plugins_;
  Recipe recipe_;
  Runner runner_;
  Predictor predictor_;
};

}  // namespace lamina
