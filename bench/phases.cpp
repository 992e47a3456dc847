// Times each phase of a fit beside the machine's own limits, measured in the same run.
// Usage: phases rows inputs nodes threads. Prints "name, seconds, flops, bytes" for each.
#include <chrono>
#include <cstdio>
#include <functional>
#include <string>

#include "data/selection.hpp"
#include "features/projector.hpp"
#include "kernels/simd/batch.hpp"
#include "linalg/normal_equations.hpp"

namespace {

using namespace robustelm;

constexpr Index kLimitTasks = 64;

struct Phase {
  const char* name;
  double flops, bytes;
  std::function<void()> work;
  double best_seconds = kInfinity;
};

// They take turns, so that a slow spell of the machine falls on the limits and the phases alike.
void report(std::vector<Phase> phases) {
  using Clock = std::chrono::steady_clock;
  constexpr int kRounds = 30;
  constexpr double kSecondsPerTurn = 0.02;
  for (int round = 0; round < kRounds; ++round) {
    for (Phase& phase : phases) {
      for (double spent = 0; spent < kSecondsPerTurn;) {
        const auto start = Clock::now();
        phase.work();
        const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
        phase.best_seconds = std::min(phase.best_seconds, seconds);
        spent += seconds;
      }
    }
  }
  for (const Phase& phase : phases) {
    std::printf("%s,%g,%g,%g\n", phase.name, phase.best_seconds, phase.flops, phase.bytes);
  }
}

// `result` only keeps the compiler from dropping the work.
Phase fma_peak(const Runtime& runtime, Vector& result) {
  constexpr Index kSteps = 200'000;
  using Chains = Batch<double, 12>;  // enough independent sums to hide an FMA's latency
  const Vector start = Vector::LinSpaced(Chains::kSize, 0, 1);
  return {"fma peak", 2.0 * kLimitTasks * kSteps * Chains::kSize, 0, [&, start] {
            const int threads = runtime.threads_for(kLimitTasks, kInfinity);
            runtime.run(threads, kLimitTasks, [&](Index task, int) {
              Chains sums = Chains::load(start.data());
              for (Index step = 0; step < kSteps; ++step) sums = sums * 0.5 + 0.25;
              result[task] = sums.sum();
            });
          }};
}

// Reads in four streams, since one alone is slower. Prefetching helps only on some processors.
template <bool Prefetch>
Phase bandwidth(const Runtime& runtime, const double* memory, Index values, Vector& result) {
  const auto read = [=, &result](Index task, int) {
    using Line = Batch<double, 8 / kLanes<double>>;
    constexpr Index kStreams = 4, kDistance = 512;
    const Index length = values / kLimitTasks / kStreams;
    Line sums[kStreams] = {0.0, 0.0, 0.0, 0.0};
    for (const double *at = memory + task * kStreams * length, *end = at + length; at < end;
         at += 8) {
      ROBUSTELM_UNROLL for (Index i = 0; i < kStreams; ++i) {
        if (Prefetch) __builtin_prefetch(at + i * length + kDistance);
        sums[i] = sums[i] + Line::load(at + i * length);
      }
    }
    result[task] = (sums[0] + sums[1] + sums[2] + sums[3]).sum();
  };
  return {"memory bandwidth", 0, 8.0 * values, [&runtime, read] {
            runtime.run(runtime.threads_for(kLimitTasks, kInfinity), kLimitTasks, read);
          }};
}

void measure(const Runtime& runtime, Index rows, Index columns, Index nodes) {
  constexpr Index kMemoryValues = 1 << 25;
  const Buffer<double> memory(kMemoryValues + 4096);
  std::fill_n(memory.data(), kMemoryValues, 1.0);
  Vector result(kLimitTasks);
  std::vector<Phase> phases{fma_peak(runtime, result),
                            bandwidth<false>(runtime, memory.data(), kMemoryValues, result),
                            bandwidth<true>(runtime, memory.data(), kMemoryValues, result)};
  const auto add = [&](const char* name, double flops, double bytes, auto work) {
    work();  // later phases start from its result
    phases.push_back({name, flops, bytes, work});
  };

  Random random(0);
  const Matrix X = Matrix::NullaryExpr(rows, columns, [&] { return random.normal(); });
  const Matrix y = X.col(0);
  const Vector ones = Vector::Ones(rows);
  const Inputs inputs = Inputs::view_of(X);
  const double values = 1.0 * rows * nodes;
  Hidden hidden;
  hidden.widths = {nodes};
  const Network network = draw_network(runtime, hidden, inputs, ones, random);

  add("scaling", 0, 8.0 * X.size(),
      [&] { learn_scaling(runtime, ScalingKind::standard, inputs, ones); });
  const PackedMatrix<double> weights(network.layers[0].weights, network.layers[0].bias.data());
  const Blocks blocks{rows, kBlockRows};
  const Index stride = padded<double>(nodes);
  const int threads = runtime.threads_for(blocks.count(), kInfinity);
  const PerThread<double> cached(threads, kBlockRows * stride);
  std::fill_n(cached[0], threads * kBlockRows * stride, 0.5);
  add("projection", 2 * values * columns, 0, [&] {
    runtime.run(threads, blocks.count(), [&](Index block, int thread) {
      weights.multiply(&X(blocks.begin(block), 0), columns, blocks.length(block), cached[thread],
                       stride);
    });
  });
  // A sigmoid is 9 multiplications or FMAs, each of which takes the place of 2 flops.
  add("activation", 18 * values, 0, [&] {
    runtime.run(threads, blocks.count(), [&](Index block, int thread) {
      activate(Activation::sigmoid, cached[thread], blocks.length(block) * stride);
    });
  });
  add("both into H", (2 * columns + 18) * values, 8 * values,
      [&] { Design(runtime, network, inputs, Precision::float64); });

  const Design design(runtime, network, inputs, Precision::float64);
  const WeightedRows all(ones);
  Moments moments(design.rough_mean(ones), 1);
  add("Gram matrix", values * (nodes + 1), 0,
      [&] { design.add_moments(all, moments.shift, y, 1, Precision::float64, moments.sums); });
  NormalEquations equations;
  add("factorisation", 1.0 * nodes * nodes * nodes / 3, 0,
      [&] { equations.factor(runtime, moments, Vector::Ones(nodes), true); });
  const Matrix coef = equations.solve();
  Matrix fitted, pull, gradient;
  const auto fill = [](Index, Index count, const double* in, double* out) {
    std::copy_n(in, count, out);
    return 0.0;
  };
  add("one pass", 4 * values, 8 * values,
      [&] { design.sweep(coef, fill, fitted, pull, gradient); });
  const Vector norms = row_norms(y - fitted);
  add("selection", 0, 0, [&] { keep_least(norms, ones, rows * 3 / 4); });
  report(std::move(phases));
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 5) return std::fputs("usage: phases rows inputs nodes threads\n", stderr), 2;
  Runtime::launch(std::stoi(arguments[4]), kInfinity, nullptr, [&](const Runtime& runtime) {
    measure(runtime, std::stol(arguments[1]), std::stol(arguments[2]), std::stol(arguments[3]));
  });
}
