#include "features/head.hpp"

#include <stdexcept>

namespace robustelm {
namespace {

Matrix with_guide(const Network& network, const Matrix& coef, const Head& head) {
  const Index outputs = coef.rows();
  if (coef.cols() != network.features() + 1 || head.guide.rows() != outputs ||
      head.guide.cols() != coef.cols() || head.units.size() != outputs ||
      head.cells.outputs != outputs || static_cast<Index>(head.links.size()) != outputs) {
    throw std::invalid_argument("its cells and links don't match its coefficients");
  }
  if (head.guide == coef) return coef;
  Matrix both(2 * outputs, coef.cols());
  both << coef, head.guide;
  return both;
}

}  // namespace

HeadPredictor::HeadPredictor(const Network& network, const Matrix& coef, const Head& head,
                             Precision precision)
    : inputs_(network.inputs()),
      precision_(precision),
      smooth_(make_predictor(network, with_guide(network, coef, head), precision)),
      cells_(head.cells, inputs_, coef.rows()),
      units_(head.units),
      links_(head.links) {}

double HeadPredictor::flops_per_row() const {
  return cells_.flops_per_row() +
         std::visit([](const auto& smooth) { return smooth.flops_per_row(); }, smooth_);
}

Scores HeadPredictor::scores(const Runtime& runtime, const Inputs& inputs) const {
  Scores result{predict_matrix(runtime, smooth_, inputs), {}};
  if (result.smooth.cols() == outputs()) {
    result.total = cells_.evaluate(runtime, inputs, result.smooth);
  } else {
    result.total = cells_.evaluate(runtime, inputs, result.smooth.rightCols(outputs()));
    result.smooth = result.smooth.leftCols(outputs()).eval();
  }
  result.total = result.total * units_.asDiagonal() + result.smooth;
  return result;
}

Matrix HeadPredictor::means(Matrix scores) const {
  const double largest = with_scalar(
      precision_, [](auto zero) -> double { return std::numeric_limits<decltype(zero)>::max(); });
  for (Index i = 0; i < scores.rows(); ++i) {
    for (Index k = 0; k < outputs(); ++k) {
      scores(i, k) = links_[k].mean(scores(i, k));
      if (!(std::abs(scores(i, k)) <= largest)) refuse_overflow_at(i);
    }
  }
  return scores;
}

}  // namespace robustelm
