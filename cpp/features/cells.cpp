#include "features/cells.hpp"

#include <cmath>
#include <stdexcept>

namespace robustelm {
namespace {

// Enough rows to repay fetching each block's values, and few enough for their bins to stay near.
constexpr Index kCellRows = 512;
// Fewer rows than this are quicker one at a time than padded to a register.
constexpr Index kFewestTogether = 4;

void require_layer(bool condition) {
  if (!condition) throw std::invalid_argument("its cell layer doesn't match its inputs");
}

template <class T>
std::vector<T> distinct(std::vector<T> values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

template <class T>
Index place_of(const std::vector<T>& sorted, T value) {
  return std::lower_bound(sorted.begin(), sorted.end(), value) - sorted.begin();
}

}  // namespace

CellEvaluator::CellEvaluator(CellLayer layer, Index columns, Index guides)
    : layer_(std::move(layer)), width_(columns), used_(distinct(layer_.inputs)) {
  require_layer(layer_.depth >= 1 && layer_.depth <= kMostCellDepth && layer_.outputs >= 1);
  const std::size_t questions = layer_.blocks() * layer_.depth;
  require_layer(layer_.inputs.size() == questions && layer_.thresholds.size() == questions &&
                Index(layer_.values.size()) == layer_.blocks() * layer_.outputs * layer_.cells() &&
                (used_.empty() || (used_.front() >= 0 && used_.back() < columns + guides)));
  columns_.assign(used_.begin(), used_.begin() + place_of(used_, columns));
  for (const LevelTable& table : layer_.levels) {
    require_layer(table.column > (coded_.empty() ? -1 : coded_.back()) && table.column < columns &&
                  table.values.cols() == layer_.outputs);
    coded_.push_back(table.column);
  }

  std::vector<std::vector<double>> points(used_.size());
  for (std::size_t q = 0; q < questions; ++q) {
    require_layer(std::isfinite(layer_.thresholds[q]));
    questions_.push_back({static_cast<std::int32_t>(place_of(used_, layer_.inputs[q])), 0});
    points[questions_[q].column].push_back(layer_.thresholds[q]);
  }
  for (std::vector<double>& column : points) {
    column = distinct(std::move(column));
    require_layer(static_cast<Index>(column.size()) <= kMostCuts);
    cuts_.emplace_back(column);
  }
  for (std::size_t q = 0; q < questions; ++q) {
    questions_[q].cut =
        static_cast<Bin>(place_of(points[questions_[q].column], layer_.thresholds[q]));
  }
}

double CellEvaluator::flops_per_row() const {
  return 100.0 * (used_.size() + coded_.size()) + 15.0 * layer_.blocks() * layer_.outputs;
}

// `sums` is outputs x stride. Either way a row's values are added in the blocks' order.
void CellEvaluator::add_blocks(const Bin* bins, Index stride, Index count, float* sums) const {
  const Index depth = layer_.depth, outputs = layer_.outputs, size = layer_.cells();
  const Index blocks = layer_.blocks();
  Bin cells[kCellRows];
  for (Index block = 0; block < blocks; ++block) {
    const Question* questions = &questions_[block * depth];
    const float* values = &layer_.values[block * outputs * size];
    if (count >= kFewestTogether) {
      in_bins(questions, depth, [&](Index column) {
        return bins + column * stride;
      }).find_cells(0, count, cells);
      for (Index k = 0; k < outputs; ++k)
        add_cell_values(values + k * size, cells, count, sums + k * stride);
      continue;
    }
    for (Index i = 0; i < count; ++i) {
      unsigned cell = 0;
      for (const Question* asked = questions; asked < questions + depth; ++asked) {
        cell += cell + (bins[asked->column * stride + i] > asked->cut);
      }
      for (Index k = 0; k < outputs; ++k) sums[k * stride + i] += values[k * size + cell];
    }
  }
}

void CellEvaluator::add_levels(const double* codes, Index stride, Index count, double* out) const {
  for (const LevelTable& table : layer_.levels) {
    for (Index i = 0; i < count; ++i) {
      if (!(codes[i] >= 0 && codes[i] < table.values.rows())) continue;
      const double* values = &table.values(static_cast<Index>(codes[i]), 0);
      for (Index k = 0; k < layer_.outputs; ++k) out[i * layer_.outputs + k] += values[k];
    }
    codes += stride;
  }
}

Matrix CellEvaluator::evaluate(const Runtime& runtime, const Inputs& inputs,
                               const Matrix& guides) const {
  const Index outputs = layer_.outputs, used = static_cast<Index>(used_.size());
  Matrix result(inputs.rows, outputs);
  const Blocks blocks{inputs.rows, kCellRows};
  const Index stride = inputs.rows < kFewestTogether
                           ? inputs.rows
                           : std::min(kCellRows, round_up(inputs.rows, kBinRows));
  const Index gathered = std::max<Index>(used, coded_.size());
  const int threads = runtime.threads_for(blocks.count(), flops_per_row() * inputs.rows);
  const PerThread<double> values(threads, gathered * stride);
  const PerThread<float> sums(threads, outputs * stride);
  const PerThread<Bin> bins(threads, used * stride);
  runtime.run(threads, blocks.count(), [&](Index block, int thread) {
    const Index begin = blocks.begin(block), count = blocks.length(block);
    gather_columns(inputs, begin, count, columns_, values[thread], stride);
    for (Index j = 0; j < used; ++j) {
      double* column = values[thread] + j * stride;
      for (Index i = 0; used_[j] >= width_ && i < count; ++i) {
        column[i] = guides(begin + i, used_[j] - width_);
      }
      cuts_[j].bin(column, count, bins[thread] + j * stride);
    }
    std::fill_n(sums[thread], outputs * stride, 0.0f);
    add_blocks(bins[thread], stride, count, sums[thread]);
    for (Index i = 0; i < count; ++i) {
      for (Index k = 0; k < outputs; ++k) result(begin + i, k) = sums[thread][k * stride + i];
    }
    gather_columns(inputs, begin, count, coded_, values[thread], stride);
    add_levels(values[thread], stride, count, &result(begin, 0));
  });
  return result;
}

}  // namespace robustelm
