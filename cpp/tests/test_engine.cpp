#include "auto/automatic.hpp"
#include "auto/options.hpp"
#include "solvers/block_folds.hpp"
#include "tests/helpers.hpp"

namespace robustelm {
namespace {

// y = a curve in the first input, a step in the second, and noise of 0.1. The third is idle.
struct Table {
  Matrix X, y;
  Vector truth;

  explicit Table(Index rows, std::uint64_t seed = 0)
      : X(normal_matrix(rows, 3, seed)), y(0.1 * normal_matrix(rows, 1, seed + 1)), truth(rows) {
    for (Index i = 0; i < rows; ++i) y(i, 0) += truth[i] = std::sin(2 * X(i, 0)) + (X(i, 1) > 0.5);
  }
  Data data() const { return {Inputs::view_of(X), y, Vector::Ones(X.rows())}; }
};

// Plain least squares: all that a kind of target must supply.
class Squares : public Objective {
 public:
  Squares(const TrainingRows& rows, const FitOptions& request) : Objective(rows, request, 1) {}

  std::unique_ptr<RobustRidge> on_sample(const Network&, bool) override {
    return std::make_unique<Ridge>(rows_.sample);
  }
  std::vector<WorkingRows> working() override {
    return {{rows_.targets.col(0) - scores.row(0).transpose(), Array::Ones(rows_.count())}};
  }
  Rescaling refit(bool) override {
    cost = std::log(working()[0].residuals.square().mean()) / 2;
    return {};
  }
  Conclusion conclude(double) override { return {}; }

 private:
  struct Ridge : RobustRidge {
    explicit Ridge(const Sample& sample) : RobustRidge(true, 2) {
      targets = sample.targets;
      weights = sample.weights;
    }
    std::unique_ptr<RobustRidge> clone() const override { return std::make_unique<Ridge>(*this); }
    double reweigh() override {
      return targets.rows() * std::log((targets - scores).squaredNorm() / targets.rows()) / 2;
    }
  };
};

FitOptions auto_request() {
  FitOptions request;
  request.hidden.emplace();
  request.method.algorithm = Algorithm::automatic;
  return request;
}

// The engine's parts on a table, around that objective.
struct Engine {
  const Runtime runtime;
  const Data data;
  const FitOptions request = auto_request();
  const AutoOptions options;
  Random random{0};
  const TrainingRows rows;
  Squares objective;
  SmoothLayer smooth;

  explicit Engine(const Table& table)
      : data(table.data()),
        options(AutoOptions::of(request, table.X.rows(), 3, {1, false})),
        rows(
            runtime, data, request, [&](Index) { return options.sample_rows; }, random),
        objective(rows, request),
        smooth(data, rows, request, options.smooth, objective, random) {}

  double left_out_error() { return std::sqrt(objective.working()[0].residuals.square().mean()); }
};

TEST_CASE("the search gains on its first layer, and leans on the inputs that matter") {
  const Table table(1500);
  Engine engine(table);
  const Search found =
      choose_layers(engine.rows, engine.request, engine.objective, engine.smooth.network,
                    engine.options.smooth.search, engine.random);
  CHECK(found.ridge->costs.back() < found.ridge->costs[1] - 0.05 * 1500);
  CHECK(found.optimism > 1);
  const Vector leaning = found.network.layers[0].weights.cwiseAbs().rowwise().sum();
  CHECK(leaning[2] < 0.5 * std::min(leaning[0], leaning[1]));
}

TEST_CASE("the cells learn a step, and their left-out error is that of new rows") {
  Table table(3000), fresh(3000, 7);
  for (Table* each : {&table, &fresh}) {  // a corner, which smooth nodes can only blur
    for (Index i = 0; i < 3000; ++i) each->y(i, 0) += each->X(i, 0) > 0 && each->X(i, 2) > 0;
  }
  Engine engine(table);
  engine.smooth.search();
  engine.smooth.fit([] {});
  const double smooth_error = engine.left_out_error();
  Head head{{}, engine.smooth.coef, engine.objective.scales, {Link()}};
  CellLayers(engine.rows, engine.request, engine.options.boosting, engine.smooth, engine.objective,
             engine.random)
      .fit(head, [](double) {});
  CHECK(head.cells.blocks() > 0);
  CHECK(engine.left_out_error() < 0.95 * smooth_error);

  const HeadPredictor model(engine.smooth.network, engine.smooth.coef, head, Precision::float64);
  const Matrix misses = fresh.y - model.predict(engine.runtime, Inputs::view_of(fresh.X));
  CHECK(misses.norm() / std::sqrt(3000) ==
        doctest::Approx(engine.left_out_error()).epsilon(0.15).scale(0));
}

TEST_CASE("the cells add next to nothing to noise") {
  Table table(3000);
  table.y.col(0) -= table.truth;
  const AutoFit fit = fit_automatically(Runtime(), table.data(), auto_request());
  CHECK(fit.predictions.norm() < 0.15 * table.y.norm());
}

TEST_CASE("a block is left out as if its rows had no weight") {
  const Table table(400);
  const Runtime runtime;
  const Design design(runtime, Network::identity(3), Inputs::view_of(table.X), Precision::float64);
  const Vector weights = 0.5 + table.X.col(2).array().abs();
  Folds blocks(400);
  for (Index i = 0; i < 400; ++i) blocks[i] = i / 80;  // three folds stay empty
  const Problem problem{design, table.y, weights, true, 1};
  Prior prior = Prior::uniform(design);
  const EvidenceFit found = fit_by_evidence(problem, weights, prior, blocks);
  const Matrix& left_out = found.left_out.values;
  CHECK(BlockFolds(problem, weights, blocks).fit(found.penalties).loss ==
        doctest::Approx(weights.dot(left_out.col(0).cwiseAbs2())));
  for (Index first = 0; first < 400; first += 80) {
    Vector others = weights;
    others.segment(first, 80).setZero();
    RidgeSystem system(problem);
    system.factor(others, found.penalties);
    const Matrix misses = table.y - system.fit().fitted;
    CHECK(relative_error(left_out.middleRows(first, 80), misses.middleRows(first, 80)) < 1e-9);
  }
}

}  // namespace

}  // namespace robustelm
