// Shapley values of a prediction, with the caller's columns as the players.
//
// A coalition's worth is the prediction for a row that has the explained row's values in the
// coalition's columns, and a background row's in the others, averaged over the background. With g
// the link, s the smooth layer, and c the cells that ask only about the inputs, it is split as
//
//   prediction = g(s) + J c + (prediction - g(s) - J c),
//
// where J is g's slope between the mean score and the explained row's. The first term is large and
// cheap, and gets many tours. The second is exact. The third is small and dear, and gets few.
//
// Exact values have mean 0 over the background, so the estimates' mean there is their error, and is
// subtracted. That leaves no error in what a column does by itself, only in interactions.
#pragma once

#include <optional>

#include "explain/cell_values.hpp"
#include "explain/smooth_walk.hpp"
#include "features/head.hpp"

namespace robustelm {

struct Explained {
  Network network;
  Matrix coef;
  std::optional<Head> head;
  bool classes;                // the prediction is the softmax of the scores
  std::vector<Index> sources;  // for each input, the caller's column that it comes from
};

class Game {
 public:
  // The tours are the same for every row, so a row's values are its own.
  Game(const Runtime& runtime, const Explained& model, Background background, double effort);

  // The caller's columns that can move a prediction.
  const std::vector<Index>& columns() const { return columns_; }
  Index inputs() const { return background_.rows.cols(); }
  Index outputs() const { return classes_ ? std::max<Index>(scores_, 2) : scores_; }

  // Each is rows x (columns x outputs).
  Matrix values(const Runtime& runtime, const Inputs& rows) const;
  const Matrix& of_background() const { return of_background_; }

 private:
  // The cells, on a row of only the inputs that they ask about.
  struct Cells {
    std::vector<Index> asked;  // those inputs
    CellEvaluator plain, guided;
    CellValues exact;  // of the plain ones
    HeadPredictor whole;
    Vector units;
    Plan plan;
    Vector mean_scores;
  };

  // One row's, before their error is subtracted.
  struct Estimates {
    Matrix values;       // players x outputs
    Matrix corrections;  // players x scores: c's exact values, less those that the few tours gave
  };

  void find_players(const Explained& model);
  void split_cells(const Runtime& runtime, const Explained& model, double effort);
  void respond(const double* scores, double* out) const;
  Matrix slopes(const double* scores) const;

  template <class Visit>
  void walk(const Plan& plan, const double* row, const Visit& visit) const;
  void add_cells(const double* row, Estimates& estimates) const;
  Estimates estimate(const double* row) const;
  void finish(const Estimates& estimates, const double* scores, double* out) const;
  void for_each(const Runtime& runtime, const Inputs& rows,
                Callback<void(Index, Estimates)> use) const;
  Matrix scores_of(const Runtime& runtime, const Inputs& rows) const;

  Background background_;
  Index scores_;
  bool classes_;
  std::vector<Link> links_;
  SmoothWalk smooth_;  // the scores, and then the cells' guides if those differ from them
  Matrix scaled_;      // the background
  std::vector<std::vector<double>> starts_;  // its sums
  std::vector<Index> columns_;
  std::vector<std::vector<Index>> inputs_of_;  // each player
  std::optional<Plan> plan_;
  std::optional<Cells> cells_;
  Estimates error_;
  Matrix of_background_;
};

}  // namespace robustelm
