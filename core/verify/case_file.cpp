#include "verify/case_file.hpp"

#include <boost/crc.hpp>
#include <fmt/core.h>

#include <lamina/setting.hpp>

#include "data/convert.hpp"
#include "formats/safetensors.hpp"
#include "verify/graph_json.hpp"

namespace lamina::verify {
namespace {

constexpr const char* format_version = "1";
constexpr const char* version_key = "lamina.case.version";
constexpr const char* graph_key = "lamina.case.graph";
constexpr const char* checksum_key = "lamina.case.crc32";

std::string tensor_name(const Value& value) { return std::to_string(value.id); }

std::string checksum(const std::string& graph, const NamedTensors& tensors) {
  boost::crc_32_type crc;
  crc.process_bytes(graph.data(), graph.size());
  for (const auto& entry : tensors) crc.process_bytes(entry.second.bytes.data(), entry.second.bytes.size());
  return fmt::format("{:08x}", crc.checksum());
}

/// Files have no type for bits.
DType type_in_file(DType dtype) { return dtype == DType::bit ? DType::u8 : dtype; }

}  // namespace

void require_case_or_nothing(const std::filesystem::path& path) {
  if (!std::filesystem::exists(path)) return;
  try {
    if (read_safetensors_metadata(path).contains(version_key)) return;
  } catch (const Error& error) {
    if (error.fault() != Fault::data) throw;
  }
  throw Error(Fault::usage, path.string() + ": it exists and is not a saved case; choose another name");
}

void write_case(const std::filesystem::path& path, const Fragment& fragment) {
  require_case_or_nothing(path);
  NamedTensors tensors;
  const auto store = [&](const Value& value, const HostTensor& contents) {
    tensors[tensor_name(value)] = converted(contents, type_in_file(value.dtype));
  };
  for (const auto& [name, value] : fragment.graph.inputs) store(value, fragment.feeds.at(name));
  for (const auto& [name, value] : fragment.graph.states) store(value, fragment.states.at(name));
  for (const auto& [value, contents] : fragment.graph.constants) store(value, contents);
  const std::string graph = graph_json(fragment.graph);
  write_safetensors(
      path, tensors,
      {{version_key, format_version}, {graph_key, graph}, {checksum_key, checksum(graph, tensors)}});
}

Fragment read_case(const std::filesystem::path& path) {
  Safetensors contents = read_safetensors(path);
  const Origin file{.source = path.string(), .fault = Fault::data};
  auto& metadata = contents.metadata;
  if (!metadata.contains(version_key)) file.fail("it is not a case that `lamina compare --save-case` wrote");
  if (metadata[version_key] != format_version) {
    file.fail(fmt::format("the case has format version {}, and this Lamina reads version {}; upgrade Lamina",
                          metadata[version_key], format_version));
  }
  if (metadata[checksum_key] != checksum(metadata[graph_key], contents.tensors))
    file.fail("the case is damaged: its checksum does not match");

  Fragment fragment;
  try {
    fragment.graph = graph_from_json(metadata[graph_key]);
  } catch (const std::exception& error) {
    file.fail(fmt::format("the case is damaged: {}", error.what()));
  }
  const auto load = [&](const Value& value) {
    const auto found = contents.tensors.find(tensor_name(value));
    if (found == contents.tensors.end() || found->second.shape != value.shape ||
        found->second.dtype != type_in_file(value.dtype)) {
      file.fail(fmt::format("the case is damaged: it lacks tensor {}, {} {}", value.id,
                            dtype_name(value.dtype), shape_text(value.shape)));
    }
    return converted(found->second, value.dtype);
  };
  for (const auto& [name, value] : fragment.graph.inputs) fragment.feeds[name] = load(value);
  for (auto& [name, value] : fragment.graph.states) {
    // Cases share an engine, in which a name has one shape for good.
    name = fmt::format("{} {}", metadata[checksum_key], name);
    fragment.states[name] = load(value);
  }
  for (Constant& constant : fragment.graph.constants) constant.contents = load(constant.value);
  return fragment;
}

}  // namespace lamina::verify
