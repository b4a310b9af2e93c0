#include "train/weights.hpp"

#include <fmt/core.h>

#include "data/convert.hpp"
#include "formats/model_file.hpp"

namespace lamina {

StoredWeights::StoredWeights(const std::filesystem::path& file)
    : StoredWeights(file, open_safetensors(file).tensors) {}

StoredWeights::StoredWeights(std::filesystem::path file, LazyTensors tensors)
    : file_(std::move(file)), tensors_(std::move(tensors)) {
  // PyTorch's batch norm saves a counter that it does not use with its default momentum.
  std::erase_if(tensors_, [](const auto& tensor) {
    return tensor.first.ends_with(".num_batches_tracked") || tensor.first.starts_with(training_state_prefix);
  });
}

void StoredWeights::check(std::span<const Parameter> parameters, const std::set<std::string>& heads) const {
  std::vector<std::string> differences;
  std::set<std::string> wanted;
  for (const Parameter& parameter : parameters) {
    wanted.insert(parameter.name);
    const auto found = tensors_.find(parameter.name);
    if (found == tensors_.end()) {
      differences.push_back(parameter.name + " is missing");
      continue;
    }
    Shape stored = found->second.shape;
    if (heads.contains(parameter.layer) && !stored.empty()) stored[0] = parameter.value.shape.at(0);
    if (stored != parameter.value.shape) {
      differences.push_back(fmt::format("{} has shape {}, but the model needs {}", parameter.name,
                                        shape_text(found->second.shape), shape_text(parameter.value.shape)));
    }
  }
  for (const auto& [name, tensor] : tensors_) {
    if (!wanted.contains(name)) differences.push_back(name + " is not in the model");
  }
  if (differences.empty()) return;

  constexpr std::size_t most_shown = 10;
  std::string message = file_.string() + ": these weights do not fit the model:";
  for (std::size_t i = 0; i < std::min(differences.size(), most_shown); ++i)
    message += "\n  " + differences[i];
  if (differences.size() > most_shown)
    message += fmt::format("\n  and {} more", differences.size() - most_shown);
  throw Error(Fault::data, message);
}

bool StoredWeights::fits(const Parameter& parameter) const {
  const auto found = tensors_.find(parameter.name);
  return found != tensors_.end() && found->second.shape == parameter.value.shape;
}

LazyTensor StoredWeights::value(const Parameter& parameter) const {
  const LazyTensor& stored = tensors_.at(parameter.name);
  const DType dtype = parameter.value.dtype;
  if (stored.dtype == dtype) return stored;
  return LazyTensor::made_by(dtype, stored.shape, [=] { return converted(stored.get(), dtype); });
}

}  // namespace lamina
