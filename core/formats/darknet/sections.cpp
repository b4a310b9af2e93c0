#include "formats/darknet/sections.hpp"

#include <algorithm>
#include <array>
#include <sstream>

#include <fmt/format.h>

#include "formats/darknet/layers.hpp"
#include "formats/files.hpp"
#include "formats/text_lines.hpp"

namespace lamina::darknet {
namespace {

/// What Lamina knows of a type of section. Each member is words between spaces.
struct Grammar {
  std::string_view names;  ///< The full one comes first.
  std::string_view read;   ///< Keys that take any value, and `key=value` for each of a few that others take.
  std::string_view ignored;  ///< They steer Darknet's training or its use of the GPU, and change no output.
  std::string_view off;      ///< Features that Lamina lacks, with the values that turn them off.
};

constexpr Grammar any_layer = {
    .ignored =
        "burnin_update clip dont_update dontsave learning_rate onlyforward smooth stopbackward stream "
        "train_only_bn truth wait_stream",
    .off = "dontload=0 dontloadscales=0 numload=0"};

constexpr std::array grammars = {
    Grammar{"net network", "channels height letter_box width"},
    Grammar{
        "convolutional conv",
        "activation batch_normalize cbn dilation filters flipped groups pad padding size stride stride_x "
        "stride_y",
        "angle assisted_excitation dot grad_centr reverse",
        "antialiasing=0 bin_output=0 binary=0 coordconv=0 rotate=0 stretch=0 stretch_sway=0 sway=0 xnor=0"},
    Grammar{"connected conn", "activation batch_normalize output"},
    Grammar{"maxpool max", "padding size stride stride_x stride_y", "out_channels pad",
            "antialiasing=0 maxpool_depth=0 maxpool_zero_nonmax=0"},
    Grammar{"local_avgpool local_avg", "padding size stride stride_x stride_y"},
    Grammar{"avgpool avg"},
    Grammar{"route", "group_id groups layers"},
    Grammar{"shortcut", "activation alpha beta from", "", "weights_normalization=none weights_type=none"},
    Grammar{"scale_channels", "activation from scale_wh"},
    Grammar{"sam", "activation from"},
    Grammar{"upsample", "scale stride"},
    Grammar{"dropout", "probability", "dropblock dropblock_size_abs dropblock_size_rel"},
    Grammar{"activation", "activation"},
    Grammar{"softmax soft", "temperature", "noloss", "groups=1 spatial=0"},
    Grammar{"cost", "", "noobj ratio scale thresh type"},
    Grammar{"yolo",
            "anchors beta_nms classes ignore_thresh mask new_coords nms_kind=default nms_kind=diounms "
            "nms_kind=greedynms num scale_x_y",
            "cls_normalizer counters_per_class delta_normalizer dets_for_show dets_for_track focal_loss "
            "iou_loss iou_normalizer iou_thresh iou_thresh_kind jitter label_smooth_eps map max max_delta "
            "obj_normalizer objectness_smooth random resize show_details sim_thresh track_ciou_norm "
            "track_history_size truth_thresh uc_normalizer "
            // Darknet does not read these, which are left from [region].
            "absolute bias_match class_scale coord_scale coords nms_threshold noobject_scale object_scale "
            "rescore softmax thresh"}};

bool lists(std::string_view words, std::string_view word) {
  return word.find(' ') == std::string_view::npos &&
         fmt::format(" {} ", words).find(fmt::format(" {} ", word)) != std::string::npos;
}

Setting value_setting(const std::string& text, const Origin& origin) {
  Setting list{.kind = Setting::Kind::list, .origin = origin};
  std::istringstream parts(text);
  for (std::string part; std::getline(parts, part, ',');) {
    list.items.push_back(
        {.kind = Setting::Kind::scalar, .text = std::string(trimmed(part)), .origin = origin});
  }
  if (list.items.empty()) origin.fail("the key has no value");
  return list.items.size() == 1 ? list.items[0] : list;
}

class Parser {
 public:
  explicit Parser(const std::filesystem::path& path) : file_{.source = path.string(), .fault = Fault::data} {}

  void read(std::string_view line) {
    ++line_;
    line = trimmed(line.substr(0, line.find_first_of("#;")));
    if (line.empty()) return;
    const std::size_t equals = line.find('=');
    if (line.starts_with('[') && line.ends_with(']')) {
      begin_section(trimmed(line.substr(1, line.size() - 2)));
    } else if (sections_.empty()) {
      here().fail("a Darknet network must start with [net]");
    } else if (equals == std::string_view::npos || equals == 0) {
      here().fail("expected [section] or key=value");
    } else if (grammar_ != nullptr) {
      read_key(std::string(trimmed(line.substr(0, equals))), std::string(trimmed(line.substr(equals + 1))));
    }
  }

  std::vector<Section> finish() {
    if (!unsupported_.empty()) {
      file_.fail(fmt::format("Lamina does not support:\n  {}", fmt::join(unsupported_, "\n  ")));
    }
    if (sections_.size() < 2) file_.fail("the network has no layers");
    return std::move(sections_);
  }

 private:
  [[nodiscard]] Origin here() const {
    return {.source = file_.source, .fault = file_.fault, .line = line_, .column = 1};
  }

  void begin_section(std::string_view name) {
    const auto* found =
        std::ranges::find_if(grammars, [&](const Grammar& one) { return lists(one.names, name); });
    if (sections_.empty() != (found == grammars.begin())) {
      here().fail("a Darknet network must start with [net], and have only one");
    }
    grammar_ = found == grammars.end() ? nullptr : found;
    if (grammar_ == nullptr) {
      unsupported_.push_back(fmt::format("line {}: [{}]", line_, name));
      return;
    }
    sections_.push_back({std::string(grammar_->names.substr(0, grammar_->names.find(' '))),
                         {.kind = Setting::Kind::map, .origin = here()}});
  }

  void read_key(const std::string& key, const std::string& value) {
    Section& section = sections_.back();
    const std::string assignment = fmt::format("{}={}", key, value);
    const bool is_read = lists(grammar_->read, key) || lists(grammar_->read, assignment);
    if (is_read && (key != "activation" || activations().contains(value))) {
      // Of a repeated key, Darknet takes the first.
      if (section.keys.find(key) == nullptr) section.keys.set(key, value_setting(value, here()));
      return;
    }
    const auto passes = [&](const Grammar& grammar) {
      return lists(grammar.ignored, key) || lists(grammar.off, assignment);
    };
    // All the other keys of [net] are about training.
    if (section.type == "net" || passes(*grammar_) || passes(any_layer)) return;
    unsupported_.push_back(fmt::format("line {}: {} in [{}]", line_, assignment, section.type));
  }

  Origin file_;
  int line_ = 0;
  const Grammar* grammar_ = nullptr;  ///< Of the current section, if it is supported.
  std::vector<Section> sections_;
  std::vector<std::string> unsupported_;
};

}  // namespace

std::vector<std::string> read_lines(const std::filesystem::path& path) {
  InputFile file(path);
  if (file.remaining() > static_cast<Index>(largest_text_bytes)) {
    file.fail(fmt::format("it may not be larger than {} MiB", largest_text_bytes >> 20U));
  }
  return trimmed_lines(file.read_text(file.remaining(), "the text"));
}

std::vector<Section> read_sections(const std::filesystem::path& path) {
  Parser parser(path);
  for (const std::string& line : read_lines(path)) parser.read(line);
  return parser.finish();
}

}  // namespace lamina::darknet
