#include "explain/game.hpp"

#include <cmath>
#include <map>

namespace robustelm {
namespace {

// What the tours of one explained row may cost, at an effort of 1.
struct Budget {
  double flops, most_steps;
  double steps(double flops_each) const {
    return std::clamp(flops / flops_each, 128.0, most_steps);
  }
};
constexpr Budget kSmoothBudget{4e6, 2048}, kCellBudget{8e6, 512};
constexpr Index kBatchSteps = 256;  // that the cells evaluate together
constexpr double kNarrowestSecant = 0.1;

bool is_guided(const CellLayer& cells, Index block, Index inputs) {
  const auto first = cells.inputs.begin() + block * cells.depth;
  return *std::max_element(first, first + cells.depth) >= inputs;
}

// The blocks that ask about a guide, or else the others and the level tables, with their inputs
// renumbered as `place_of` says and the guides after those.
CellLayer part_of(const CellLayer& cells, bool guided, const std::vector<Index>& place_of,
                  Index asked) {
  const Index inputs = place_of.size(), size = cells.outputs * cells.cells();
  CellLayer part{cells.depth, cells.outputs, {}, {}, {}, {}};
  for (Index block = 0; block < cells.blocks(); ++block) {
    if (is_guided(cells, block, inputs) != guided) continue;
    for (Index q = block * cells.depth; q < (block + 1) * cells.depth; ++q) {
      const Index input = cells.inputs[q];
      part.inputs.push_back(input < inputs ? place_of[input] : asked + input - inputs);
      part.thresholds.push_back(cells.thresholds[q]);
    }
    const auto values = cells.values.begin() + block * size;
    part.values.insert(part.values.end(), values, values + size);
  }
  if (!guided) part.levels = cells.levels;
  for (LevelTable& table : part.levels) table.column = place_of[table.column];
  return part;
}

std::vector<bool> asked_by(const Explained& model) {
  std::vector<bool> asked(model.sources.size());
  if (!model.head) return asked;
  for (const std::size_t input : model.head->cells.inputs) {
    if (input < asked.size()) asked[input] = true;
  }
  for (const LevelTable& table : model.head->cells.levels) asked[table.column] = true;
  return asked;
}

Matrix scores_and_guides(const Explained& model) {
  if (!model.head || model.head->guide == model.coef) return model.coef;
  Matrix both(2 * model.coef.rows(), model.coef.cols());
  both << model.coef, model.head->guide;
  return both;
}

}  // namespace

Game::Game(const Runtime& runtime, const Explained& model, Background background, double effort)
    : background_(std::move(background)),
      scores_(model.coef.rows()),
      classes_(model.classes),
      links_(model.head ? model.head->links : std::vector<Link>(scores_)),
      smooth_(model.network, scores_and_guides(model)),
      scaled_(background_.rows) {
  const Index rows = scaled_.rows();
  for (Index i = 0; i < rows; ++i) {
    smooth_.scale(&scaled_(i, 0));
    starts_.push_back(smooth_.sums_of(&scaled_(i, 0)));
  }
  find_players(model);
  const Index players = columns_.size();
  plan_.emplace(background_, players, effort * kSmoothBudget.steps(smooth_.flops_per_step()));
  if (model.head && !model.head->cells.empty()) split_cells(runtime, model, effort);

  const Inputs view = Inputs::view_of(background_.rows);
  std::vector<Estimates> each(rows);
  for_each(runtime, view, [&](Index i, Estimates estimates) { each[i] = std::move(estimates); });
  const Matrix scores = scores_of(runtime, view);
  error_ = {Matrix::Zero(players, outputs()), Matrix::Zero(players, scores_)};
  for (Index i = 0; i < rows; ++i) {
    error_.values += background_.weights[i] * each[i].values;
    error_.corrections += background_.weights[i] * each[i].corrections;
    for (Index k = 0; cells_ && k < scores_; ++k) {
      cells_->mean_scores[k] += background_.weights[i] * scores(i, k);
    }
  }
  of_background_.resize(rows, players * outputs());
  for (Index i = 0; i < rows; ++i) finish(each[i], &scores(i, 0), &of_background_(i, 0));
}

// A model that reads nothing keeps one player, whose values are 0.
void Game::find_players(const Explained& model) {
  const std::vector<bool> asked = asked_by(model);
  std::map<Index, std::vector<Index>> inputs_of;
  for (Index input = 0; input < inputs(); ++input) {
    if (asked[input] || smooth_.reads(input)) inputs_of[model.sources[input]].push_back(input);
  }
  if (inputs_of.empty()) inputs_of[model.sources[0]] = {};
  for (auto& [column, own] : inputs_of) {
    columns_.push_back(column);
    inputs_of_.push_back(std::move(own));
  }
}

void Game::split_cells(const Runtime& runtime, const Explained& model, double effort) {
  const std::vector<bool> is_asked = asked_by(model);
  std::vector<Index> asked, place_of(inputs(), -1), player_of;
  for (Index input = 0; input < inputs(); ++input) {
    if (!is_asked[input]) continue;
    place_of[input] = asked.size();
    asked.push_back(input);
    const auto player = std::lower_bound(columns_.begin(), columns_.end(), model.sources[input]);
    player_of.push_back(player - columns_.begin());
  }
  const Index width = asked.size();
  Matrix rows(scaled_.rows(), width);
  for (Index i = 0; i < rows.rows(); ++i) {
    for (Index j = 0; j < width; ++j) rows(i, j) = background_.rows(i, asked[j]);
  }
  const Head& head = *model.head;
  const CellLayer plain = part_of(head.cells, false, place_of, width);
  HeadPredictor whole(model.network, model.coef, head, Precision::float64);
  const double steps = effort * kCellBudget.steps(whole.flops_per_row());
  cells_.emplace(Cells{asked, CellEvaluator(plain, width, scores_),
                       CellEvaluator(part_of(head.cells, true, place_of, width), width, scores_),
                       CellValues(runtime, plain, rows, background_.weights, player_of),
                       std::move(whole), head.units, Plan(background_, columns_.size(), steps),
                       Vector::Zero(scores_)});
}

void Game::respond(const double* scores, double* out) const {
  const Index first = outputs() - scores_;  // one score is the log-odds of the second class
  out[0] = 0;
  for (Index k = 0; k < scores_; ++k) out[first + k] = links_[k].mean(scores[k]);
  if (!classes_) return;
  const double greatest = *std::max_element(out, out + outputs());
  double total = 0;
  for (Index k = 0; k < outputs(); ++k) total += out[k] = std::exp(out[k] - greatest);
  for (Index k = 0; k < outputs(); ++k) out[k] /= total;
}

// Scores x outputs. Any slopes would be right in the mean; close ones leave less to the few tours.
Matrix Game::slopes(const double* scores) const {
  Matrix result = Matrix::Zero(scores_, outputs());
  std::vector<double> middle(scores_), low(outputs()), high(outputs());
  for (Index k = 0; k < scores_; ++k) middle[k] = scores[k] / 2 + cells_->mean_scores[k] / 2;
  for (Index k = 0; k < scores_; ++k) {
    if (!classes_ && links_[k].power == 1) {
      result(k, k) = 1;
      continue;
    }
    const double centre = middle[k];
    const double reach = std::max(std::abs(scores[k] - centre), kNarrowestSecant);
    middle[k] = centre - reach, respond(middle.data(), low.data());
    middle[k] = centre + reach, respond(middle.data(), high.data());
    middle[k] = centre;
    for (Index o = 0; o < outputs(); ++o) result(k, o) = (high[o] - low[o]) / (2 * reach);
  }
  return result;
}

// Calls visit(tour, step, the smooth scores, the mixed row) at each step of each tour.
template <class Visit>
void Game::walk(const Plan& plan, const double* row, const Visit& visit) const {
  std::vector<double> scaled(row, row + inputs()), mixed(inputs()), scores(smooth_.scores());
  smooth_.scale(scaled.data());
  std::vector<char> joined(columns_.size());
  SmoothWalk::State state;
  for (Index tour = 0; tour < static_cast<Index>(plan.tours().size()); ++tour) {
    const Index start = plan.tours()[tour].start;
    const double* other = &background_.rows(start, 0);
    state.sums = starts_[start];
    std::copy_n(other, inputs(), mixed.begin());
    std::fill(joined.begin(), joined.end(), false);
    bool moved = true;
    for (Index step = 0;; ++step) {
      if (std::exchange(moved, false)) smooth_.score(state, scores.data());
      visit(tour, step, scores.data(), mixed.data());
      if (step + 1 == plan.length()) break;
      const Index player = plan.mover(tour, step);
      const bool joins = joined[player] ^= true;
      for (const Index input : inputs_of_[player]) {
        const double change = scaled[input] - scaled_(start, input);
        smooth_.move(input, joins ? change : -change, state);
        mixed[input] = joins ? row[input] : other[input];
        moved |= change != 0;
      }
    }
  }
}

void Game::add_cells(const double* row, Estimates& estimates) const {
  const Cells& cells = *cells_;
  const Index width = cells.asked.size(), length = cells.plan.length(), size = outputs();
  const Index steps = length * cells.plan.tours().size(), guide = smooth_.scores() - scores_;
  const Index batch = std::min(kBatchSteps, steps);
  Matrix rows(batch, width), smooth(batch, scores_), guides(batch, scores_);
  std::vector<double> total(scores_), sampled(scores_), with(size), without(size);

  const auto credit_batch = [&](Index first, Index count) {
    const Inputs view = Inputs::view_of(rows).slice(0, count);
    const Matrix plain = cells.plain.evaluate(Runtime(), view, guides);
    const Matrix guided = cells.guided.evaluate(Runtime(), view, guides);
    for (Index i = 0; i < count; ++i) {
      for (Index k = 0; k < scores_; ++k) {
        total[k] = smooth(i, k) + cells.units[k] * (plain(i, k) + guided(i, k));
        sampled[k] = -plain(i, k);
      }
      respond(total.data(), with.data());
      respond(&smooth(i, 0), without.data());
      for (Index k = 0; k < size; ++k) with[k] -= without[k];
      const Index tour = (first + i) / length, step = (first + i) % length;
      cells.plan.credit(tour, step, with.data(), estimates.values);
      cells.plan.credit(tour, step, sampled.data(), estimates.corrections);
    }
  };
  walk(cells.plan, row, [&](Index tour, Index step, const double* scores, const double* mixed) {
    const Index done = tour * length + step, i = done % batch;
    for (Index j = 0; j < width; ++j) rows(i, j) = mixed[cells.asked[j]];
    std::copy_n(scores, scores_, &smooth(i, 0));
    std::copy_n(scores + guide, scores_, &guides(i, 0));
    if (i + 1 == batch || done + 1 == steps) credit_batch(done - i, i + 1);
  });

  for (Index j = 0; j < width; ++j) rows(0, j) = row[cells.asked[j]];
  cells.exact.add(rows.data(), estimates.corrections);
}

Game::Estimates Game::estimate(const double* row) const {
  const Index players = columns_.size();
  Estimates estimates{Matrix::Zero(players, outputs()), Matrix::Zero(players, scores_)};
  std::vector<double> worth(outputs());
  walk(*plan_, row, [&](Index tour, Index step, const double* scores, const double*) {
    respond(scores, worth.data());
    plan_->credit(tour, step, worth.data(), estimates.values);
  });
  if (cells_) add_cells(row, estimates);
  return estimates;
}

void Game::finish(const Estimates& estimates, const double* scores, double* out) const {
  const Matrix slope = cells_ ? slopes(scores) : Matrix();
  for (Index player = 0; player < estimates.values.rows(); ++player) {
    for (Index o = 0; o < outputs(); ++o, ++out) {
      *out = estimates.values(player, o) - error_.values(player, o);
      for (Index k = 0; k < slope.rows(); ++k) {
        const double correction = estimates.corrections(player, k) - error_.corrections(player, k);
        *out += slope(k, o) * cells_->units[k] * correction;
      }
    }
  }
}

void Game::for_each(const Runtime& runtime, const Inputs& rows,
                    Callback<void(Index, Estimates)> use) const {
  const double steps = static_cast<double>(plan_->length()) * plan_->tours().size();
  const int threads = runtime.threads_for(rows.rows, steps * smooth_.flops_per_step() * rows.rows);
  runtime.run(threads, rows.rows, [&](Index i, int) {
    std::vector<double> row(inputs());
    rows.copy(i, 0, inputs(), row.data());
    use(i, estimate(row.data()));
  });
}

// Only the cells' slopes need them.
Matrix Game::scores_of(const Runtime& runtime, const Inputs& rows) const {
  if (cells_) return cells_->whole.scores(runtime, rows).total;
  return Matrix::Zero(rows.rows, scores_);
}

Matrix Game::values(const Runtime& runtime, const Inputs& rows) const {
  const Matrix scores = scores_of(runtime, rows);
  Matrix result(rows.rows, of_background_.cols());
  for_each(runtime, rows,
           [&](Index i, Estimates estimates) { finish(estimates, &scores(i, 0), &result(i, 0)); });
  return result;
}

}  // namespace robustelm
