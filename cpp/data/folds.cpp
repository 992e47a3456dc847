#include "data/folds.hpp"

#include <cmath>
#include <cstring>
#include <numeric>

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

struct FirstCopies {
  std::vector<Index> of_row;  // -1 for a row of weight 0
  Index distinct = 0;
};

// Two rows whose keys collide would only share a fold.
FirstCopies copies_by_key(const std::vector<std::uint64_t>& keys,
                          Eigen::Ref<const Vector> weights) {
  constexpr Index kAhead = 16;
  const Index rows = weights.size();
  std::size_t mask = 15;
  while (mask < 1.5 * rows) mask = 2 * mask + 1;
  std::vector<Index> slots(mask + 1, -1);
  FirstCopies copies{std::vector<Index>(rows, -1)};
  for (Index i = 0; i < rows; ++i) {
    if (i + kAhead < rows) __builtin_prefetch(&slots[keys[i + kAhead] & mask]);
    if (weights[i] == 0) continue;
    std::size_t slot = keys[i] & mask;
    while (slots[slot] >= 0 && keys[slots[slot]] != keys[i]) slot = (slot + 1) & mask;
    if (slots[slot] < 0) slots[slot] = i, ++copies.distinct;
    copies.of_row[i] = slots[slot];
  }
  return copies;
}

std::vector<std::uint64_t> with_targets(const Runtime& runtime,
                                        const std::vector<std::uint64_t>& input_keys, Index columns,
                                        const Inputs& targets) {
  auto keys = row_fingerprints(runtime, targets, 2 * columns);
  for (Index i = 0; i < targets.rows; ++i) keys[i] += input_keys[i];
  return keys;
}

// Equal inputs often have different targets, or the rows are little more than a column's levels.
bool agree_by_chance(Index rows, Index distinct_rows, Index distinct_inputs, Index most_levels) {
  return distinct_rows > 1.25 * distinct_inputs ||
         (distinct_inputs <= 2 * most_levels && rows >= 4 * distinct_inputs);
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

std::vector<Index> first_copies(const Runtime& runtime, const Inputs& inputs,
                                const Inputs& targets) {
  const auto keys =
      with_targets(runtime, row_fingerprints(runtime, inputs, 0), inputs.columns, targets);
  return copies_by_key(keys, Vector::Ones(inputs.rows)).of_row;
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
                    Eigen::Ref<const Vector> weights, Index most_levels) {
  const Index rows = inputs.rows, present = (weights.array() > 0).count();
  const auto input_keys = row_fingerprints(runtime, inputs, 0);
  auto [firsts, distinct] =
      copies_by_key(with_targets(runtime, input_keys, inputs.columns, targets), weights);
  const bool together =
      distinct < present &&
      !agree_by_chance(present, distinct, copies_by_key(input_keys, weights).distinct, most_levels);

  Vector merged = Vector::Zero(rows);
  for (Index i = 0; i < rows; ++i) {
    if (firsts[i] < 0) continue;
    if (!together) firsts[i] = i;
    merged[firsts[i]] += weights[i];
  }
  Random random(0);
  return {draw_folds(rows, firsts, random), std::move(merged)};
}

}  // namespace robustelm
