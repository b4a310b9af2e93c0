#include "train/settings.hpp"

#include "config/keys.hpp"

namespace lamina {
namespace {

std::vector<Multipliers> read_multipliers(Options& train) {
  std::vector<Multipliers> all;
  for (const Setting& item : items_of(train, "multipliers")) {
    Options options(item, "train.multipliers");
    all.push_back({TensorPatterns(options, "match"), options.find<double>("lr", non_negative),
                   options.find<double>("weight_decay", non_negative)});
    if (all.back().match.empty()) options.fail_missing("match");
    options.finish();
  }
  return all;
}

}  // namespace

TrainSettings read_train_settings(Options& train, const Task& task, const Registry& registry) {
  constexpr Range count{.low = 1, .high = 1e9};
  constexpr double default_checkpoint_minutes = 10;
  Options& optimizer = train.section("optimizer");
  const std::optional<std::string> loss = task.default_loss();
  return {
      .epochs = train.get_or<Index>("epochs", 1, count),
      .steps = train.find<Index>("steps", count),
      .batch = train.get_or<Index>("batch", 32, count),
      .accumulate = train.get_or<Index>("accumulate", 1, count),
      .shuffle = train.get_or("shuffle", true),
      .log_every = train.find<Index>("log_every", count),
      .checkpoint_seconds = 60 * train.get_or("checkpoint_minutes", default_checkpoint_minutes, non_negative),
      .loss = loss ? make_or(train.section("loss"), registry.losses, *loss) : nullptr,
      .optimizer = make_or(optimizer, registry.optimizers, "sgd"),
      .learning_rate = optimizer.get_or("lr", 1e-3, non_negative),
      .schedule = Schedule(train.section("schedule")),
      .freeze = TensorPatterns(train, "freeze"),
      .multipliers = read_multipliers(train),
      .clip_norm = train.find<double>("clip_norm", positive),
      .clip_value = train.find<double>("clip_value", positive),
      .ema = train.find<double>("ema", zero_to_below_one)};
}

}  // namespace lamina
