#include "data/encoding_folds.hpp"

#include <cmath>
#include <cstring>

#include "runtime/random.hpp"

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
  std::vector<Index> of_row;  // a row of weight 0 is its own
  Index distinct = 0;
};

FirstCopies first_copies(const std::vector<std::uint64_t>& keys, Eigen::Ref<const Vector> weights) {
  constexpr Index kAhead = 16;
  const Index rows = weights.size();
  std::size_t mask = 15;
  while (mask < 1.5 * rows) mask = 2 * mask + 1;
  std::vector<Index> slots(mask + 1, -1);
  FirstCopies copies{std::vector<Index>(rows)};
  for (Index i = 0; i < rows; ++i) {
    if (i + kAhead < rows) __builtin_prefetch(&slots[keys[i + kAhead] & mask]);
    copies.of_row[i] = i;
    if (weights[i] == 0) continue;
    std::size_t slot = keys[i] & mask;
    while (slots[slot] >= 0 && keys[slots[slot]] != keys[i]) slot = (slot + 1) & mask;
    if (slots[slot] < 0) slots[slot] = i, ++copies.distinct;
    copies.of_row[i] = slots[slot];
  }
  return copies;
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

RowFolds deal_folds(const Runtime& runtime, const Inputs& inputs, const Inputs& targets,
                    Eigen::Ref<const Vector> weights, Index most_levels) {
  const Index rows = inputs.rows, present = (weights.array() > 0).count();
  const auto input_keys = row_fingerprints(runtime, inputs, 0);
  auto keys = row_fingerprints(runtime, targets, 2 * inputs.columns);
  for (Index i = 0; i < rows; ++i) keys[i] += input_keys[i];
  const FirstCopies copies = first_copies(keys, weights);
  const bool together = copies.distinct < present &&
                        !agree_by_chance(present, copies.distinct,
                                         first_copies(input_keys, weights).distinct, most_levels);

  RowFolds dealt{std::vector<std::uint8_t>(rows), Vector::Zero(rows)};
  Random random(0);
  std::uint8_t hand[kEncodingFolds] = {0, 1, 2, 3, 4, 5, 6, 7};
  Index left = 0;
  for (Index i = 0; i < rows; ++i) {
    const Index first = together ? copies.of_row[i] : i;
    dealt.weights[first] += weights[i];
    if (first != i) {
      dealt.folds[i] = dealt.folds[first];
    } else if (weights[i] > 0) {  // each run of eight rows gets every fold, in a random order
      if (left == 0) left = kEncodingFolds;
      std::swap(hand[random.below(left)], hand[left - 1]);
      dealt.folds[i] = hand[--left];
    }
  }
  return dealt;
}

}  // namespace robustelm
