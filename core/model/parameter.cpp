#include "model/parameter.hpp"

namespace lamina {

std::uint32_t tensor_key(std::string_view name, std::uint64_t seed) {
  return hash_words(hash_words(hash_name(name), static_cast<std::uint32_t>(seed)),
                    static_cast<std::uint32_t>(seed >> 32U));
}

HostTensor initial_value(const Parameter& parameter, std::uint64_t seed) {
  const std::uint32_t key = tensor_key(parameter.name, seed);
  const double center = parameter.initializer.center;
  const double spread = parameter.initializer.spread;
  HostTensor tensor = HostTensor::zeros(parameter.value.shape);
  std::uint32_t counter = 0;
  for (float& element : tensor.values()) {
    // Both products are exact in double precision, so fusing one into a sum changes no bit.
    const double signed_unit = (hash_words(counter++, key) >> 8U) * 0x1p-23 - 1;
    element = static_cast<float>(center + spread * signed_unit);
  }
  return tensor;
}

std::uint32_t hash_name(std::string_view name) {
  std::uint32_t word = 0;
  for (const char letter : name) word = hash_words(static_cast<unsigned char>(letter), word);
  return word;
}

}  // namespace lamina
