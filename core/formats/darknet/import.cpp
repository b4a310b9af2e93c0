#include "formats/darknet/import.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "formats/darknet/network.hpp"
#include "formats/stored_types.hpp"

namespace lamina {
namespace {

namespace fs = std::filesystem;
using darknet::Order;
using darknet::StoredTensor;

double bytes_of(std::span<const StoredTensor> tensors) {
  double total = 0;
  for (const StoredTensor& tensor : tensors) {
    double bytes = sizeof(float);
    for (const Index extent : tensor.shape) bytes *= static_cast<double>(extent);
    total += bytes;
  }
  return total;
}

/// Reorders f32 weights that have their final shape, but were stored with the outputs' axis last.
HostTensor with_outputs_first(const HostTensor& stored) {
  HostTensor weights = HostTensor::zeros(stored.shape);
  const Index outputs = stored.shape[0];
  const Index inputs = stored.size() / outputs;
  for (Index output = 0; output < outputs; ++output) {
    for (Index input = 0; input < inputs; ++input)
      weights.values()[output * inputs + input] = stored.values()[input * outputs + output];
  }
  return weights;
}

/// Returns whether the weights of connected layers lie transposed.
bool read_header(InputFile& file, std::span<const StoredTensor> tensors) {
  const auto version = [&] {
    return Index{static_cast<std::int32_t>(file.read_little_endian(4, "the header"))};
  };
  const Index major = version();
  const Index minor = version();
  version();
  const bool transposed = major > 1000 || minor > 1000;
  // Darknet's dialects disagree on the counter's width in such a file, so there its length decides.
  const bool is_wide =
      transposed ? static_cast<double>(file.remaining()) >= bytes_of(tensors) + 8 : major * 10 + minor >= 2;
  std::ignore = file.read_little_endian(is_wide ? 8 : 4, "the header");
  return transposed;
}

NamedTensors read_weights(const fs::path& path, const fs::path& network,
                          std::span<const StoredTensor> tensors) {
  InputFile file(path);
  const bool transposed = read_header(file, tensors);
  NamedTensors read;
  for (const StoredTensor& stored : tensors) {
    HostTensor tensor = read_tensor(file, stored_type(DType::f32), stored.shape,
                                    fmt::format("{} of {}", stored.name, stored.owner));
    if (stored.order == Order::outputs_last || (stored.order == Order::by_header && transposed))
      tensor = with_outputs_first(tensor);
    read[stored.name] = std::move(tensor);
  }
  if (file.remaining() > 0) {
    file.fail(
        fmt::format("{} bytes are left over after the last layer of {}; are these another network's weights?",
                    file.remaining(), network.string()));
  }
  return read;
}

/// Of the .names files beside the network that name this many classes, the one of its own name, or the only
/// one.
std::optional<fs::path> find_names(const fs::path& network, Index classes) {
  std::vector<fs::path> fitting;
  std::error_code ignored;
  for (const fs::directory_entry& entry :
       fs::directory_iterator(fs::absolute(network).parent_path(), ignored)) {
    const fs::path& path = entry.path();
    if (path.extension() != ".names" || entry.file_size(ignored) > darknet::largest_text_bytes) continue;
    const auto named = [](const std::string& line) { return !line.empty(); };
    if (std::ranges::count_if(darknet::read_lines(path), named) != classes) continue;
    if (path.stem() == network.stem()) return path;
    fitting.push_back(path);
  }
  return fitting.size() == 1 ? std::optional(fitting[0]) : std::nullopt;
}

}  // namespace

ModelFile import_darknet(const fs::path& file, const std::optional<fs::path>& weights,
                         const Registry& /*registry*/) {
  auto [model, tensors, classes] = darknet::translate(darknet::read_sections(file));
  const fs::path beside = fs::path(file).replace_extension(".weights");
  if (weights || fs::exists(beside)) model.tensors = read_weights(weights.value_or(beside), file, tensors);
  if (const auto names = find_names(file, classes))
    model.preprocessing.set("classes", Setting::string(names->string()));
  return std::move(model);
}

}  // namespace lamina
