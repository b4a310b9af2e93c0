#pragma once

// What most tests need: the framework, engines, a temporary folder, `random_tensor` and `relative_error`.

#include <boost/test/unit_test.hpp>

#include "support/engines.hpp"
#include "support/temp_folder.hpp"
#include "verify/tensors.hpp"
