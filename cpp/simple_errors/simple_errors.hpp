// What a fit has learnt about its errors: a mixture of sound rows and outliers.
//
// A sound row's residual is Student's t, whose heavy tails keep real extremes in the fit.
// Its scale follows the prediction, and grows with the row's leverage.
// An outlier's residual is equally likely to have any size.
#pragma once

#include "solvers/evidence.hpp"

namespace robustelm {

struct SimpleErrors {
  double tail = 2;      // Student's degrees of freedom
  double share = 0;     // of outliers
  double span = 1;      // their density is 1 / span
  double upward = 0.5;  // how that density is split between positive and negative residuals
  // The scale at evenly spaced predictions from `low` to `high`: linear between, constant beyond.
  double low = 0, high = 0;
  Vector scales;
  // Of |residual| / spread over the sound rows, at evenly spaced shares: outputs x shares.
  Matrix quantiles;
  double deviation = 0;  // of the sound rows' residuals, from their median size

  // A prediction's place among `scales`, from 0 to their count less 1.
  Vector positions(const Vector& levels) const;

  // The scale of each row's residual.
  Vector spreads(const Vector& levels, const Vector& leverages) const;

  // The weight that Student's t gives a residual, from 1 down to 0.
  Vector student_weights(const Vector& sizes, const Vector& spreads) const;

  // The two terms of the mixture's density.
  Vector sound_densities(const Vector& student_weights, const Vector& spreads) const;
  Vector outlier_densities(const Vector& sizes) const;

  Vector outlier_probabilities(const Residuals& residuals) const;

  // Auto's factors on the sample weights.
  Vector factors(const Residuals& residuals) const;

  // The same, but with the sound rows' noise `factor` times as large.
  SimpleErrors widened(double factor) const;

  // From a model of scaled targets, the model of y.
  SimpleErrors restored(const TargetScale& scale) const;
};

// A row's weight, from 0 to 1: its probability of being sound, times the fourth root of Student's
// weight. The whole of that weight would aim the fit at the mode of skewed noise, not at its mean.
Vector row_factors(const Vector& beliefs, const Vector& student_weights);

// `values` at fractional `positions`.
Vector interpolate(const Vector& values, const Vector& positions);

}  // namespace robustelm
