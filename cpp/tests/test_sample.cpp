#include "data/bins.hpp"
#include "data/distinct_rows.hpp"
#include "tests/helpers.hpp"

namespace robustelm {
namespace {

TEST_CASE("every row has the same chance to be sampled, and none is taken twice") {
  Random random(1);
  for (const Index count : {1, 7, 20, 29}) {
    constexpr int kRows = 30, kDraws = 20000;
    Vector taken = Vector::Zero(kRows);
    bool ascending = true;
    for (int draw = 0; draw < kDraws; ++draw) {
      const std::vector<Index> rows = spread_rows(kRows, count, random);
      ascending &=
          std::adjacent_find(rows.begin(), rows.end(), std::greater_equal<>()) == rows.end();
      for (const Index row : rows) ++taken[row];
    }
    CHECK(ascending);
    CHECK((taken.array() / kDraws - 1.0 * count / kRows).abs().maxCoeff() < 0.015);
  }
}

TEST_CASE("copies of a row share a fold, and the folds are even") {
  Random random(2);
  Matrix X(90, 2), y(90, 1);
  for (Index i = 0; i < 90; ++i) {
    X.row(i) << i % 40 / 2, 1;
    y(i, 0) = i % 2;
  }
  const Folds folds = draw_folds(
      90, find_copies(Runtime(), {Inputs::view_of(X), y, Vector::Ones(90)}, false).firsts, random);
  for (Index i = 40; i < 90; ++i) CHECK(folds[i] == folds[i % 40]);
  for (Index fold = 0; fold < kFolds; ++fold)
    CHECK(std::count(folds.begin(), folds.begin() + 40, fold) == 5);
}

TEST_CASE("a value's bin is the number of cuts below it") {
  Random random(3);
  for (const Index size : {1, 2, 5, 256, 257, 3001}) {
    Vector values(size);
    random.fill_normal(values.data(), size);
    const Cuts cuts = Cuts::among(values);
    CHECK(cuts.size() == std::min(size - 1, kMostCuts));
    std::vector<Bin> bins(size);
    cuts.bin(values.data(), size, bins.data());
    Index wrong = 0;
    for (Index i = 0; i < size; ++i) {
      Index below = 0;
      for (Index cut = 0; cut < cuts.size(); ++cut) below += cuts[cut] < values[i];
      wrong += bins[i] != below;
    }
    CHECK(wrong == 0);
  }
}

}  // namespace
}  // namespace robustelm
