#include "train/weights.hpp"

#include <fmt/core.h>

#include "data/convert.hpp"

namespace lamina {

StoredWeights::StoredWeights(std::filesystem::path file)
    : file_(std::move(file)), tensors_(read_safetensors(file_).tensors) {
  // PyTorch's batch norm saves a counter that it does not use with its default momentum.
  std::erase_if(tensors_, [](const auto& tensor) { return tensor.first.ends_with(".num_batches_tracked"); });
}

void StoredWeights::check(std::span<const Parameter> parameters) const {
  std::vector<std::string> differences;
  std::set<std::string> wanted;
  for (const Parameter& parameter : parameters) {
    wanted.insert(parameter.name);
    const auto found = tensors_.find(parameter.name);
    if (found == tensors_.end()) {
      differences.push_back(parameter.name + " is missing");
    } else if (found->second.shape != parameter.value.shape) {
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

HostTensor StoredWeights::value(const Parameter& parameter) const {
  return converted(tensors_.at(parameter.name), parameter.value.dtype);
}

}  // namespace lamina
