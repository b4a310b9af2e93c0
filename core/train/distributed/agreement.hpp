#pragma once

#include <map>

#include <lamina/error.hpp>

#include "runtime/team.hpp"

namespace lamina {

/// Throws on every rank unless all hold the same facts. The message names the first that differs.
void require_agreement(const Team& team, const std::map<std::string, std::string>& facts, Fault fault);

}  // namespace lamina
