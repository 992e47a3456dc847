#include <numeric>

#include "data/screening.hpp"
#include "tests/helpers.hpp"

namespace robustelm {
namespace {

TEST_CASE("Screening keeps rare columns that matter and common ones, and not those of chance") {
  constexpr Index kRows = 3000, kCommon = 256, kRare = 5000, kColumns = kCommon + kRare;
  constexpr Index kByValue = 1000, kByPresence = 4000;
  Random random(0);
  Matrix y = normal_matrix(kRows, 2);
  std::vector<std::int64_t> starts{0}, ids;
  std::vector<double> values;
  for (Index i = 0; i < kRows; ++i) {
    for (Index j = 0; j < kColumns; ++j) {
      if (random.uniform() > (j < kCommon ? 0.1 : 0.02)) continue;
      ids.push_back(j);
      values.push_back(1e200 * (random.uniform() - 0.5));
      if (j == kByValue) y(i, 0) += 2e-199 * values.back();
      if (j == kByPresence) y(i, 1) -= 4;
    }
    starts.push_back(ids.size());
    if (i % 5 == 0) y.row(i).setConstant(i % 2 ? 1e300 : -1e300);
  }
  Inputs inputs{values.data(), Precision::float64, kRows, kColumns};
  inputs.row_starts = starts.data();
  inputs.column_ids = ids.data();

  const std::vector<Index> kept = screen_columns({inputs, y, Vector::Ones(kRows)});
  std::vector<Index> needed(kCommon);
  std::iota(needed.begin(), needed.end(), 0);
  needed.insert(needed.end(), {kByValue, kByPresence});
  CHECK(std::includes(kept.begin(), kept.end(), needed.begin(), needed.end()));
  CHECK(kept.size() <= needed.size() + 2);

  const SparseSelection narrow(inputs, kept);
  Vector whole(kColumns), part(kept.size());
  inputs.copy(77, 0, kColumns, whole.data());
  narrow.view().copy(77, 0, part.size(), part.data());
  CHECK(relative_error(part, whole(kept)) == 0);
}

}  // namespace
}  // namespace robustelm
