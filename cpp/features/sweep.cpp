// Design's passes over H. They are bound by memory, so each reads it once and prefetches.
#include "features/design.hpp"
#include "kernels/gram.hpp"
#include "kernels/rows.hpp"

namespace robustelm {
namespace {

template <class T>
using Array = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// What one step of a group of rows reads.
constexpr int kBytesPerStep = kRowGroup * kVectorBytes;

// A value of H read from cache takes as long as this many of a product's flops.
constexpr double kFlopsPerRead = 6;

// Enough to repay handing the slab's own sums to another thread.
constexpr Index kFewestSlabRows = 256;

// A larger H is read from main memory, not from the last-level cache.
constexpr Index kMostCachedBytes = 16 << 20;

// A block is read twice. From cache, it is short enough to stay in the first level, yet has rows
// enough to overlap. From memory, it is long enough for the processor's own prefetcher to start.
constexpr Index kLeastCachedBlockBytes = 6 << 10, kLeastMemoryBlockBytes = 60 << 10;

// Two blocks of this size fit in the first level: one in use and one on its way.
constexpr Index kMostFirstLevelBytes = 15 << 10;

Index block_rows(Index all_rows, Index row_bytes) {
  const bool cached = all_rows * row_bytes <= kMostCachedBytes;
  const Index least_bytes = cached ? kLeastCachedBlockBytes : kLeastMemoryBlockBytes;
  Index rows = kSweepRows;
  while (rows * row_bytes < least_bytes && rows < kGramDepth) rows *= 2;
  return rows;
}

template <class T>
class Sweeper {
 public:
  Sweeper(const Design& design, const Matrix& coef, bool backwards)
      : design_(design),
        backwards_(backwards),
        slabs_(slabs_of(design.rows(), kFewestSlabRows)),
        block_rows_(block_rows(design.rows(), row_bytes())),
        fetch_to_first_(block_rows_ * row_bytes() <= kMostFirstLevelBytes),
        intercepts_(coef.col(design.columns())),
        coef_(Array<T>::Zero(coef.rows(), design.stride())) {
    coef_.leftCols(design.columns()) = coef.leftCols(design.columns()).cast<T>();
  }

  void fit(Matrix& fitted) const {
    for_each_slab(threads(1), [&](Index slab, int) {
      for_each_block<kBytesPerStep>(slab, [&](Index begin, Index count, auto& ahead) {
        fit_block(begin, count, fitted, ahead);
      });
    });
  }

  double sweep(Design::Pull fill, Matrix& fitted, Matrix& pull, Matrix& gradient) const {
    const Index outputs = coef_.rows(), stride = design_.stride(), columns = design_.columns();
    const int thread_count = threads(2);
    const PerThread<T> recent_sums(thread_count, outputs * stride);
    // A row for each slab: its gradient, then its loss.
    Matrix partial(slabs_.count(), round_up(outputs * (columns + 1) + 1, 8));

    for_each_slab(thread_count, [&](Index slab, int thread) {
      partial.row(slab).setZero();
      Eigen::Map<Matrix> sums(&partial(slab, 0), outputs, columns + 1);
      Eigen::Map<Array<T>> recent(recent_sums[thread], outputs, stride);
      recent.setZero();
      const Index end = slabs_.begin(slab) + slabs_.length(slab);
      double loss = 0;
      for_each_block<kBytesPerStep / 2>(slab, [&](Index begin, Index count, auto& ahead) {
        fit_block(begin, count, fitted, ahead);
        for (Index i = begin; i < begin + count; i += kSweepRows) {
          loss += fill(i, std::min(kSweepRows, begin + count - i), &fitted(i, 0), &pull(i, 0));
        }
        const double* block_pull = &pull(begin, 0);
        add_rows(design_.row<T>(begin), stride, count, block_pull, outputs, recent.data(), ahead);
        for (Index k = 0; k < outputs; ++k) {
          double total = 0;
          for (Index i = 0; i < count; ++i) total += block_pull[i * outputs + k];
          sums(k, columns) += total;
        }
        // Sums stay short in T, so that float32 loses few digits.
        if (begin + count == end || (begin + count) % kGramDepth == 0) {
          sums.leftCols(columns) += recent.leftCols(columns).template cast<double>();
          recent.setZero();
        }
      });
      partial(slab, sums.size()) = loss;
    });

    gradient.setZero(outputs, columns + 1);
    double loss = 0;
    for (Index slab = 0; slab < slabs_.count(); ++slab) {
      gradient += Eigen::Map<Matrix>(&partial(slab, 0), outputs, columns + 1);
      loss += partial(slab, gradient.size());
    }
    return loss;
  }

 private:
  Index row_bytes() const { return design_.stride() * sizeof(T); }

  int threads(int reads) const {
    const double flops = kFlopsPerRead * reads * design_.rows() * coef_.size();
    return design_.runtime().threads_for(slabs_.count(), flops);
  }

  // Backwards, each thread starts on the slabs that it read last, which are still in cache.
  void for_each_slab(int threads, Task task) const {
    const Index count = slabs_.count();
    design_.runtime().run(threads, count, [&](Index index, int thread) {
      const Index range = ((index + 1) * threads - 1) / count;
      const Index mirrored = count * range / threads + count * (range + 1) / threads - 1 - index;
      task(backwards_ ? mirrored : index, thread);
    });
  }

  template <int Bytes, class Body>
  void for_each_block(Index slab, const Body& body) const {
    if (fetch_to_first_) return walk<Prefetcher<Bytes, Cache::first>>(slab, body);
    walk<Prefetcher<Bytes, Cache::second>>(slab, body);
  }

  template <class Ahead, class Body>
  void walk(Index slab, const Body& body) const {
    const Index end = slabs_.begin(slab) + slabs_.length(slab);
    for (Index begin = slabs_.begin(slab); begin < end; begin += block_rows_) {
      const Index count = std::min(block_rows_, end - begin);
      Ahead ahead(design_.row<T>(begin + count), count * design_.stride() * sizeof(T));
      body(begin, count, ahead);
    }
  }

  template <class Ahead>
  ROBUSTELM_INLINE void fit_block(Index begin, Index count, Matrix& fitted, Ahead& ahead) const {
    dot_rows(design_.row<T>(begin), design_.stride(), count, coef_.data(), intercepts_.data(),
             coef_.rows(), &fitted(begin, 0), ahead);
  }

  const Design& design_;
  bool backwards_;
  Blocks slabs_;
  Index block_rows_;
  bool fetch_to_first_;
  Vector intercepts_;
  Array<T> coef_;
};

}  // namespace

Matrix Design::fitted(const Matrix& coef) const {
  Matrix values(rows_, coef.rows());
  with_scalar(precision_,
              [&](auto zero) { Sweeper<decltype(zero)>(*this, coef, ++passes_ % 2).fit(values); });
  return values;
}

double Design::sweep(const Matrix& coef, Pull fill, Matrix& fitted, Matrix& pull,
                     Matrix& gradient) const {
  fitted.resize(rows_, coef.rows());
  pull.resize(rows_, coef.rows());
  return with_scalar(precision_, [&](auto zero) {
    return Sweeper<decltype(zero)>(*this, coef, ++passes_ % 2).sweep(fill, fitted, pull, gradient);
  });
}

}  // namespace robustelm
