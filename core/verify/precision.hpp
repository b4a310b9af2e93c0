#pragma once

#include <lamina/device.hpp>

namespace lamina {

/// The nearest number that a device of this precision stores and multiplies without rounding.
[[nodiscard]] double rounded_to(Precision precision, double value);

/// How far a real-valued result of a conformance case may be from the reference's, in relative L2 error.
[[nodiscard]] double conformance_tolerance(Precision precision);
/// The same where a device has stored a tensor of a bounded range in 8 bits.
inline constexpr double byte_storage_tolerance = 0x1p-6;

}  // namespace lamina
