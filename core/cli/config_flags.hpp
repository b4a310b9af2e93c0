#pragma once

#include <lamina/options.hpp>

namespace lamina::cli {

/// Sets the keys of a config that options such as `--seed`, `--size` and `--conf` stand for.
void apply_config_flags(Options& flags, Setting& config);

}  // namespace lamina::cli
