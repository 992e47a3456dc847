// Passes over padded features H. They are bound by memory, so each reads H once and prefetches.
//
// Coefficients have a row for each output: its slopes, then its intercept. Results are rows x
// outputs. Passes that alternate between forwards and `backwards` find more of H in cache.
#pragma once

#include "runtime/runtime.hpp"

namespace robustelm {

// The most rows that a sweep hands to its callback at a time.
inline constexpr Index kSweepRows = 8;

// Reads a block's fitted values, writes its pull on the coefficients (both count x outputs), and
// returns its share of the loss. Blocks run on several threads.
using Pull = Callback<double(Index begin, Index count, const double* fitted, double* pull)>;

// fitted = [H 1] coef'.
template <class T>
void fit_rows(const Runtime& runtime, Rows<const T> features, Rows<const double> coef,
              bool backwards, double* fitted);

// The same, but it also fills `pull`, sets `gradient` to pull' [H 1], and returns the loss.
template <class T>
double sweep_rows(const Runtime& runtime, Rows<const T> features, Rows<const double> coef,
                  bool backwards, Pull fill, double* fitted, double* pull, double* gradient);

// out = H slopes' + intercepts for a few rows in cache. The slopes are padded as H is.
template <class T>
void predict_rows(Rows<const T> features, const T* slopes, const double* intercepts, Index outputs,
                  T* out);

}  // namespace robustelm
