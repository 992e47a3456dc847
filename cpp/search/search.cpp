#include "search/search.hpp"

#include "pilot/settings.hpp"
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

// Appends each fold's fits to `held_out`, and returns how many of them didn't converge.
Index fit_folds(const Runtime& runtime, const EncodedFolds& encoded, const FitOptions& options,
                const std::vector<Method>& grid, Callback<void()> progress,
                std::vector<HeldOut>& held_out) {
  const Data& data = encoded.data;
  const double mean_weight = weight_of_a_row(grid[0], data.weights);
  const Vector weights = data.weights / mean_weight;
  std::vector<Method> methods = grid;
  for (Method& method : methods) {
    if (method.C) *method.C *= mean_weight;
  }

  Random random(options.seed);
  const Network network = draw_network(runtime, *options.hidden, data.inputs, weights, random);
  const TargetScale scale = TargetScale::of(data.targets, options.intercept, weights);
  const auto projected = [&](const Data& rows, const Vector& counts, double furthest) {
    return std::shared_ptr<const ScoredRows>(
        new ScoredRows{Design(runtime, network, rows.inputs, options.precision),
                       scale.apply(rows.targets, furthest), counts, scale.unit, encoded.verified});
  };
  double furthest = 0;
  for (const Method& method : grid) furthest = std::max(furthest, method.furthest_target());
  const auto whole = projected(data, weights, furthest);
  const auto& validation = encoded.validation;
  const auto scored = validation ? projected(*validation, validation->weights, 1e300) : whole;

  Index unconverged = 0;
  for (const Fold& fold : encoded.folds) {
    const Design part(whole->design, fold.train);
    const Matrix part_targets = whole->targets(fold.train, Eigen::indexing::all);
    const Vector part_weights = weights(fold.train);
    const Problem problem{part, part_targets, part_weights, options.intercept, scale.unit};
    held_out.push_back({scored, fold.test, std::vector<Matrix>(grid.size())});
    solve_all(problem, resolve(problem, methods), [&](Index place, Matrix coef, bool converged) {
      held_out.back().coefs[place] = std::move(coef);
      unconverged +=
          !converged && (grid[place].tol > 0 || grid[place].algorithm == Algorithm::suber);
      progress();
    });
  }
  return unconverged;
}

}  // namespace

GridScores search(const Runtime& runtime, const std::vector<EncodedFolds>& encodings,
                  const FitOptions& options, const std::vector<Method>& grid, Scoring scoring,
                  Callback<void()> progress) {
  GridScores result;
  std::vector<HeldOut> held_out;
  for (const EncodedFolds& encoded : encodings) {
    result.unconverged += fit_folds(runtime, encoded, options, grid, progress, held_out);
  }
  result.scores = score(runtime, held_out, scoring);
  return result;
}

}  // namespace robustelm
