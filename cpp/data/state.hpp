// A fitted part of a model as named arrays, which is how it is saved.
#pragma once

#include <map>
#include <stdexcept>
#include <string>

#include "runtime/types.hpp"

namespace robustelm {

using Array = Eigen::ArrayXd;

// A state may come from a damaged file, so what is read is checked: std::invalid_argument names
// an array that is missing, has another length, or leaves its range.
struct State {
  static constexpr double kLargest = std::numeric_limits<double>::max();
  static constexpr Index kAnyLength = -1;

  std::map<std::string, Array> arrays;

  void put(const std::string& name, Array values) { arrays[name] = std::move(values); }
  void put(const std::string& name, double value) { put(name, Array::Constant(1, value)); }

  static void require(bool condition, const std::string& name) {
    if (!condition) throw std::invalid_argument("its '" + name + "' is missing or out of range");
  }

  const Array& array(const std::string& name, Index length, double low = -kLargest,
                     double high = kLargest) const {
    const auto found = arrays.find(name);
    require(found != arrays.end() && (length == kAnyLength || found->second.size() == length) &&
                (found->second >= low && found->second <= high).all(),
            name);
    return found->second;
  }

  double number(const std::string& name, double low = -kLargest, double high = kLargest) const {
    return array(name, 1, low, high)[0];
  }
};

}  // namespace robustelm
