#include "formats/darknet/network.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include "formats/darknet/layers.hpp"
#include "formats/fields.hpp"
#include "layers/shapes.hpp"

namespace lamina::darknet {
namespace {

/// Darknet's own builds use anything from almost 0 to 1e-5. This one is OpenCV's.
constexpr double batch_norm_eps = 1e-6;
constexpr double most_map_elements = 0x1p40;

/// What a section gives.
struct Features {
  std::string layer;
  Index channels = 0;
  Index height = 1;
  Index width = 1;
  bool is_flat = false;  ///< It has no spatial axes in Lamina, and 1x1 positions in Darknet.
  std::string logits;    ///< If its last step was the logistic function, the layer before that.
  bool is_yolo = false;

  [[nodiscard]] Index size() const { return channels * height * width; }
  [[nodiscard]] bool same_area(const Features& other) const {
    return height == other.height && width == other.width;
  }
  [[nodiscard]] std::string text() const { return fmt::format("{}x{}x{}", width, height, channels); }
};

bool is_on(Options& keys, const std::string& key) { return keys.get_or<Index>(key, 0) != 0; }

Shape read_strides(Options& keys) {
  const auto stride = keys.get_or<Index>("stride", 1, extent_range);
  return {keys.get_or("stride_y", stride, extent_range), keys.get_or("stride_x", stride, extent_range)};
}

/// The [yolo] sections, gathered into the options of one task.
class Heads {
 public:
  [[nodiscard]] Index classes() const { return classes_; }
  [[nodiscard]] bool empty() const { return masks_.empty(); }

  void add(Options& keys, Index channels) {
    const auto classes = keys.get_or<Index>("classes", 20, extent_range);
    const bool new_coords = is_on(keys, "new_coords");
    if (!empty() && (classes != classes_ || new_coords != new_coords_)) {
      keys.fail("classes", "\"classes\" and \"new_coords\" must be the same in every [yolo]");
    }
    classes_ = classes;
    new_coords_ = new_coords;
    masks_.push_back(read_mask(keys));
    if (const Index needed = std::ssize(masks_.back()) * (5 + classes); channels != needed) {
      keys.fail("classes",
                fmt::format("{} anchors with {} classes need filters={} in the layer before, not {}",
                            masks_.back().size(), classes, needed, channels));
    }
    scales_.push_back(keys.get_or("scale_x_y", 1.0, positive));
    // Darknet too suppresses as its last [yolo] says.
    const bool by_distance = keys.find<std::string>("nms_kind") == "diounms";
    beta_ = by_distance ? std::optional(keys.get_or("beta_nms", 0.6, positive)) : std::nullopt;
    ignore_iou_ = std::clamp(keys.get_or("ignore_thresh", 0.5), 0.0, 1.0);
  }

  void describe(ModelFile& model) const {
    model.task = map_of({{"type", "detect"},
                         {"head", "darknet"},
                         {"anchors", anchors_},
                         {"masks", masks_},
                         {"scale_x_y", scales_},
                         {"new_coords", new_coords_}});
    if (beta_) {
      model.task.set("nms", to_setting("diou"));
      model.task.set("beta", to_setting(*beta_));
    }
    model.loss = map_of({{"type", "yolo"}, {"ignore_iou", ignore_iou_}});
  }

 private:
  /// Each section has a list of anchors of its own, though most repeat the one before.
  Shape read_mask(Options& keys) {
    const auto numbers = keys.get<std::vector<double>>("anchors", positive);
    const auto count = keys.get_or<Index>("num", 1, extent_range);
    if (std::ssize(numbers) < 2 * count) {
      keys.fail("anchors", fmt::format("num={} needs {} numbers, not {}", count, 2 * count, numbers.size()));
    }
    std::vector<std::vector<double>> own(count);
    for (Index i = 0; i < count; ++i) own[i] = {numbers[2 * i], numbers[2 * i + 1]};
    if (std::ssize(anchors_) < count || !std::equal(own.begin(), own.end(), anchors_.end() - count)) {
      anchors_.insert(anchors_.end(), own.begin(), own.end());
    }
    Shape mask(count);
    std::iota(mask.begin(), mask.end(), 0);
    mask = keys.get_or("mask", mask, non_negative);
    if (std::ranges::any_of(mask, [&](Index anchor) { return anchor >= count; })) {
      keys.fail("mask", fmt::format("\"mask\" names an anchor beyond the num={} that there are", count));
    }
    for (Index& anchor : mask) anchor += std::ssize(anchors_) - count;
    return mask;
  }

  std::vector<std::vector<double>> anchors_;
  std::vector<Shape> masks_;
  std::vector<double> scales_;
  Index classes_ = 0;
  bool new_coords_ = false;
  std::optional<double> beta_;
  double ignore_iou_ = 0;
};

class Translator {
 public:
  explicit Translator(const Section& net) {
    Options keys(net.keys, "[net]");
    input_ = {input_name, keys.get<Index>("channels", extent_range), keys.get<Index>("height", extent_range),
              keys.get<Index>("width", extent_range)};
    section_ = &net;
    check_size(input_);
    result_.model.description.inputs = {{.extents = {input_.channels, input_.height, input_.width}}};
    const char* fit = is_on(keys, "letter_box") ? "letterbox" : "stretch";
    result_.model.preprocessing = map_of({{"resize", map_of({{"fit", fit}, {"filter", "plain"}})}});
  }

  void add(const Section& section) {
    using Rule = Features (Translator::*)(Options&);
    static const std::map<std::string, Rule> rules = {{"activation", &Translator::activation},
                                                      {"avgpool", &Translator::global_pool},
                                                      {"connected", &Translator::connected},
                                                      {"convolutional", &Translator::convolution},
                                                      {"cost", &Translator::activation},
                                                      {"dropout", &Translator::dropout},
                                                      {"local_avgpool", &Translator::pool},
                                                      {"maxpool", &Translator::pool},
                                                      {"route", &Translator::route},
                                                      {"sam", &Translator::gate},
                                                      {"scale_channels", &Translator::gate},
                                                      {"shortcut", &Translator::shortcut},
                                                      {"softmax", &Translator::softmax},
                                                      {"upsample", &Translator::upsample},
                                                      {"yolo", &Translator::yolo}};
    section_ = &section;
    Options keys(section.keys, subject());
    Features given = (this->*rules.at(section.type))(keys);
    check_size(given);
    done_.push_back(std::move(given));
  }

  Translation finish() {
    ModelFile& model = result_.model;
    if (heads_.empty()) {
      const Features& last = done_.back();
      if (last.layer == input_name) fail("the network computes nothing");
      model.description.outputs = {last.layer};
      if (model.description.layers.back().type == "softmax")
        model.task = map_of({{"type", "classify"}, {"scores", "probabilities"}});
      result_.classes = last.size();
    } else {
      heads_.describe(model);
      result_.classes = heads_.classes();
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] std::string subject() const {
    return fmt::format("layer {} [{}]", done_.size(), section_->type);
  }
  [[noreturn]] void fail(const std::string& message) const {
    section_->keys.origin.fail(fmt::format("{}: {}", subject(), message));
  }

  void check_size(const Features& x) const {
    if (std::min(x.height, x.width) < 1) fail("its window is larger than its input");
    const double elements =
        static_cast<double>(x.channels) * static_cast<double>(x.height) * static_cast<double>(x.width);
    if (static_cast<double>(std::max({x.channels, x.height, x.width})) > extent_range.high ||
        elements > most_map_elements) {
      fail(fmt::format("a map of {} is too large", x.text()));
    }
  }

  /// Appends a layer, named after its section and its role there, and returns that name.
  std::string append(std::string_view role, const std::string& type, std::vector<std::string> inputs,
                     Setting options) {
    auto& layers = result_.model.description.layers;
    const int repeats = roles_[fmt::format("{}.{}", done_.size(), role)]++;
    std::string name =
        fmt::format("{}.{}{}", done_.size(), role, repeats > 0 ? std::to_string(repeats + 1) : "");
    options.origin = section_->keys.origin;
    layers.push_back(
        {.name = name, .type = type, .inputs = std::move(inputs), .options = std::move(options)});
    return name;
  }

  /// `x` after one more layer, with its size as yet unchanged.
  Features then(Features x, const std::string& type, Fields options = {}) {
    x.layer = append(type == "batch_norm" ? "bn" : type, type, {x.layer}, map_of(options));
    x.logits.clear();
    return x;
  }

  Features merged(const std::string& type, std::span<const Features> parts, Fields options = {}) {
    if (parts.size() == 1) return parts[0];
    std::vector<std::string> names(parts.size());
    std::ranges::transform(parts, names.begin(), &Features::layer);
    return {append(type, type, names, map_of(options)), parts[0].channels, parts[0].height, parts[0].width};
  }

  Features as_map(Features x) {
    if (!x.is_flat) return x;
    x.is_flat = false;
    return then(x, "reshape", {{"shape", Shape{-1, 1, 1}}});
  }

  Features flattened(const Features& x) {
    return x.is_flat ? x : Features{.layer = then(x, "flatten").layer, .channels = x.size(), .is_flat = true};
  }

  Features scaled(const Features& x, double factor) {
    return factor == 1 ? x : then(x, "scale", {{"factor", factor}});
  }

  Features channels_of(Features x, Index first, Index count) {
    if (count == x.channels) return x;
    x.channels = count;
    return then(x, "slice", {{"start", first}, {"stop", first + count}});
  }

  Features activated(Features x, Options& keys, const char* fallback) {
    const auto name = keys.get_or<std::string>("activation", fallback);
    const ActivationLayer& layer = activations().at(name);
    if (layer.type.empty()) return x;
    x.logits = name == "logistic" ? x.layer : "";
    x.layer = append(name, layer.type, {x.layer}, layer.options);
    return x;
  }

  /// A negative place counts back from the current section.
  [[nodiscard]] const Features& earlier(Index place) const {
    const Index index = place < 0 ? std::ssize(done_) + place : place;
    if (index < 0 || index >= std::ssize(done_)) fail(fmt::format("{} is no earlier layer", place));
    if (done_[index].is_yolo) fail("Lamina does not support reading the output of [yolo]");
    return done_[index];
  }

  [[nodiscard]] const Features& previous() const { return done_.empty() ? input_ : earlier(-1); }

  void expect(const std::string& layer, const char* tensor, Shape shape, Order order = Order::outputs_first) {
    result_.tensors.push_back({fmt::format("{}.{}", layer, tensor), std::move(shape),
                               fmt::format("{} (line {})", subject(), section_->keys.origin.line), order});
  }

  /// Where there is batch norm, Darknet's bias is its shift.
  Features biased(const Features& x, bool normalizes) {
    Features y = normalizes ? then(x, "batch_norm", {{"eps", batch_norm_eps}}) : x;
    expect(y.layer, "bias", {y.channels});
    return y;
  }

  void expect_statistics(const Features& normalized) {
    for (const char* tensor : {"weight", "running_mean", "running_var"})
      expect(normalized.layer, tensor, {normalized.channels});
  }

  static void slide(Features& x, Index size, const Shape& strides, Index padding) {
    const auto places = [&](Index extent, Index stride) {
      return extent + padding < size ? 0 : (extent + padding - size) / stride + 1;
    };
    x.height = places(x.height, strides[0]);
    x.width = places(x.width, strides[1]);
  }

  Features convolution(Options& keys) {
    const Features x = as_map(previous());
    const auto filters = keys.get_or<Index>("filters", 1, extent_range);
    const auto groups = keys.get_or<Index>("groups", 1, extent_range);
    const auto size = keys.get_or<Index>("size", 1, extent_range);
    const Index dilation = size == 1 ? 1 : keys.get_or<Index>("dilation", 1, extent_range);
    const Index padding = is_on(keys, "pad") ? size / 2 : keys.get_or<Index>("padding", 0, padding_range);
    const bool normalizes = is_on(keys, "batch_normalize") || is_on(keys, "cbn");
    const Shape strides = read_strides(keys);
    if (x.channels % groups != 0 || filters % groups != 0) {
      fail(fmt::format("{} groups must divide both its {} inputs and its {} filters", groups, x.channels,
                       filters));
    }
    // Darknet sizes the output as if there were no dilation, which is right only with this padding.
    if (dilation > 1 && 2 * padding != size - 1) fail("dilation needs an odd size and pad=1");

    Features filtered = then(x, "conv",
                             {{"channels", filters},
                              {"kernel", size},
                              {"stride", strides},
                              {"padding", padding * dilation},
                              {"dilation", dilation},
                              {"groups", groups},
                              {"bias", !normalizes}});
    filtered.channels = filters;
    slide(filtered, size, strides, 2 * padding);
    const Features y = biased(filtered, normalizes);
    if (normalizes) expect_statistics(y);
    expect(filtered.layer, "weight", {filters, x.channels / groups, size, size},
           is_on(keys, "flipped") ? Order::outputs_last : Order::outputs_first);
    return activated(y, keys, "logistic");
  }

  Features connected(Options& keys) {
    const Features x = flattened(previous());
    const auto units = keys.get_or<Index>("output", 1, extent_range);
    const bool normalizes = is_on(keys, "batch_normalize");
    Features product = then(x, "dense", {{"units", units}, {"bias", !normalizes}});
    product.channels = units;
    const Features y = biased(product, normalizes);
    expect(product.layer, "weight", {units, x.channels}, Order::by_header);
    if (normalizes) expect_statistics(y);
    return activated(y, keys, "logistic");
  }

  /// Here `padding` counts both sides together.
  Features pool(Options& keys) {
    const Shape strides = read_strides(keys);
    const auto size = keys.get_or("size", keys.get_or<Index>("stride", 1), extent_range);
    const auto padding = keys.get_or("padding", size - 1, padding_range);
    const Index before = padding / 2;
    const bool averages = section_->type == "local_avgpool";
    Features y = then(as_map(previous()), averages ? "avg_pool" : "max_pool",
                      {{"kernel", size},
                       {"stride", strides},
                       {"padding", Shape{before, before, padding - before, padding - before}}});
    if (averages) result_.model.description.layers.back().options.set("count_include_pad", to_setting(false));
    slide(y, size, strides, padding);
    return y;
  }

  Features global_pool(Options& /*keys*/) {
    const Features y = then(as_map(previous()), "global_avg_pool");
    return {y.layer, y.channels};
  }

  /// With groups, it takes the same share of each input.
  Features route(Options& keys) {
    const auto groups = keys.get_or<Index>("groups", 1, extent_range);
    const auto group = keys.get_or<Index>("group_id", 0, {.low = 0, .high = static_cast<double>(groups - 1)});
    std::vector<Features> parts;
    Index channels = 0;
    for (const Index place : keys.get<Shape>("layers")) {
      const Features x = as_map(earlier(place));
      if (x.channels % groups != 0)
        fail(fmt::format("{} groups do not divide {} channels", groups, x.channels));
      const Index share = x.channels / groups;
      parts.push_back(channels_of(x, group * share, share));
      if (!x.same_area(parts[0]))
        fail(fmt::format("cannot join maps of {} and {}", parts[0].text(), x.text()));
      channels += share;
    }
    Features y = merged("concat", parts);
    y.channels = channels;
    return y;
  }

  /// Every few positions of a larger map, so that it has as many as `like`.
  Features thinned(Features x, const Features& like) {
    if (x.same_area(like)) return x;
    const Index step = x.width / like.width;
    if (step == 0 || step != x.height / like.height) {
      fail(fmt::format("Lamina does not support adding a map of {} to one of {}", x.text(), like.text()));
    }
    const auto thin = [&](int axis, Index& extent, Index wanted) {
      // Left open where it can be, the end suits other sizes of input too.
      const Index stop =
          ceil_div(extent, step) == wanted ? static_cast<Index>(extent_range.high) : wanted * step;
      extent = wanted;
      x = then(x, "slice", {{"axis", axis}, {"stop", stop}, {"step", step}});
    };
    thin(2, x.height, like.height);
    thin(3, x.width, like.width);
    return x;
  }

  /// The sum has the size of the layer before, whose channels pass unchanged where the other has none.
  Features shortcut(Options& keys) {
    Features y = as_map(previous());
    for (const Index place : keys.get<Shape>("from")) {
      const Features other = thinned(as_map(earlier(place)), y);
      const Index channels = y.channels;
      const Index shared = std::min(channels, other.channels);
      const std::array terms = {scaled(channels_of(y, 0, shared), keys.get_or("alpha", 1.0)),
                                scaled(channels_of(other, 0, shared), keys.get_or("beta", 1.0))};
      std::vector<Features> parts = {merged("add", terms)};
      if (shared < channels) parts.push_back(channels_of(y, shared, channels - shared));
      y = merged("concat", parts);
      y.channels = channels;
    }
    return activated(y, keys, "linear");
  }

  /// The layer before holds a factor for each channel, position or element of an earlier one.
  Features gate(Options& keys) {
    const std::array parts = {as_map(earlier(keys.get<Index>("from"))), as_map(previous())};
    const auto& [x, factors] = parts;
    Features wanted = x;
    if (is_on(keys, "scale_wh")) {
      wanted.channels = 1;
    } else if (section_->type == "scale_channels") {
      wanted.height = wanted.width = 1;
    }
    if (factors.text() != wanted.text()) {
      fail(fmt::format("the layer before must give {}, not {}", wanted.text(), factors.text()));
    }
    return activated(merged("multiply", parts), keys, "linear");
  }

  Features upsample(Options& keys) {
    const auto stride = keys.get_or<Index>("stride", 2, extent_range);
    Features y = then(as_map(previous()), "upsample", {{"scale", stride}});
    y.height *= stride;
    y.width *= stride;
    return scaled(y, keys.get_or("scale", 1.0));
  }

  Features dropout(Options& keys) {
    return then(previous(), "dropout", {{"rate", keys.get_or("probability", 0.2, zero_to_below_one)}});
  }

  /// A [cost] has no activation, and so passes its input on.
  Features activation(Options& keys) { return activated(previous(), keys, "linear"); }

  Features softmax(Options& keys) {
    return then(scaled(flattened(previous()), 1 / keys.get_or("temperature", 1.0, positive)), "softmax");
  }

  /// The task decodes the map. It takes logits, also where Darknet leaves the logistic to the layer before.
  Features yolo(Options& keys) {
    Features x = as_map(previous());
    heads_.add(keys, x.channels);
    const bool squashed = is_on(keys, "new_coords");
    if (squashed && x.logits.empty()) fail("new_coords=1 needs activation=logistic in the layer before");
    result_.model.description.outputs.push_back(squashed ? x.logits : x.layer);
    x.is_yolo = true;
    return x;
  }

  Translation result_;
  Features input_;
  std::vector<Features> done_;
  const Section* section_ = nullptr;
  std::map<std::string, int> roles_;  ///< How often each name has been asked for.
  Heads heads_;
};

}  // namespace

Translation translate(std::span<const Section> sections) {
  Translator translator(sections[0]);
  for (const Section& section : sections.subspan(1)) translator.add(section);
  return translator.finish();
}

}  // namespace lamina::darknet
