#include <algorithm>
#include <map>

#include <fmt/format.h>
#include <uninorm.h>

#include <lamina/error.hpp>

#include "data/dataset.hpp"

namespace lamina {
namespace {

using Names = std::vector<std::string>;

constexpr Index unknown = -1;

std::string some_of(const Names& names) {
  constexpr std::size_t most = 8;
  return fmt::format("\"{}\"{}", fmt::join(std::span(names).first(std::min(most, names.size())), "\", \""),
                     names.size() > most ? fmt::format(" and {} more", names.size() - most) : "");
}

/// ImageNet's lists start each name with the code that its folder has, as in "n01440764 tench".
bool starts_with_synset(const std::string& name) {
  return name.starts_with('n') && name.find_first_not_of("0123456789", 1) == 9 && name[9] == ' ';
}

/// One spelling for an accent, which macOS and Linux write differently. Bytes that are no UTF-8 become the
/// replacement character, as they do in a model file.
std::string composed(const std::string& name) {
  std::size_t length = 0;
  const std::unique_ptr<std::uint8_t, void (*)(void*)> text(
      u8_normalize(UNINORM_NFC, reinterpret_cast<const std::uint8_t*>(name.data()), name.size(), nullptr,
                   &length),
      std::free);
  return {text.get(), text.get() + length};
}

std::vector<Index> ids_among(const Names& own, const Names& names) {
  std::map<std::string, Index> by_name;
  for (Index id = 0; id < std::ssize(names); ++id) {
    by_name.emplace(composed(names[id]), id);
    if (starts_with_synset(names[id])) by_name.emplace(names[id].substr(0, 9), id);
  }
  std::vector<Index> ids;
  ids.reserve(own.size());
  std::map<std::string, std::string> spellings;
  for (const std::string& name : own) {
    const std::string key = composed(name);
    if (spellings.try_emplace(key, name).first->second != name) {
      throw Error(Fault::data,
                  fmt::format("two of the data's classes read \"{}\", in different bytes; rename one", key));
    }
    ids.push_back(by_name.contains(key) ? by_name[key] : unknown);
  }
  return ids;
}

Names numbers_below(Index count) {
  Names numbers(count);
  for (Index id = 0; id < count; ++id) numbers[id] = std::to_string(id);
  return numbers;
}

}  // namespace

void match_classes(Dataset& dataset, Names names) {
  const Index count = dataset.form.target.classes;
  const Names own = dataset.source->class_names();
  dataset.classes = std::move(names);
  if (own.empty() || own == dataset.classes || count == 0) return;

  // A model without names calls its classes by their numbers, and so may the data.
  const bool has_names = !dataset.classes.empty();
  std::vector<Index> ids = ids_among(own, has_names ? dataset.classes : numbers_below(count));
  Names strangers;
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (ids[i] == unknown) strangers.push_back(own[i]);
  }
  if (strangers.empty()) {
    dataset.class_ids = std::move(ids);
    return;
  }
  if (!has_names) {
    if (std::ssize(own) != count) {
      throw Error(Fault::data,
                  fmt::format("the data has {} classes ({}), but the model has {}; name the model's "
                              "in data.classes, or train with model.classes=auto",
                              own.size(), some_of(own), count));
    }
    dataset.classes = own;
    return;
  }

  // Labels that are numbers in their files keep their meaning under other names; folders have only names.
  bool by_number = std::ssize(own) == count &&
                   (dataset.form.target.kind == TargetKind::boxes || dataset.source->picture_file(0).empty());
  for (Index i = 0; i < std::ssize(ids); ++i) by_number = by_number && (ids[i] == unknown || ids[i] == i);
  const std::string complaint =
      fmt::format("the data has classes that the model lacks: {}", some_of(strangers));
  if (!by_number) {
    throw Error(Fault::data,
                fmt::format("{}. The model's classes are {}; to train it on others, set model.classes=auto",
                            complaint, some_of(dataset.classes)));
  }
  dataset.notes.push_back(complaint + "; classes are matched by their numbers");
}

}  // namespace lamina
