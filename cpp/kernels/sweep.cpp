#include "kernels/sweep.hpp"

#include "kernels/gram.hpp"
#include "kernels/simd/rows.hpp"
#include "kernels/vectors.hpp"

namespace robustelm {
namespace {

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
  Sweeper(const Runtime& runtime, Rows<const T> features, Rows<const double> coef, bool backwards)
      : runtime_(runtime),
        features_(features),
        outputs_(coef.count),
        backwards_(backwards),
        slabs_(slabs_of(features.count, kFewestSlabRows)),
        block_rows_(block_rows(features.count, row_bytes())),
        fetch_to_first_(block_rows_ * row_bytes() <= kMostFirstLevelBytes),
        intercepts_(outputs_),
        slopes_(outputs_ * features.stride) {
    for (Index k = 0; k < outputs_; ++k) {
      T* slopes = slopes_.data() + k * features.stride;
      std::fill(std::copy_n(coef[k], features.columns, slopes), slopes + features.stride, T(0));
      intercepts_[k] = coef[k][features.columns];
    }
  }

  void fit(double* fitted) const {
    for_each_slab(threads(1), [&](Index slab, int) {
      for_each_block<kBytesPerStep>(slab, [&](Index begin, Index count, auto& ahead) {
        fit_block(begin, count, fitted, ahead);
      });
    });
  }

  double sweep(Pull fill, double* fitted, double* pull, double* gradient) const {
    const Index outputs = outputs_, stride = features_.stride, columns = features_.columns;
    const int thread_count = threads(2);
    const PerThread<T> recent_sums(thread_count, outputs * stride);
    // For each slab: its gradient, then its loss.
    const Index size = outputs * (columns + 1), slab_size = round_up(size + 1, 8);
    const Buffer<double> partial(slabs_.count() * slab_size);

    for_each_slab(thread_count, [&](Index slab, int thread) {
      const Rows<double> sums{partial.data() + slab * slab_size, outputs, columns, columns + 1};
      const Rows<T> recent{recent_sums[thread], outputs, columns, stride};
      std::fill_n(sums.data, size, 0.0);
      std::fill_n(recent.data, outputs * stride, T(0));
      const Index end = slabs_.begin(slab) + slabs_.length(slab);
      double loss = 0;
      for_each_block<kBytesPerStep / 2>(slab, [&](Index begin, Index count, auto& ahead) {
        fit_block(begin, count, fitted, ahead);
        for (Index i = begin; i < begin + count; i += kSweepRows) {
          loss += fill(i, std::min(kSweepRows, begin + count - i), fitted + i * outputs,
                       pull + i * outputs);
        }
        const double* block_pull = pull + begin * outputs;
        add_rows(features_[begin], stride, count, block_pull, outputs, recent.data, ahead);
        // Sums stay short in T, so that float32 loses few digits.
        const bool moved = begin + count == end || (begin + count) % kGramDepth == 0;
        for (Index k = 0; k < outputs; ++k) {
          double total = 0;
          for (Index i = 0; i < count; ++i) total += block_pull[i * outputs + k];
          sums[k][columns] += total;
          if (moved) move_sums(recent[k], columns, sums[k]);
        }
      });
      sums.data[size] = loss;
    });

    std::fill_n(gradient, size, 0.0);
    double loss = 0;
    for (Index slab = 0; slab < slabs_.count(); ++slab) {
      add_multiple(1.0, partial.data() + slab * slab_size, size, gradient);
      loss += partial.data()[slab * slab_size + size];
    }
    return loss;
  }

 private:
  Index row_bytes() const { return features_.stride * sizeof(T); }

  int threads(int reads) const {
    const double flops = kFlopsPerRead * reads * features_.count * outputs_ * features_.stride;
    return runtime_.threads_for(slabs_.count(), flops);
  }

  ROBUSTELM_APART static void move_sums(T* __restrict from, Index count, double* __restrict to) {
    for (Index j = 0; j < count; ++j) to[j] += std::exchange(from[j], T(0));
  }

  // Backwards, each thread starts on the slabs that it read last, which are still in cache.
  void for_each_slab(int threads, Task task) const {
    const Index count = slabs_.count();
    runtime_.run(threads, count, [&](Index index, int thread) {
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
      Ahead ahead(features_[begin + count], count * row_bytes());
      body(begin, count, ahead);
    }
  }

  template <class Ahead>
  ROBUSTELM_INLINE void fit_block(Index begin, Index count, double* fitted, Ahead& ahead) const {
    dot_rows(features_[begin], features_.stride, count, slopes_.data(), intercepts_.data(),
             outputs_, fitted + begin * outputs_, ahead);
  }

  const Runtime& runtime_;
  Rows<const T> features_;
  Index outputs_;
  bool backwards_;
  Blocks slabs_;
  Index block_rows_;
  bool fetch_to_first_;
  std::vector<double> intercepts_;
  Buffer<T> slopes_;
};

}  // namespace

template <class T>
void fit_rows(const Runtime& runtime, Rows<const T> features, Rows<const double> coef,
              bool backwards, double* fitted) {
  Sweeper<T>(runtime, features, coef, backwards).fit(fitted);
}

template <class T>
double sweep_rows(const Runtime& runtime, Rows<const T> features, Rows<const double> coef,
                  bool backwards, Pull fill, double* fitted, double* pull, double* gradient) {
  return Sweeper<T>(runtime, features, coef, backwards).sweep(fill, fitted, pull, gradient);
}

template <class T>
void predict_rows(Rows<const T> features, const T* slopes, const double* intercepts, Index outputs,
                  T* out) {
  Prefetcher<0> none;
  dot_rows(features.data, features.stride, features.count, slopes, intercepts, outputs, out, none);
}

template void fit_rows(const Runtime&, Rows<const float>, Rows<const double>, bool, double*);
template void fit_rows(const Runtime&, Rows<const double>, Rows<const double>, bool, double*);
template double sweep_rows(const Runtime&, Rows<const float>, Rows<const double>, bool, Pull,
                           double*, double*, double*);
template double sweep_rows(const Runtime&, Rows<const double>, Rows<const double>, bool, Pull,
                           double*, double*, double*);
template void predict_rows(Rows<const float>, const float*, const double*, Index, float*);
template void predict_rows(Rows<const double>, const double*, const double*, Index, double*);

}  // namespace robustelm
