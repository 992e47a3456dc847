#include "data/distinct_rows.hpp"

namespace robustelm {
namespace {

std::vector<Index> first_rows(const Copies& copies) {
  std::vector<Index> rows;
  for (Index i = 0; i < static_cast<Index>(copies.firsts.size()); ++i) {
    if (copies.firsts[i] == i) rows.push_back(i);
  }
  return rows;
}

}  // namespace

RowSelection::RowSelection(const Inputs& inputs, const std::vector<Index>& rows)
    : view_{nullptr, inputs.precision, static_cast<Index>(rows.size()), inputs.columns,
            inputs.columns} {
  with_scalar(inputs.precision, [&](auto zero) {
    using T = decltype(zero);
    const T* all = static_cast<const T*>(inputs.values);
    if (inputs.row_starts) {
      for (const Index row : rows) {
        const auto begin = inputs.row_starts[row], end = inputs.row_starts[row + 1];
        ids_.insert(ids_.end(), inputs.column_ids + begin, inputs.column_ids + end);
        values_.insert(values_.end(), reinterpret_cast<const std::byte*>(all + begin),
                       reinterpret_cast<const std::byte*>(all + end));
        starts_.push_back(static_cast<std::int64_t>(ids_.size()));
      }
      view_.row_starts = starts_.data();
      view_.column_ids = ids_.data();
      return;
    }
    values_.resize(rows.size() * inputs.columns * sizeof(T));
    T* out = reinterpret_cast<T*>(values_.data());
    for (const Index row : rows) {
      for (Index j = 0; j < inputs.columns; ++j) {
        *out++ = all[row * inputs.row_stride + j * inputs.column_stride];
      }
    }
  });
  view_.values = values_.data();
}

Copies find_copies(const Runtime& runtime, const Data& data, std::optional<bool> separate) {
  const auto& y = data.targets;
  return find_copies(runtime, data.inputs,
                     {y.data(), Precision::float64, y.rows(), y.cols(), y.outerStride()},
                     data.weights, separate);
}

DistinctRows::DistinctRows(const Data& data, const Copies& copies)
    : sources(first_rows(copies)),
      row_for(data.inputs.rows),
      weight_factor(1 / std::max(data.weights.maxCoeff(), 1.0)),
      inputs_(data.inputs, sources),
      targets_(sources.size(), data.targets.cols()),
      weights_(Vector::Zero(sources.size())) {
  for (Index i = 0, next = 0; i < data.inputs.rows; ++i) {
    const Index first = copies.firsts[i];
    row_for[i] = first == i ? next++ : row_for[first];
    if (first == i) targets_.row(row_for[i]) = data.targets.row(i);
    weights_[row_for[i]] += weight_factor * data.weights[i];
  }
}

Sample draw_distinct_sample(const Runtime& runtime, const Data& data, Index most_rows,
                            Random& random) {
  Sample sample = draw_sample(runtime, data, most_rows, random);
  const Data drawn{sample.view(), sample.targets, sample.weights.cwiseMax(1e-300)};
  const Copies copies = find_copies(runtime, drawn);
  if (copies.distinct == sample.rows()) return sample;
  const DistinctRows distinct(drawn, copies);
  Sample merged = draw_sample(runtime, distinct.data(), most_rows, random);
  merged.weight_factor *= distinct.weight_factor * sample.weight_factor;
  for (Index& source : merged.sources) source = sample.sources[distinct.sources[source]];
  return merged;
}

}  // namespace robustelm
