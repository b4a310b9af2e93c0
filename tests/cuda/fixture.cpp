#include "fixture.hpp"

#include <cstdlib>

#include <dlfcn.h>

namespace lamina::test {
namespace {

stand_in::Ledger& find_ledger() {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  void* ledger = driver != nullptr ? dlsym(driver, "stand_in_ledger") : nullptr;
  if (ledger == nullptr)
    throw std::runtime_error("the stand-ins are not on the library path; run this through CTest");
  return *static_cast<stand_in::Ledger*>(ledger);
}

}  // namespace

StandIns::StandIns() : ledger(find_ledger()) {
  ledger = {};
  setenv("LAMINA_CACHE", "", 1);
  setenv("LAMINA_GPU", "tune=none", 1);
  setenv("LAMINA_CUDNN", "on", 1);
}

void StandIns::teardown() const {
  for (const std::string& rule : ledger.broken_rules) BOOST_ERROR("a rule was broken: " << rule);
  BOOST_TEST(ledger.live_objects == 0);
}

}  // namespace lamina::test
