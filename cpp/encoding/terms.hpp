// A raw table as finite numbers. The table comes as a matrix of numbers, seconds since 1970 and the
// codes of levels, with NaN for a missing value.
#pragma once

#include <cstdint>
#include <vector>

#include "data/inputs.hpp"

namespace robustelm {

// How a raw value x becomes an encoded one, given a parameter p. As Step in _input/terms.py.
enum class EncodingStep : std::uint8_t {
  value,          // x
  constant,       // p
  lookup,         // table[p + x]
  sine,           // sin(2 pi x / p)
  cosine,         // cos(2 pi x / p)
  weekday,        // 1 on day p of the week, counted from Monday, and else 0
  month_day,      // 1 on day p of the month, or on its last but -p - 1; the day itself if p is 0
  trend,          // x, brought back among the training dates by the Horizon at table[p]
  season_sine,    // the year's sine of that
  season_cosine,  // and its cosine
  words           // 0, in place of the score that cpp/words gives
};

// A date beyond the training rows stands for one among them, since a model may do anything where
// it has seen none. As Horizon in _input/horizon.py.
struct Horizon {
  double first, last;    // dates from first to last stay as they are
  double before, after;  // and so do the placeholders at or beyond these
  double near;   // up to this far out, a date goes back by whole cycles, and from there by years
  double cycle;  // a week or a day, or 0 to stop at the edge
};

// One encoded column.
struct EncodingTerm {
  Index source;
  EncodingStep step;
  double parameter;
  double fill;  // the result for a missing value
};

// Writes raw.rows rows of one value for each term. Throws if a lookup falls outside the table.
void encode_rows(const Runtime& runtime, const Inputs& raw, const std::vector<EncodingTerm>& terms,
                 Eigen::Ref<const Vector> table, double* out);

}  // namespace robustelm
