#include "formats/beatmup/import.hpp"

#include <algorithm>

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>

#include "config/keys.hpp"
#include "config/spelling.hpp"
#include "formats/fields.hpp"
#include "formats/files.hpp"
#include "formats/text_lines.hpp"
#include "formats/yaml.hpp"

namespace lamina {
namespace {

using Chunks = std::map<std::string, std::string>;

constexpr Index picture_channels = 3;

Chunks read_chunks(const std::filesystem::path& path) {
  InputFile file(path);
  const auto counted_text = [&](const std::string& what) {
    return file.read_text(static_cast<Index>(file.read_little_endian(4, "the length of " + what)), what);
  };
  Chunks chunks;
  while (file.remaining() > 0) {
    const std::string id = counted_text("a chunk's id");
    const std::string what = fmt::format("chunk \"{:.100}\"", id);
    if (!chunks.emplace(id, counted_text(what)).second) file.fail(what + " comes twice");
  }
  if (!chunks.contains("")) file.fail("it has no chunk with an empty id, which would list the network");
  return chunks;
}

/// Beatmup reads these names in any case.
std::string choose(Options& op, const std::string& key, const std::vector<std::string>& names,
                   const std::optional<std::string>& fallback = {}) {
  std::string name = boost::to_lower_copy(fallback ? op.get_or(key, *fallback) : op.get<std::string>(key));
  if (std::ranges::count(names, name) == 0) op.fail(key, unknown_name(key, name, names));
  return name;
}

/// From [height, width, input, output] to [output, input, height, width], which is the shape that it has.
HostTensor reordered_filters(const HostTensor& stored) {
  HostTensor filters = HostTensor::zeros(stored.shape);
  const Index outputs = stored.shape[0];
  const Index inputs = stored.shape[1];
  const Index taps = stored.shape[2] * stored.shape[3];
  for (Index i = 0; i < outputs * inputs * taps; ++i) {
    const Index output = i % outputs;
    const Index input = i / outputs % inputs;
    filters.values()[(output * inputs + input) * taps + i / (outputs * inputs)] = stored.values()[i];
  }
  return filters;
}

/// What an operation gives.
struct Features {
  std::string layer;
  Index channels = 0;
};

struct Connection {
  std::string from;
  Index shuffle = 0;
  Origin origin;
};

class Translator {
 public:
  Translator(const Chunks& chunks, Options& listing) : chunks_(chunks) {
    for (const Setting& item : items_of(listing, "connections")) connect(item);
    model_.description.inputs = {{.extents = {picture_channels, std::nullopt, std::nullopt}}};
    for (const Setting& item : items_of(listing, "ops")) add(item);
    if (model_.description.layers.empty()) listing.fail("ops", "the network computes nothing");
    for (const auto& [target, connection] : waiting_) {
      connection.origin.fail(fmt::format("no operation \"{}\" has an input {}", target.first, target.second));
    }
  }

  ModelFile finish() {
    for (const std::string& name : unread_) model_.description.outputs.push_back(done_.at(name).layer);
    if (model_.description.layers.back().type == "softmax")
      model_.task = map_of({{"type", "classify"}, {"scores", "probabilities"}});
    if (const auto labels = chunks_.find("labels"); labels != chunks_.end()) {
      model_.classes = trimmed_lines(labels->second);
      std::erase(model_.classes, "");
    }
    return std::move(model_);
  }

 private:
  void connect(const Setting& item) {
    Options options(item, "a connection");
    const std::pair target(options.get<std::string>("to"), options.get_or<Index>("to_input", 0, zero_to_one));
    const Connection connection{options.get<std::string>("from"),
                                options.get_or<Index>("shuffle", 0, non_negative), item.origin};
    std::ignore = options.find<Index>("from_output", {.low = 0, .high = 0});
    options.finish();
    if (!waiting_.emplace(target, connection).second) options.fail("to", "that input is connected already");
  }

  void add(const Setting& item) {
    name_ = Options(item).get<std::string>("_name");
    origin_ = item.origin;
    Options op(item, fmt::format("operation \"{}\"", name_));
    if (done_.contains(op.get<std::string>("_name"))) op.fail("_name", "an earlier one has the same name");
    const std::map<std::string, Features (Translator::*)(Options&)> rules = {
        {"conv2d", &Translator::convolution},
        {"dense", &Translator::dense},
        {"image_sampler", &Translator::sampler},
        {"pooling2d", &Translator::pool},
        {"softmax", &Translator::softmax}};
    const std::string type = op.choice("_type", {"conv2d", "dense", "image_sampler", "pooling2d", "softmax"});
    const Features given = (this->*rules.at(type))(op);
    op.finish();
    done_[name_] = given;
    unread_.push_back(name_);
  }

  /// Appends a layer, named after its operation and its role there, and returns that name.
  std::string append(const std::string& type, std::vector<std::string> inputs, Fields options = {},
                     std::string_view role = {}) {
    std::string name = fmt::format("{}.{}", name_, role.empty() ? type : role);
    model_.description.layers.push_back(
        {.name = name, .type = type, .inputs = std::move(inputs), .options = map_of(options, origin_)});
    return name;
  }

  std::optional<Features> connected(Index input) {
    const auto node = waiting_.extract({name_, input});
    if (node.empty()) return {};
    const auto& [from, shuffle, origin] = node.mapped();
    const auto source = done_.find(from);
    if (source == done_.end())
      origin.fail(fmt::format("no operation \"{}\" comes before \"{}\"", from, name_));
    std::erase(unread_, from);
    Features x = source->second;
    if (shuffle > 1) {
      x.layer =
          append("block_shuffle", {x.layer}, {{"step", shuffle}}, input == 0 ? "shuffle" : "skip_shuffle");
    }
    return x;
  }

  /// The first operation reads the picture.
  Features main_input(const Options& op) {
    if (const auto x = connected(0)) return *x;
    if (!done_.empty()) op.fail("_name", "nothing is connected to it");
    return {input_name, picture_channels};
  }

  [[nodiscard]] HostTensor tensor(const Options& op, const char* suffix, const Shape& shape) const {
    const std::string id = name_ + suffix;
    const auto chunk = chunks_.find(id);
    if (chunk == chunks_.end()) op.fail("_name", fmt::format("the file has no chunk \"{}\"", id));
    double needed = sizeof(float);
    for (const Index extent : shape) needed *= static_cast<double>(extent);
    const auto bytes = std::as_bytes(std::span(chunk->second));
    if (static_cast<double>(bytes.size()) != needed) {
      op.fail("_name", fmt::format("chunk \"{}\" has {} bytes, but {} float32 numbers take {}", id,
                                   bytes.size(), fmt::join(shape, "x"), needed));
    }
    return {DType::f32, shape, {bytes.begin(), bytes.end()}};
  }

  /// Returns the `padding` that the window's own layer still needs.
  const char* pad(Features& x, Options& op, Index kernel, Index stride) {
    if (choose(op, "padding", {"same", "valid"}, "valid") == "valid" || kernel == 1) return "valid";
    if (stride == 1) return "same";
    // Zeros suit a maximum too, since no activation is negative.
    x.layer = append("same_pad", {x.layer}, {{"kernel", kernel}, {"stride", stride}});
    return "valid";
  }

  Features sampler(Options& op) {
    if (!done_.empty()) op.fail("_type", "an image_sampler must come first");
    model_.description.inputs[0].extents = {picture_channels, op.get<Index>("output_height", extent_range),
                                            op.get<Index>("output_width", extent_range)};
    const char* filter = op.get_or("linear_interp", true) ? "plain" : "nearest";
    model_.preprocessing =
        map_of({{"resize", op.get_or("center_crop", true)
                               ? map_of({{"fit", "crop"}, {"crop_share", 1}, {"filter", filter}})
                               : map_of({{"fit", "stretch"}, {"filter", filter}})}});
    return {input_name, picture_channels};
  }

  Features convolution(Options& op) {
    Features x = main_input(op);
    const auto inputs = op.get<Index>("input_channels", extent_range);
    const auto outputs = op.get<Index>("output_channels", extent_range);
    const auto kernel = op.get<Index>("kernel_size", extent_range);
    const auto stride = op.get_or<Index>("stride", 1, extent_range);
    const auto groups = op.get_or<Index>("groups", 1, extent_range);
    const bool biased = op.get_or("use_bias", true);
    if (x.layer == input_name) model_.description.inputs[0].extents[0] = x.channels = inputs;
    if (inputs != x.channels) op.fail("input_channels", fmt::format("its input has {} channels", x.channels));
    if (inputs % groups != 0) op.fail("groups", "\"groups\" must divide \"input_channels\"");

    const char* padding = pad(x, op, kernel, stride);
    std::string y = append("conv", {x.layer},
                           {{"channels", outputs},
                            {"kernel", kernel},
                            {"stride", stride},
                            {"padding", padding},
                            {"groups", groups},
                            {"bias", biased}});
    model_.tensors[y + ".weight"] =
        reordered_filters(tensor(op, "/w", {outputs, inputs / groups, kernel, kernel}));
    if (biased) model_.tensors[y + ".bias"] = tensor(op, "/b", {outputs});
    if (const auto skip = connected(1)) y = append("add", {y, skip->layer});
    const std::string activation = choose(op, "activation", {"brelu6", "default", "sigmoid_like"}, "default");
    return {activation == "default" ? append("clip", {y}, {{"min", 0}, {"max", 1}}) : append(activation, {y}),
            outputs};
  }

  Features pool(Options& op) {
    Features x = main_input(op);
    const bool averages = choose(op, "operator", {"average", "max"}) == "average";
    if (averages) std::ignore = choose(op, "padding", {"valid"}, "valid");
    const auto size = op.get<Index>("size", extent_range);
    const auto written = op.get_or<Index>("stride", 1, {.high = extent_range.high});
    const Index stride = written > 0 ? written : size;
    const char* padding = pad(x, op, size, stride);
    return {append(averages ? "avg_pool" : "max_pool", {x.layer},
                   {{"kernel", size}, {"stride", stride}, {"padding", padding}}),
            x.channels};
  }

  Features dense(Options& op) {
    const Features x = main_input(op);
    const auto units = op.get<Index>("output_dims", extent_range);
    const bool biased = op.get_or("use_bias", true);
    const std::string y =
        append("dense", {append("flatten", {x.layer})}, {{"units", units}, {"bias", biased}});
    model_.tensors[y + ".weight"] = tensor(op, "/w", {units, x.channels});
    if (biased) model_.tensors[y + ".bias"] = tensor(op, "/b", {units});
    return {y, units};
  }

  Features softmax(Options& op) {
    const Features x = main_input(op);
    return {append("softmax", {x.layer}), x.channels};
  }

  const Chunks& chunks_;
  ModelFile model_;
  std::map<std::pair<std::string, Index>, Connection> waiting_;  ///< By the operation and input they lead to.
  std::map<std::string, Features> done_;
  std::vector<std::string> unread_;  ///< The operations that feed none so far.
  std::string name_;                 ///< These two are the current operation's.
  Origin origin_;
};

}  // namespace

ModelFile import_beatmup(const std::filesystem::path& file, const Registry& /*registry*/) {
  const Chunks chunks = read_chunks(file);
  Options listing(parse_yaml(chunks.at(""), {.source = file.string() + " (listing)", .fault = Fault::data}));
  return Translator(chunks, listing).finish();
}

}  // namespace lamina
