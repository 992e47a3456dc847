#include "data/folds.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "data/sample.hpp"
#include "data/sparse.hpp"

namespace robustelm {
namespace {

std::uint64_t hash_of_entry(double value, Index column, std::uint64_t salt) {
  std::uint64_t bits;
  std::memcpy(&bits, &value, sizeof bits);
  if (std::isnan(value)) bits = ~0ULL;
  return value == 0 ? 0 : Random(bits + (salt + 2 * column + 1) * 0xd1342543de82ef95).bits();
}

template <class T>
void hash_rows(const Inputs& inputs, std::uint64_t salt, std::uint64_t* out) {
  const T* values = static_cast<const T*>(inputs.values);
  if (inputs.row_starts) {
    for (Index i = 0; i < inputs.rows; ++i) {
      for (auto entry = inputs.row_starts[i]; entry < inputs.row_starts[i + 1]; ++entry) {
        out[i] += hash_of_entry(values[entry], inputs.column_ids[entry], salt);
      }
    }
    return;
  }
  const Index rows = inputs.rows, stride = inputs.row_stride;
  for (Index j = 0; j < inputs.columns; ++j) {
    const T* column = values + j * inputs.column_stride;
    for (Index i = 0; i < rows; ++i) out[i] += hash_of_entry(column[i * stride], j, salt);
  }
}

// Keys have 64 bits, so rows that differ all but never share one.
Copies copies_by_key(const std::vector<std::uint64_t>& keys, Eigen::Ref<const Vector> weights) {
  constexpr Index kAhead = 16;
  const Index rows = weights.size();
  std::size_t mask = 15;
  while (mask < 1.5 * rows) mask = 2 * mask + 1;
  std::vector<Index> slots(mask + 1, -1);
  Copies copies{std::vector<Index>(rows, -1)};
  for (Index i = 0; i < rows; ++i) {
    if (i + kAhead < rows) __builtin_prefetch(&slots[keys[i + kAhead] & mask]);
    if (weights[i] == 0) continue;
    std::size_t slot = keys[i] & mask;
    while (slots[slot] >= 0 && keys[slots[slot]] != keys[i]) slot = (slot + 1) & mask;
    if (slots[slot] < 0) slots[slot] = i, ++copies.distinct;
    copies.firsts[i] = slots[slot];
  }
  return copies;
}

// The chance that two of the rows agree, from how many rows have each value.
double agreement(const std::vector<Index>& counts) {
  double pairs = 0, rows = 0;
  for (const Index count : counts) pairs += count * (count - 1.0), rows += count;
  return pairs / std::max(rows * (rows - 1), 1.0);
}

double column_agreement(const Inputs& table, Index column, const std::vector<Index>& rows) {
  std::vector<std::uint64_t> keys;
  for (const Index row : rows) {
    double value;
    table.copy(row, column, 1, &value);
    keys.push_back(hash_of_entry(value, 0, 0));
  }
  std::vector<Index> counts(rows.size());
  for (const Index first : copies_by_key(keys, Vector::Ones(rows.size())).firsts) ++counts[first];
  return agreement(counts);
}

// Whether whole rows agree little more often than they would if their columns were independent.
// Columns that determine each other, as a name and its code do, raise that ratio too. The more
// often each row comes, the more of it is put down to them.
bool agree_like_columns(const Inputs& inputs, const Inputs& targets, const Copies& copies) {
  constexpr Index kProbedRows = 1024;
  if (is_wide_sparse(inputs)) return false;
  std::vector<Index> counts(inputs.rows), present;
  for (Index i = 0; i < inputs.rows; ++i) {
    if (copies.firsts[i] >= 0) ++counts[copies.firsts[i]], present.push_back(i);
  }
  Random random(0);
  std::vector<Index> probed = spread_rows(present.size(), kProbedRows, random);
  for (Index& row : probed) row = present[row];
  const double whole = agreement(counts), repeats = 1.0 * present.size() / copies.distinct;
  double ratio = whole;
  for (const Inputs& table : {targets, inputs}) {
    for (Index j = 0; j < table.columns; ++j) {
      ratio /= std::max(column_agreement(table, j, probed), whole);
      if (ratio > 4 * repeats * repeats) return false;
    }
  }
  return true;
}

}  // namespace

std::vector<std::uint64_t> row_fingerprints(const Runtime& runtime, const Inputs& inputs,
                                            std::uint64_t salt) {
  std::vector<std::uint64_t> keys(inputs.rows);
  const Blocks blocks{inputs.rows, 256};
  const int threads = runtime.threads_for(blocks.count(), 30.0 * inputs.rows * inputs.columns);
  runtime.run(threads, blocks.count(), [&](Index block, int) {
    with_scalar(inputs.precision, [&](auto zero) {
      hash_rows<decltype(zero)>(inputs.slice(blocks.begin(block), blocks.length(block)), salt,
                                keys.data() + blocks.begin(block));
    });
  });
  return keys;
}

Copies find_copies(const Runtime& runtime, const Inputs& inputs, const Inputs& targets,
                   Eigen::Ref<const Vector> weights, std::optional<bool> separate) {
  const auto input_keys = row_fingerprints(runtime, inputs, 0);
  const auto target_keys = row_fingerprints(runtime, targets, 2 * inputs.columns);
  auto keys = input_keys;
  for (Index i = 0; i < inputs.rows; ++i) keys[i] += target_keys[i];
  Copies copies = copies_by_key(keys, weights);
  const Index present = (weights.array() > 0).count();
  if (copies.distinct == present) return copies;

  // Equal inputs often have different targets, of which there are few.
  const auto targets_vary = [&] {
    return copies_by_key(input_keys, weights).distinct <= 0.8 * copies.distinct &&
           3 * copies_by_key(target_keys, weights).distinct <= copies.distinct;
  };
  copies.separate =
      separate ? *separate : agree_like_columns(inputs, targets, copies) || targets_vary();
  if (!copies.separate) return copies;
  copies.distinct = present;
  for (Index i = 0; i < inputs.rows; ++i) copies.firsts[i] = weights[i] > 0 ? i : -1;
  return copies;
}

Folds draw_folds(Index rows, const std::vector<Index>& firsts, Random& random) {
  Folds folds(rows);
  std::uint8_t deck[kFolds];
  std::iota(deck, deck + kFolds, 0);
  for (Index i = 0, dealt = 0; i < rows; ++i) {
    const Index first = firsts.empty() ? i : firsts[i];
    if (first == i) {
      const Index left = kFolds - dealt++ % kFolds;
      std::swap(deck[random.below(left)], deck[left - 1]);
      folds[i] = deck[left - 1];
    } else if (first >= 0) {
      folds[i] = folds[first];
    }
  }
  return folds;
}

RowFolds deal_folds(const Runtime& runtime, const Inputs& inputs, const Inputs& targets,
                    Eigen::Ref<const Vector> weights) {
  const Copies copies = find_copies(runtime, inputs, targets, weights);
  Vector merged = Vector::Zero(inputs.rows);
  for (Index i = 0; i < inputs.rows; ++i) {
    if (copies.firsts[i] >= 0) merged[copies.firsts[i]] += weights[i];
  }
  Random random(0);
  return {draw_folds(inputs.rows, copies.firsts, random), std::move(merged), copies.separate};
}

}  // namespace robustelm
