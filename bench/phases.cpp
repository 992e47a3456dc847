// Times each phase of a fit beside the machine's own limits, measured in the same run.
// Usage: phases rows inputs nodes threads. Prints "name, seconds, flops, bytes" for each.
#include <chrono>
#include <cstdio>
#include <string>

#include "features/projector.hpp"
#include "kernels/selection.hpp"
#include "linalg/normal_equations.hpp"

namespace {

using namespace robustelm;

template <class Work>
void report(const char* name, double flops, double bytes, const Work& work) {
  using Clock = std::chrono::steady_clock;
  double best = kInfinity, spent = 0;
  for (int runs = 0; runs < 3 || spent < 0.5; ++runs) {
    const auto start = Clock::now();
    work();
    const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
    best = std::min(best, seconds);
    spent += seconds;
  }
  std::printf("%s,%g,%g,%g\n", name, best, flops, bytes);
}

void measure_limits(const Runtime& runtime) {
  constexpr Index kTasks = 64, kSteps = 200'000, kValues = 1 << 19;
  const int threads = runtime.threads_for(kTasks, kInfinity);
  Vector results(kTasks);
  using Chains = Batch<double, 12>;  // enough independent sums to hide an FMA's latency
  const Vector start = Vector::LinSpaced(Chains::kSize, 0, 1);
  report("fma peak", 2.0 * kTasks * kSteps * Chains::kSize, 0, [&] {
    runtime.run(threads, kTasks, [&](Index task, int) {
      Chains sums = Chains::load(start.data());
      for (Index step = 0; step < kSteps; ++step) sums = sums * 0.5 + 0.25;
      results[task] = sums.sum();
    });
  });

  const Buffer<double> memory(kTasks * kValues);
  std::fill_n(memory.data(), kTasks * kValues, 1.0);
  report("memory bandwidth", 0, 8.0 * kTasks * kValues, [&] {
    runtime.run(threads, kTasks, [&](Index task, int) {
      using Line = Batch<double, 8 / kLanes<double>>;
      constexpr Index kStreams = 4, kLength = kValues / kStreams;  // one alone is slower
      Line sums[kStreams] = {0.0, 0.0, 0.0, 0.0};
      for (const double *at = memory.data() + task * kValues, *end = at + kLength; at < end;
           at += 8) {
        ROBUSTELM_UNROLL for (Index i = 0; i < kStreams; ++i) {
          sums[i] = sums[i] + Line::load(at + i * kLength);
        }
      }
      results[task] = (sums[0] + sums[1] + sums[2] + sums[3]).sum();
    });
  });
}

void measure_phases(const Runtime& runtime, Index rows, Index columns, Index nodes) {
  Random random(0);
  const Matrix X = Matrix::NullaryExpr(rows, columns, [&] { return random.normal(); });
  const Matrix y = X.col(0);
  const Vector ones = Vector::Ones(rows);
  const Inputs inputs = Inputs::view_of(X);
  const double values = 1.0 * rows * nodes;
  Hidden hidden;
  hidden.widths = {nodes};
  const Network network = draw_network(runtime, hidden, inputs, ones, random);

  report("scaling", 0, 8.0 * X.size(),
         [&] { learn_scaling(runtime, ScalingKind::standard, inputs, ones); });
  const PackedMatrix<double> weights(network.layers[0].weights, network.layers[0].bias);
  const Blocks blocks{rows, kBlockRows};
  const Index stride = padded<double>(nodes);
  const int threads = runtime.threads_for(blocks.count(), kInfinity);
  const PerThread<double> cached(threads, kBlockRows * stride);
  report("projection", 2 * values * columns, 0, [&] {
    runtime.run(threads, blocks.count(), [&](Index block, int thread) {
      weights.multiply(&X(blocks.begin(block), 0), columns, blocks.length(block), cached[thread],
                       stride);
    });
  });
  for (int thread = 0; thread < threads; ++thread) {
    std::fill_n(cached[thread], kBlockRows * stride, 0.5);
  }
  // A sigmoid is 12 multiplications or FMAs, each of which takes the place of 2 flops.
  report("activation", 24 * values, 0, [&] {
    runtime.run(threads, blocks.count(), [&](Index block, int thread) {
      activate(Activation::sigmoid, cached[thread], blocks.length(block) * stride);
    });
  });
  report("both into H", (2 * columns + 24) * values, 8 * values,
         [&] { Design(runtime, network, inputs, Precision::float64); });

  const Design design(runtime, network, inputs, Precision::float64);
  const WeightedRows all(ones);
  Moments moments(design.rough_mean(ones), 1);
  report("Gram matrix", values * (nodes + 1), 0,
         [&] { design.add_moments(all, moments.shift, y, 1, Precision::float64, moments.sums); });
  NormalEquations equations;
  report("factorisation", 1.0 * nodes * nodes * nodes / 3, 0,
         [&] { equations.factor(runtime, moments, Vector::Ones(nodes), true); });
  const Matrix coef = equations.solve();
  Matrix fitted, gradient;
  const auto pull = [](Index, Index count, const double* in, double* out) {
    std::copy_n(in, count, out);
    return 0.0;
  };
  report("one pass", 4 * values, 8 * values, [&] { design.sweep(coef, pull, fitted, gradient); });
  const Vector norms = row_norms(y - fitted);
  report("selection", 0, 0, [&] { keep_least(norms, ones, rows * 3 / 4); });
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 5) return std::fputs("usage: phases rows inputs nodes threads\n", stderr), 2;
  Runtime::launch(std::stoi(arguments[4]), kInfinity, nullptr, [&](const Runtime& runtime) {
    measure_limits(runtime);
    measure_phases(runtime, std::stol(arguments[1]), std::stol(arguments[2]),
                   std::stol(arguments[3]));
  });
}
