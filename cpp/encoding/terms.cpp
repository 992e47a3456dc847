#include "encoding/terms.hpp"

#include <cmath>
#include <stdexcept>

namespace robustelm {
namespace {

// Few enough that their encoded rows stay in the cache while each term is written in turn.
constexpr Index kEncodedBlockRows = 128;

// `lead` is in cycles. The result is rounded, so that the same hour of any day gives the same bits,
// here and in ONNX: a cell's threshold could otherwise fall between two values that should be
// equal.
double wave(double seconds, double period, double lead) {
  constexpr double kSteps = 0x1p20;
  const double turns = (seconds - period * std::floor(seconds / period)) / period + lead;
  return std::nearbyint(kSteps * std::sin(2 * static_cast<double>(EIGEN_PI) * turns)) / kSteps;
}

double day_of_week(double seconds) {
  const double days = std::floor(seconds / 86400) + 3;  // 1970 began on a Thursday
  return days - 7 * std::floor(days / 7);
}

constexpr double kYear = 365.2425 * 86400;

// By the Gregorian calendar, in years that begin with March.
double day_of_month(double seconds) {
  const double days = std::floor(seconds / 86400) + 719468;  // since 1 March of the year 0
  double day = days - 146097 * std::floor(days / 146097);    // of 400 years
  day -= 36524 * std::min(std::floor(day / 36524), 3.0);     // of a century
  day -= 1461 * std::floor(day / 1461);                      // of four years
  day -= 365 * std::min(std::floor(day / 365), 3.0);         // of a year
  return day - std::floor((153 * std::floor((5 * day + 2) / 153) + 2) / 5) + 1;
}

Horizon horizon_at(Eigen::Ref<const Vector> table, double start) {
  if (!(start >= 0 && start + 6 <= table.size())) throw std::invalid_argument("no such horizon");
  const double* values = table.data() + static_cast<Index>(start);
  return {values[0], values[1], values[2], values[3], values[4], values[5]};
}

double within(const Horizon& horizon, double seconds) {
  const double beyond = seconds - std::min(std::max(seconds, horizon.first), horizon.last);
  if (beyond == 0 || seconds <= horizon.before || seconds >= horizon.after) return seconds;
  const double step = std::abs(beyond) <= horizon.near ? horizon.cycle : kYear;
  const double back = step > 0 ? step * std::ceil(std::abs(beyond) / step) : 0;
  return std::min(std::max(seconds - std::copysign(back, beyond), horizon.first), horizon.last);
}

template <class T>
void encode_term(const Inputs& raw, const EncodingTerm& term, Eigen::Ref<const Vector> table,
                 Index width, double* out) {
  const T* column = static_cast<const T*>(raw.values) + term.source * raw.column_stride;
  const auto write = [&](auto step) {
    for (Index i = 0; i < raw.rows; ++i) {
      const double x = column[i * raw.row_stride];
      out[i * width] = std::isnan(x) ? term.fill : step(x);
    }
  };
  const double p = term.parameter;
  switch (term.step) {
    case EncodingStep::value:
      return write([](double x) { return x; });
    case EncodingStep::constant:
      return write([p](double) { return p; });
    case EncodingStep::lookup:
      return write([&](double x) {
        if (!(p + x >= 0 && p + x < table.size())) throw std::invalid_argument("no such level");
        return table[static_cast<Index>(p + x)];
      });
    case EncodingStep::sine:
      return write([p](double x) { return wave(x, p, 0); });
    case EncodingStep::cosine:
      return write([p](double x) { return wave(x, p, 0.25); });
    case EncodingStep::weekday:
      return write([p](double x) { return day_of_week(x) == p ? 1.0 : 0.0; });
    case EncodingStep::month_day:
      return write([p](double x) {
        if (p == 0) return day_of_month(x);
        return (p > 0 ? day_of_month(x) == p : day_of_month(x - 86400 * p) == 1) ? 1.0 : 0.0;
      });
    case EncodingStep::trend:
      return write([horizon = horizon_at(table, p)](double x) { return within(horizon, x); });
    case EncodingStep::season_sine:
    case EncodingStep::season_cosine:
      return write([&, horizon = horizon_at(table, p)](double x) {
        return wave(within(horizon, x), kYear, term.step == EncodingStep::season_sine ? 0 : 0.25);
      });
    case EncodingStep::words:
      return write([](double) { return 0.0; });
  }
  throw std::invalid_argument("no such step");
}

}  // namespace

void encode_rows(const Runtime& runtime, const Inputs& raw, const std::vector<EncodingTerm>& terms,
                 Eigen::Ref<const Vector> table, double* out) {
  const Index width = static_cast<Index>(terms.size());
  const Blocks blocks{raw.rows, kEncodedBlockRows};
  const int threads = runtime.threads_for(blocks.count(), 30.0 * raw.rows * width);
  runtime.run(threads, blocks.count(), [&](Index block, int) {
    const Inputs rows = raw.slice(blocks.begin(block), blocks.length(block));
    with_scalar(raw.precision, [&](auto zero) {
      for (Index k = 0; k < width; ++k) {
        encode_term<decltype(zero)>(rows, terms[k], table, width,
                                    out + blocks.begin(block) * width + k);
      }
    });
  });
}

}  // namespace robustelm
