// Tells wrong labels from classes that overlap.
//
// Take the rows that look like class k, and order them by how little they look like class j. Where
// the two overlap, the label j gets ever rarer along that order. Where labels are wrong, it levels
// off at a floor. The likelihood can't tell these apart, since a flexible model fits either; so the
// floors, which depend on the order alone, decide which rates of error there are to fit.
#pragma once

#include "labels/labels.hpp"

namespace robustelm {

struct ErrorPattern {
  struct Rate {
    double odds;    // of the wrong label against the right one, at the floor
    double rows;    // that show it
    bool is_level;  // false if the odds are still falling there, and so are only a bound
  };
  std::vector<Rate> rates;
  // True class x label: the place in `rates`, or -1 for an error that doesn't happen. AutoErrors
  // share a rate unless their floors differ clearly.
  Eigen::Matrix<Index, Eigen::Dynamic, Eigen::Dynamic> places;
};

// `probabilities` come from a model that hasn't seen the labels. A floor that the confusion
// `before` already has needs less evidence to stay.
ErrorPattern find_floors(const Matrix& probabilities, const Labels& labels, const Matrix& before);

}  // namespace robustelm
