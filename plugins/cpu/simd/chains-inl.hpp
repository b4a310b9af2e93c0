// The chains that are compiled. Any program runs as loops of one step each; a longer chain here saves a store
// and a load for each step that it adds, in every program that contains it.

namespace lamina::cpu::HWY_NAMESPACE {

inline constexpr Link get{Action::load};
inline constexpr Link put{Action::store};
inline constexpr Link total{Action::sum, true};
inline constexpr Link total_squares{Action::sum_squares, true};
inline constexpr Link total_products{Action::sum_products, true};

/// The step alone, with each of its operands rowwise or not.
template <Action What>
void add_single(std::vector<Chain>& chains) {
  chains.push_back(chain<get, Link{What}, put>());
  if constexpr (operand_count(What) > 0) chains.push_back(chain<get, Link{What, true}, put>());
  if constexpr (operand_count(What) > 1) {
    chains.push_back(chain<get, Link{What, false, true}, put>());
    chains.push_back(chain<get, Link{What, true, true}, put>());
  }
}

template <std::size_t... Number>
std::vector<Chain> single_steps(std::index_sequence<Number...> /*actions*/) {
  std::vector<Chain> chains = {chain<get, put>(),
                               chain<Link{Action::load, true}, put>(),
                               chain<get, total>(),
                               chain<get, total_squares>(),
                               chain<get, total_products>(),
                               chain<get, Link{Action::sum_products, true, true}>()};
  (add_single<static_cast<Action>(Number)>(chains), ...);
  return chains;
}

inline std::vector<Chain> all_chains() {
  constexpr Link add{Action::add};
  constexpr Link bias{Action::add, true};
  constexpr Link centre{Action::subtract, true};
  constexpr Link scale{Action::multiply, true};
  constexpr Link affine{Action::multiply_add, true, true};
  constexpr Link add_scaled{Action::add_product, false, true};
  constexpr Link relu{Action::max, true};
  constexpr Link gate{Action::gate, true};

  std::vector<Chain> chains =
      single_steps(std::make_index_sequence<static_cast<std::size_t>(Action::load)>());
  chains.insert(chains.end(),
                {
                    // Bias or normalisation, a residual, and ReLU.
                    chain<get, bias, relu, put>(),
                    chain<get, bias, add, put>(),
                    chain<get, bias, add, relu, put>(),
                    chain<get, affine, relu, put>(),
                    chain<get, affine, add, relu, put>(),
                    // Batch statistics.
                    chain<get, put, centre, total, total_squares>(),
                    // The gradients of all these.
                    chain<get, put, total>(),
                    chain<get, gate, put, total>(),
                    chain<get, total, get, centre, total_products>(),
                    chain<get, gate, put, total, get, centre, total_products>(),
                    chain<get, affine, relu, gate, put, total, get, centre, total_products>(),
                    chain<get, gate, add, put>(),
                    chain<get, centre, total_products>(),
                    chain<get, affine, add_scaled, put>(),
                    // Optimizers.
                    chain<get, scale, add_scaled, put>(),
                    chain<get, Link{Action::multiply}, scale, add_scaled, put>(),
                    chain<get, Link{Action::multiply_add, true}, put, Link{Action::add_product, true}, put>(),
                    chain<get, Link{Action::multiply_add, true}, Link{Action::multiply_take, true}, put>(),
                    chain<get, Link{Action::sqrt}, bias, put>(),
                    chain<get, scale, Link{Action::divide}, Link{Action::reverse_subtract}, put>(),
                });
  return chains;
}

inline std::span<const Chain> chains() {
  static const std::vector<Chain> compiled = all_chains();
  return compiled;
}

}  // namespace lamina::cpu::HWY_NAMESPACE
