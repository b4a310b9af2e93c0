#include "formats/yaml.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <sstream>

#include <fmt/core.h>
#include <yaml-cpp/emitter.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include "config/budget.hpp"

namespace lamina {
namespace {

using Kind = Setting::Kind;

Origin at_mark(Origin origin, const YAML::Mark& mark) {
  origin.line = mark.line + 1;
  origin.column = mark.column + 1;
  return origin;
}

/// Builds the tree from the parser's events. yaml-cpp's own tree would accept duplicate keys and cyclic
/// aliases, and leave merge keys as they are.
class TreeBuilder final : public YAML::EventHandler {
 public:
  explicit TreeBuilder(const Origin& origin) : origin_(origin), root_{.origin = origin} {}

  [[nodiscard]] Setting take_root() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& mark) override {
    if (finished_) at_mark(origin_, mark).fail("unexpected text after the end of the document");
  }
  void OnDocumentEnd() override { finished_ = true; }

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    attach(create({}, mark, "?"), anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    attach(create({.kind = Kind::scalar, .text = text, .quoted = tag != "?"}, mark, tag), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const Origin where = at_mark(origin_, mark);
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) where.fail("an alias cannot be a part of its own anchor");
    budget_.spend(found->second, where, open_.size());
    attach(found->second, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({.setting = create(Setting::list(), mark, tag), .anchor = anchor});
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({.setting = create(Setting::map(), mark, tag), .anchor = anchor});
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  /// A list or a map whose items are still arriving.
  struct Collection {
    Setting setting;
    YAML::anchor_t anchor = YAML::NullAnchor;
    std::optional<Setting> key;  ///< That of the next value.
    std::map<std::string, int> key_lines;
    std::vector<Setting> merged;  ///< The maps after `<<`.
  };

  Setting create(Setting setting, const YAML::Mark& mark, const std::string& tag) {
    setting.origin = at_mark(origin_, mark);
    // The parser tags a plain node "?" and a quoted one "!".
    if (tag != "?" && tag != "!" && tag != "tag:yaml.org,2002:str") {
      setting.origin.fail(fmt::format("the tag \"{}\" is not supported", tag));
    }
    budget_.spend(setting, setting.origin, open_.size());
    return setting;
  }

  void close() {
    Collection done = std::move(open_.back());
    open_.pop_back();
    for (Setting& map : done.merged) {
      if (map.kind != Kind::map) map.origin.fail("\"<<\" takes a map or a list of maps");
      for (Setting& item : map.items) {
        if (done.key_lines.emplace(item.key, 0).second) done.setting.items.push_back(std::move(item));
      }
    }
    attach(std::move(done.setting), done.anchor);
  }

  void attach(Setting value, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      budget_.spend(value, value.origin);
      anchors_[anchor] = value;
    }
    if (open_.empty()) {
      root_ = std::move(value);
    } else if (Collection& parent = open_.back(); parent.setting.kind == Kind::list) {
      parent.setting.items.push_back(std::move(value));
    } else if (parent.key) {
      add_entry(parent, *parent.key, std::move(value));
      parent.key.reset();
    } else {
      parent.key = std::move(value);
    }
  }

  static void add_entry(Collection& map, const Setting& key, Setting value) {
    if (key.kind != Kind::scalar) key.origin.fail("a key must be a name");
    if (const auto [first, is_new] = map.key_lines.emplace(key.text, key.origin.line); !is_new) {
      key.origin.fail(fmt::format("duplicate key \"{}\"; the first is on line {}", key.text, first->second));
    }
    if (key.text != "<<" || key.quoted) {
      value.key = key.text;
      value.key_origin = key.origin;
      map.setting.items.push_back(std::move(value));
    } else if (value.kind == Kind::list) {
      map.merged = std::move(value.items);
    } else {
      map.merged.push_back(std::move(value));
    }
  }

  Origin origin_;
  Setting root_;
  bool finished_ = false;
  std::vector<Collection> open_;
  std::map<YAML::anchor_t, Setting> anchors_;
  Budget budget_;
};

/// The parser's own message for this common mistake does not mention tabs.
bool indented_with_tab(const std::string& text, int line_index) {
  std::istringstream lines(text);
  std::string line;
  for (int i = 0; i <= line_index; ++i) std::getline(lines, line);
  return line.find('\t') < line.find_first_not_of(" \t");
}

/// Two mistakes that an editor does not show, and that the parser would blame on something else.
void refuse_invisible_mistakes(const std::string& text, Origin origin) {
  if (text.find('\n') == std::string::npos && text.find('\r') != text.rfind('\r')) {
    origin.fail("its lines end in CR alone; save it with LF or CRLF line ends");
  }
  std::istringstream lines(text);
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    const std::size_t at = line.find("\xc2\xa0");
    if (at >= line.find_first_of("#\"'")) continue;
    if (at > 0 && std::string_view(" :,-[{").find(line[at - 1]) == std::string_view::npos) continue;
    origin.line = number;
    origin.column = static_cast<int>(at) + 1;
    origin.fail("this is a non-breaking space; replace it with a plain one");
  }
}

bool holds_map(const Setting& setting) {
  return std::ranges::any_of(setting.items,
                             [](const Setting& item) { return item.kind == Kind::map || holds_map(item); });
}

void emit(YAML::Emitter& out, const Setting& setting, bool is_root = false) {
  if (setting.kind == Kind::null) {
    out << YAML::Null;
  } else if (setting.kind == Kind::scalar) {
    out << (setting.quoted ? YAML::DoubleQuoted : YAML::Auto) << setting.text;
  } else {
    const bool is_map = setting.kind == Kind::map;
    out << (holds_map(setting) || (is_root && is_map) ? YAML::Block : YAML::Flow);
    out << (is_map ? YAML::BeginMap : YAML::BeginSeq);
    for (const Setting& item : setting.items) {
      if (is_map) out << YAML::Key << item.key << YAML::Value;
      emit(out, item);
    }
    out << (is_map ? YAML::EndMap : YAML::EndSeq);
  }
}

}  // namespace

Setting parse_yaml(const std::string& text, const Origin& origin) {
  refuse_invisible_mistakes(text, origin);
  std::istringstream stream(text);
  TreeBuilder builder(origin);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    const bool tabs = indented_with_tab(text, error.mark.line);
    std::string cause = tabs ? "indent with spaces, not tabs" : error.msg;
    if (cause.starts_with(YAML::ErrorMsg::UNKNOWN_ANCHOR))
      cause += "; a text that starts with * needs quotes";
    at_mark(origin, error.mark).fail("invalid YAML: " + cause);
  }
  return builder.take_root();
}

std::string yaml_text(const Setting& setting) {
  YAML::Emitter out;
  emit(out, setting, true);
  return std::string(out.c_str(), out.size()) + '\n';
}

}  // namespace lamina
