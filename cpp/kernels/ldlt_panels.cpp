#include "kernels/ldlt_panels.hpp"

#include <cmath>

#include "kernels/simd/tile.hpp"
#include "kernels/vectors.hpp"

namespace robustelm {
namespace {

constexpr Index kWidth = kPanel<double>;
// The rows eliminated between two meetings of the threads; a multiple of every panel width.
constexpr Index kEliminated = 96;
// Moving a smaller matrix between the threads' caches costs more than sharing it gains.
constexpr Index kLargestUnshared = 256;

using PanelRow = Batch<double, kTileVectors>;

constexpr Index panel_offset(Index first_column) {
  return first_column * (first_column + kWidth) / 2;
}

}  // namespace

double* LdltPanels::panel(Index first_column) const {
  return panels_.data() + panel_offset(first_column);
}

// Row 0 of one column of R. Its rows are kWidth apart.
const double* LdltPanels::column(Index j) const { return panel(j / kWidth * kWidth) + j % kWidth; }

// Forward substitution with R' on rows begin to end of one panel of right-hand sides.
void LdltPanels::substitute(double* columns, Index begin, Index end) const {
  for (Index top = begin; top < end; top += kTileRows) {
    const double* above = column(top);
    Tile<double> tile;
    tile.add_products(top - begin, above + begin * kWidth, 1, kWidth, columns + begin * kWidth);
    ROBUSTELM_UNROLL for (int i = 0; i < kTileRows; ++i) {
      PanelRow row = PanelRow::load(columns + (top + i) * kWidth) - tile.rows[i];
      ROBUSTELM_UNROLL for (int k = 0; k < i; ++k) {
        row = row - tile.rows[k] * above[(top + k) * kWidth + i];
      }
      tile.rows[i] = row * reciprocals_[top + i];
    }
    tile.store(columns + top * kWidth, kWidth);
  }
}

// Takes rows begin to end of R out of the panel's rows below them.
void LdltPanels::update(Index first_column, Index begin, Index end) {
  double* columns = panel(first_column);
  for (Index top = end; top < first_column + kWidth; top += kTileRows) {
    const Index left = std::max<Index>(top - first_column, 0);  // from the diagonal on
    with_constant<kTileVectors>((kWidth - left) / kLanes<double>, [&](auto vectors) {
      Tile<double, kTileRows, vectors> tile;
      tile.add_products(end - begin, column(top) + begin * kWidth, 1, kWidth,
                        columns + begin * kWidth + left);
      ROBUSTELM_UNROLL for (int i = 0; i < kTileRows; ++i) {
        double* row = columns + (top + i) * kWidth + left;
        (Batch<double, vectors>::load(row) - tile.rows[i]).store(row);
      }
    });
  }
}

bool LdltPanels::factor_diagonal(Index first_column, Index begin) {
  if (begin < first_column) update(first_column, begin, first_column);
  double* block = panel(first_column) + first_column * kWidth;
  for (Index i = std::max<Index>(indent_ - first_column, 0); i < kWidth; ++i) {
    double* row = block + i * kWidth;
    if (!(row[i] > 0 && row[i] < kInfinity)) return false;
    const double reciprocal = reciprocals_[first_column + i] = 1 / std::sqrt(row[i]);
    const PanelRow scaled = PanelRow::load(row) * reciprocal;
    scaled.store(row);
    for (Index below = i + 1; below < kWidth; ++below) {
      double* target = block + below * kWidth;
      (PanelRow::load(target) - scaled * row[below]).store(target);
    }
  }
  return true;
}

bool LdltPanels::factor(const Runtime& runtime, Index size, Entries entries) {
  if (size != size_) {
    size_ = size;
    padded_size_ = round_up(size, kWidth);
    panels_ = Buffer<double>(panel_offset(padded_size_));
    indent_ = padded_size_ - round_up(size, kTileRows);
    reciprocals_.assign(padded_size_, 0.0);
  }
  // Runs on the panels from column `from` on, the tallest first.
  const auto each_panel = [&](Index from, double flops, const auto& body) {
    const Index count = (padded_size_ - from) / kWidth;
    const auto task = [&](Index index, int) { body(padded_size_ - (index + 1) * kWidth); };
    const int threads = size > kLargestUnshared ? runtime.threads_for(count, flops) : 1;
    runtime.run(threads, count, task, Schedule::in_order);
  };

  each_panel(0, 8.0 * size * size, [&](Index first) {
    const Index left = first - indent_, right = left + kWidth;
    // Entries fill the rows above the diagonal block, unless the panel ends in padding.
    const Index filled = right > size ? 0 : first;
    std::fill_n(panel(first), indent_ * kWidth, 0.0);
    std::fill_n(panel(first) + filled * kWidth, (first + kWidth - filled) * kWidth, 0.0);
    for (Index i = 0; i < right; ++i) {
      double* row = panel(first) + (indent_ + i) * kWidth;
      const Index from = std::max(i, left);
      if (i < size) {
        entries(i, from, std::min(size, right) - from, row + from - left);
      } else {
        row[i - left] = 1;  // the padding at the end is an identity
      }
    }
  });

  for (Index corner = 0; corner < padded_size_; corner += kEliminated) {
    const Index begin = std::max(corner, indent_),
                end = std::min(corner + kEliminated, padded_size_);
    for (Index first = corner; first < end; first += kWidth) {
      substitute(panel(first), begin, first);
      if (!factor_diagonal(first, begin)) return false;
    }
    const double rest = padded_size_ - end;
    each_panel(end, rest * kEliminated * kEliminated,
               [&](Index first) { substitute(panel(first), begin, end); });
    each_panel(end, rest * rest * kEliminated, [&](Index first) { update(first, begin, end); });
  }
  return true;
}

// Both triangles are solved a register's worth of unknowns at a time, so that all but the tiny
// blocks on the diagonal are vector arithmetic.
void LdltPanels::solve_in_place(double* x) const {
  using Lanes = Batch<double>;
  constexpr Index kStep = kLanes<double>;

  for (Index first = 0; first < padded_size_; first += kWidth) {  // R'z = b
    const double* columns = panel(first);
    PanelRow even = PanelRow::load(x + first), odd = 0.0;
    for (Index k = indent_; k < first; k += 2) {
      even = even - PanelRow::load(columns + k * kWidth) * x[k];
      odd = odd - PanelRow::load(columns + (k + 1) * kWidth) * x[k + 1];
    }
    (even + odd).store(x + first);
    ROBUSTELM_UNROLL for (Index offset = 0; offset < kWidth; offset += kStep) {
      const Index top = first + offset;
      const double* block = columns + top * kWidth + offset;
      double solved[kStep];
      ROBUSTELM_UNROLL for (Index i = 0; i < kStep; ++i) {
        double value = x[top + i];
        ROBUSTELM_UNROLL for (Index k = 0; k < i; ++k) value -= block[k * kWidth + i] * solved[k];
        x[top + i] = solved[i] = value * reciprocals_[top + i];
      }
      ROBUSTELM_UNROLL for (Index j = kStep; offset + j < kWidth; j += kStep) {
        Lanes rest = Lanes::load(x + top + j);
        ROBUSTELM_UNROLL for (Index k = 0; k < kStep; ++k) {
          rest = rest - Lanes::load(block + k * kWidth + j) * solved[k];
        }
        rest.store(x + top + j);
      }
    }
  }

  for (Index top = padded_size_ - kStep; top >= indent_; top -= kStep) {  // R x = z
    Lanes sums[kStep];
    ROBUSTELM_UNROLL for (Index i = 0; i < kStep; ++i) sums[i] = 0.0;
    for (Index j = padded_size_ - kStep; j > top; j -= kStep) {
      const double* block = column(j) + top * kWidth;
      const Lanes known = Lanes::load(x + j);
      ROBUSTELM_UNROLL for (Index i = 0; i < kStep; ++i) {
        sums[i] = sums[i] + Lanes::load(block + i * kWidth) * known;
      }
    }
    const double* block = column(top) + top * kWidth;
    double solved[kStep];
    ROBUSTELM_UNROLL for (Index i = kStep - 1; i >= 0; --i) {
      double value = x[top + i] - sums[i].sum();
      ROBUSTELM_UNROLL for (Index k = kStep - 1; k > i; --k) {
        value -= block[i * kWidth + k] * solved[k];
      }
      x[top + i] = solved[i] = value * reciprocals_[top + i];
    }
  }
}

void LdltPanels::solve(Rows<const double> rows, Rows<double> out) const {
  const Buffer<double> x(padded_size_);
  for (Index k = 0; k < rows.count; ++k) {
    std::fill_n(x.data(), padded_size_, 0.0);
    std::copy_n(rows[k], size_, x.data() + indent_);
    solve_in_place(x.data());
    std::copy_n(x.data() + indent_, size_, out[k]);
  }
}

void LdltPanels::whiten(const Runtime& runtime, Rows<const double> rows, Rows<double> out) const {
  const Blocks groups{rows.count, kWidth};
  const int threads = runtime.threads_for(groups.count(), 1.0 * rows.count * size_ * size_);
  const PerThread<double> space(threads, padded_size_ * kWidth);
  const auto solve_group = [&](Index group, int thread) {
    const Index first = groups.begin(group), count = groups.length(group);
    const Rows<double> columns{space[thread], padded_size_, kWidth, kWidth};
    std::fill_n(columns.data, padded_size_ * kWidth, 0.0);
    for (Index i = 0; i < count; ++i) {
      for (Index j = 0; j < size_; ++j) columns[indent_ + j][i] = rows[first + i][j];
    }
    Index begin = indent_;  // leading zeros stay zero
    while (begin < padded_size_ && are_zeros(columns[begin], kTileRows * kWidth))
      begin += kTileRows;
    substitute(columns.data, begin, padded_size_);
    for (Index i = 0; i < count; ++i) {
      for (Index j = 0; j < size_; ++j) out[first + i][j] = columns[indent_ + j][i];
    }
  };
  runtime.run(threads, groups.count(), solve_group, Schedule::in_order);
}

}  // namespace robustelm
