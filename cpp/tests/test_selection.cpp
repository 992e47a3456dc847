// Order statistics against a full sort, with many ties.
#include <numeric>

#include "data/selection.hpp"
#include "tests/helpers.hpp"

namespace robustelm {
namespace {

Vector whole_numbers(Index count, Index distinct, std::uint64_t seed) {
  Random random(seed);
  Vector values(count);
  for (double& value : values) value = 1 + random.below(distinct);
  return values;
}

double quantile_of_copies(const Vector& values, const Vector& copies, double share) {
  std::vector<double> sorted;
  for (Index i = 0; i < values.size(); ++i) sorted.insert(sorted.end(), copies[i], values[i]);
  std::sort(sorted.begin(), sorted.end());
  const double position = share * (sorted.size() - 1);
  const double low = sorted[std::floor(position)], high = sorted[std::ceil(position)];
  return low + (position - std::floor(position)) * (high - low);
}

TEST_CASE("A quantile is that of the sorted rows, each repeated by its weight") {
  for (const Index count : {1, 2, 7, 100, 5001}) {
    for (const Index distinct : {1, 3, 100000}) {
      for (const Index heaviest : {1, 4}) {
        const Vector values = whole_numbers(count, distinct, 1);
        const Vector copies = whole_numbers(count, heaviest, 2);
        for (const double share : {0.0, 0.013, 0.5, 0.75, 1.0}) {
          INFO(count, " rows of ", distinct, " values, weights to ", heaviest, ", share ", share);
          CHECK(quantile(values, copies, share) ==
                doctest::Approx(quantile_of_copies(values, copies, share)).epsilon(1e-10));
        }
      }
    }
  }
}

TEST_CASE("A period in the rows' order doesn't move a quantile") {
  for (const Index period : {2, 4, 16}) {
    Vector values = normal_matrix(4096, 1);
    for (Index i = 0; i < values.size(); i += period) values[i] += 100;
    const Vector ones = Vector::Ones(values.size());
    CHECK(quantile(values, {}, 0.3) == doctest::Approx(quantile_of_copies(values, ones, 0.3)));
  }
}

TEST_CASE("The least rows are kept, ties by their index, and the one at the cut in part") {
  for (const Index count : {1, 9, 3000}) {
    for (const Index heaviest : {1, 4}) {
      const Vector values = whole_numbers(count, 5, 1), weights = whole_numbers(count, heaviest, 2);
      std::vector<Index> order(count);
      std::iota(order.begin(), order.end(), 0);
      std::stable_sort(order.begin(), order.end(),
                       [&](Index a, Index b) { return values[a] < values[b]; });
      for (const double keep : {0.3, 0.77, 1.0}) {
        INFO(count, " rows, weights to ", heaviest, ", keep ", keep);
        Vector expected(count);
        double left = keep * weights.sum();
        for (const Index row : order) left -= expected[row] = std::min(left, weights[row]);
        CHECK(relative_error(keep_least(values, weights, keep * weights.sum()), expected) < 1e-9);
      }
    }
  }
}

TEST_CASE("A share of the rows is rounded down, but not by a rounding error") {
  CHECK(kept_weight(Vector::Ones(100), 0.29) == 29);
  CHECK(kept_weight(Vector::Ones(10), 0.29) == 2);
  CHECK(kept_weight(Vector::Ones(3), 0.01) == 1);
}

TEST_CASE("Row norms don't overflow") {
  Matrix rows(2, 2);
  rows << 3e300, -4e300, 3, 4;
  CHECK(row_norms(rows)[0] == doctest::Approx(5e300));
  CHECK(row_norms(rows)[1] == 5);
}

}  // namespace
}  // namespace robustelm
