#pragma once

#include "stand_ins/ledger.hpp"
#include "support/support.hpp"

namespace lamina::test {

/// Starts a test with a fresh ledger, no cache, no tuning, and cuDNN in every precision. At its end, no rule
/// may have been broken and nothing may be left allocated.
struct StandIns {
  StandIns();
  void teardown() const;

  stand_in::Ledger& ledger;
};

}  // namespace lamina::test
