#include "data/npy_source.hpp"

#include <fmt/core.h>

#include "data/table.hpp"
#include "formats/npy.hpp"

namespace lamina {
namespace {

namespace fs = std::filesystem;

constexpr Index most_bytes_in_memory = Index{64} << 20U;

Table read_npy_table(const fs::path& path) {
  InputFile file(path);
  const Index size = file.remaining();
  const NpyHeader header = read_npy_header(file, path);
  if (size <= most_bytes_in_memory || header.shape.size() < 2) return {path, read_npy(path)};
  if (header.column_major) {
    file.fail("an array this large must be in C order; save it through numpy.ascontiguousarray");
  }
  const Index bytes = header.type->bytes * element_count(header.shape);
  if (file.remaining() != bytes) {
    file.fail(fmt::format("an array of shape {} needs {} bytes, but the file has {}",
                          shape_text(header.shape), bytes, file.remaining()));
  }
  // Each read opens the file for itself, so that threads share no position.
  return {path, header.shape, [=](Index row) {
            InputFile own(path);
            own.skip(size - bytes + row * (bytes / header.shape[0]), "the samples");
            return read_tensor(own, *header.type, {header.shape.begin() + 1, header.shape.end()}, "a sample",
                               header.order);
          }};
}

/// `inputs` is one file, or a map with a file under each name of `model.input`, in the same order.
std::unique_ptr<DataSource> make_npy_source(Options& options) {
  const Setting* given = options.raw("inputs");
  std::vector<fs::path> inputs;
  if (given != nullptr && given->kind == Setting::Kind::map) {
    for (const Setting& item : given->items)
      inputs.push_back(options.section("inputs").get<fs::path>(item.key));
  } else {
    inputs.push_back(options.get<fs::path>("inputs"));
  }
  return std::make_unique<TableSource>(std::move(inputs), options.get<fs::path>("targets"), read_npy_table);
}

}  // namespace

void register_npy_source(Registry& registry) { registry.data_sources.add("npy", make_npy_source); }

}  // namespace lamina
