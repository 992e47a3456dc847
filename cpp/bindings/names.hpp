// What Python calls the values of the core's enumerations.
#pragma once

#include <array>

#include "bindings/convert.hpp"

namespace robustelm::bindings {

// In the order of their enumerations.
inline constexpr std::array kActivations{"sigmoid", "tanh", "relu", "leaky_relu"};
inline constexpr std::array kInits{"uniform", "normal"};
inline constexpr std::array kScalings{"none", "standard", "minmax", "robust"};
inline constexpr std::array kAlgorithms{"Ridge", "RESELM", "SuBER", "IRLS",
                                        "WELM",  "IRWELM", "ORELM", "Auto"};

template <class Enum, std::size_t N>
Enum to_enum(py::handle name, const std::array<const char*, N>& names) {
  const auto text = name.cast<std::string>();
  const auto found = std::find(names.begin(), names.end(), text);
  if (found == names.end()) throw std::invalid_argument("unknown name: " + text);
  return static_cast<Enum>(found - names.begin());
}

}  // namespace robustelm::bindings
