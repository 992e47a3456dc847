#include "search/search.hpp"

#include "auto/settings.hpp"
#include "search/reselm_grid.hpp"
#include "solvers/solvers.hpp"

namespace robustelm {
namespace {

// Fewer settings than this don't repay an eigendecomposition.
constexpr std::size_t kFewestTogether = 8;

std::vector<Candidate> resolve(const Problem& problem, const std::vector<Method>& grid) {
  std::vector<Candidate> candidates;
  for (Tuned& tuned : tune(problem, grid)) {
    candidates.push_back({std::move(tuned.method), std::move(tuned.start)});
  }
  return candidates;
}

void solve_all(const Problem& problem, const std::vector<Candidate>& candidates, Finish finish) {
  const Algorithm algorithm = candidates[0].method.algorithm;
  std::optional<ReselmGrid> grid;
  if (algorithm == Algorithm::reselm && candidates.size() >= kFewestTogether &&
      problem.features() <= ReselmGrid::kMostFeatures) {
    grid.emplace(problem);
  }
  RidgeSystem shared(problem);  // keeps its Gram matrix from one C to the next
  std::vector<Index> together;
  for (Index place = 0; place < static_cast<Index>(candidates.size()); ++place) {
    const auto& [method, start] = candidates[place];
    if (grid && grid->can_solve(method)) {
      together.push_back(place);
    } else if (algorithm == Algorithm::ridge) {
      shared.factor(problem.weights, method.ridge());
      finish(place, shared.fit().coef, true);
    } else {
      Solution solution = solve(problem, method, start);
      finish(place, std::move(solution.fit.coef), solution.converged);
    }
  }
  if (grid) grid->solve(candidates, together, finish);
}

}  // namespace

GridScores search(const Runtime& runtime, const Data& data, const std::optional<Data>& validation,
                  const FitOptions& options, const std::vector<Method>& grid,
                  const std::vector<Fold>& folds, Scoring scoring, Callback<void()> progress) {
  const double mean_weight = weight_of_a_row(grid[0], data.weights);
  const Vector weights = data.weights / mean_weight;
  std::vector<Method> methods = grid;
  for (Method& method : methods) {
    if (method.C) *method.C *= mean_weight;
  }

  Random random(options.seed);
  const Network network = draw_network(runtime, *options.hidden, data.inputs, weights, random);
  const Design design(runtime, network, data.inputs, options.precision);
  const TargetScale scale = TargetScale::of(data.targets, options.intercept, weights);
  double furthest = 0;
  for (const Method& method : grid) furthest = std::max(furthest, method.furthest_target());
  const Matrix targets = scale.apply(data.targets, furthest);
  const Problem whole{design, targets, weights, options.intercept, scale.unit};

  std::optional<Design> validation_design;
  if (validation) {
    validation_design.emplace(runtime, network, validation->inputs, options.precision);
  }
  const Matrix validation_targets = validation ? scale.apply(validation->targets, 1e300) : Matrix();
  const Problem judge = validation ? Problem{*validation_design, validation_targets,
                                             validation->weights, options.intercept, scale.unit}
                                   : whole;

  GridScores result;
  std::vector<HeldOut> held_out;
  for (const Fold& fold : folds) {
    const Design part(design, fold.train);
    const Matrix part_targets = targets(fold.train, Eigen::indexing::all);
    const Vector part_weights = weights(fold.train);
    const Problem problem{part, part_targets, part_weights, options.intercept, scale.unit};
    held_out.push_back({fold.test, std::vector<Matrix>(grid.size())});
    solve_all(problem, resolve(problem, methods), [&](Index place, Matrix coef, bool converged) {
      held_out.back().coefs[place] = std::move(coef);
      result.unconverged +=
          !converged && (grid[place].tol > 0 || grid[place].algorithm == Algorithm::suber);
      progress();
    });
  }
  result.scores = score(judge, held_out, scoring) * scale.unit;
  return result;
}

}  // namespace robustelm
