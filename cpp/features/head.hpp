// What Auto puts after the smooth layer: cells, and a link.
//
//   prediction = link(smooth + units * cells(X, guide)),   smooth = [H 1] coef',
//
// where the cells' guide is the smooth prediction as it was when they were fitted. It has
// coefficients of its own, so that later rows can move `coef` and leave the cells their meaning.
#pragma once

#include "features/cells.hpp"
#include "features/link.hpp"
#include "features/predictor.hpp"

namespace robustelm {

struct Head {
  CellLayer cells;
  Matrix guide;             // shaped like the coefficients
  Vector units;             // of each output's cells
  std::vector<Link> links;  // one for each output

  bool adds_nothing() const {
    return cells.empty() &&
           std::all_of(links.begin(), links.end(), [](Link link) { return link.is_identity(); });
  }
};

// Of some rows, each rows x outputs.
struct Scores {
  Matrix smooth, total;  // without and with the cells
};

class HeadPredictor {
 public:
  // Throws std::invalid_argument unless the three fit together.
  HeadPredictor(const Network& network, const Matrix& coef, const Head& head, Precision precision);

  Index inputs() const { return inputs_; }
  Index outputs() const { return units_.size(); }
  double flops_per_row() const;

  Scores scores(const Runtime& runtime, const Inputs& inputs) const;

  // The link of total scores. Throws std::invalid_argument if one overflows.
  Matrix means(Matrix scores) const;

  Matrix predict(const Runtime& runtime, const Inputs& inputs) const {
    return means(scores(runtime, inputs).total);
  }

 private:
  Index inputs_;
  Precision precision_;
  AnyPredictor smooth_;  // the outputs, and then the guides if those differ from them
  CellEvaluator cells_;
  Vector units_;
  std::vector<Link> links_;
};

}  // namespace robustelm
