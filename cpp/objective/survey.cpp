#include "objective/survey.hpp"

#include <numeric>

#include "data/selection.hpp"
#include "likelihood/ties.hpp"
#include "pilot/robust_line.hpp"

namespace robustelm {
namespace {

// The log-likelihood by which another family must beat the real one, beyond its handicap.
constexpr double kLeastFamilyGain = 3;
// Errors can make up for a law that doesn't suit the targets, so each share of them costs this.
constexpr double kFamilyErrorPrice = 0.3, kLawErrorPrice = 1;
// But only so many can: beyond these shares they are free, or a law would win by hiding real ones.
constexpr double kFamilyPricedErrors = 0.15, kLawPricedErrors = 0.04;
constexpr double kCountLawFavour = 0.03;
// An atom is no placeholder if the inputs predict this share of its variance.
constexpr double kLeastPredictableAtom = 0.06;
constexpr Index kMostSurveyedLinks = 128, kTiedRowsPerSurveyed = 20;
// Of an atom that lies on no grid, in the targets' unit.
constexpr double kAtomWidth = 1e-6;

class Surveyor {
 public:
  Surveyor(Sample sample, const Network& network, const SurveyOptions& options)
      : pilot_(one_thread_, std::move(sample), options.intercept, Precision::float64),
        design_(pilot_.design(network)),
        first_(fit_plainly(network)),
        rows_(pilot_.sample.rows()) {
    std::iota(rows_.begin(), rows_.end(), 0);
  }

  Survey survey(const Ties& ties) const {
    const Array y = pilot_.sample.targets.col(0);
    const Array beliefs =
        first_.noise().beliefs().array().max(0.02) * pilot_.targets.plausible.array();
    const Array sizes = y.abs().min(1e300);
    const double median = quantile(sizes, (sizes > 0).select(beliefs, 0.0).max(1e-12), 0.5);
    const Array counted = beliefs * pilot_.sample.weights.array();
    const double mean = (counted * sizes.min(10 * median)).sum() / counted.sum();
    return {y,
            pilot_.sample.weights / pilot_.sample.weight_factor,
            beliefs,
            ties.step,
            mean > 1e-300 ? mean : 1,
            pilot_.frame.scale().unit,
            1e-8};
  }

  // Fits the proposal's link, first to the targets' roots and then to their mean.
  Output trial(const Proposal& proposal, Index family, const Ties& ties) const {
    Output output(plan_of(proposal, family, ties), pilot_.sample.targets.col(0),
                  pilot_.sample.weights, pilot_.sample.weight_factor);
    output.plausible = pilot_.targets.plausible;
    output.beliefs = first_.noise().beliefs();
    Prior prior = first_.prior;
    const Design design(design_, rows_);  // passes over a design may not run at the same time
    if (proposal.link_power == 1) {
      const TargetScale scale = pilot_.frame.scale();
      output.scores = scale.centre[0] + scale.unit * first_.last.left_out.levels.array();
      output.leverages = first_.last.left_out.leverages;
    } else {
      refit(design, output, scores_of(output.link, output.y), first_.weights, prior);
    }
    output.start_errors(rows_);
    const double first = output.log_likelihood;
    output.believe(one_thread_);
    const WorkingRows working = output.working();
    refit(design, output, output.scores + working.residuals, output.weights * working.weights,
          prior);
    output.revise_errors(rows_, true);
    // A fit to the mean of a long tail can be less likely than the first, and is no worse for it.
    output.log_likelihood = std::max(first, output.log_likelihood);
    return output;
  }

  void find_predictable_atoms(Output& output) const {
    const ErrorFit fit = output.error_fit(rows_);
    for (std::size_t k = 0; k < output.predictable.size(); ++k) {
      const Vector has_it = (output.y == output.errors.atoms[k].value).cast<double>();
      const Vector far = output.weights * (fit.farness(k) + 0.01);
      if (has_it.mean() < kLeastAtomShare || has_it.mean() > 0.5) continue;
      // The level accounts for an atom that is mostly found near it, and the rest are errors.
      if (has_it.dot(far) < 0.5 * has_it.dot(output.weights.matrix())) continue;
      const double share = predictable_share(design_, has_it, far);
      output.predictable[k] = share > kLeastPredictableAtom;
    }
  }

 private:
  MixtureFit fit_plainly(const Network& network) {
    pilot_.admit_predictable_targets(network);
    MixtureFit fit = pilot_.mixture();
    fit.prior = Prior::uniform(design_);
    fit.begin(design_);
    return fit;
  }

  OutputPlan plan_of(const Proposal& proposal, Index family, const Ties& ties) const {
    OutputPlan plan;
    plan.link.power = proposal.link_power;
    plan.link.unit = proposal.link_power > 1 ? proposal.unit : 1;
    plan.exposure_per_weight = proposal.exposure_per_weight;
    plan.errors.family = family;
    plan.errors.law = proposal.law;
    plan.errors.unit = proposal.unit;
    plan.errors.origin = proposal.link_power > 1 ? 0 : pilot_.frame.median[0];
    // The same width in every proposal, or their likelihoods couldn't be compared.
    const double step = proposal.law->is_discrete()
                            ? 1
                            : std::max(ties.step, kAtomWidth * pilot_.frame.scale().unit);
    plan.errors.atom_width = std::clamp(step / proposal.unit, 1e-12, 1e6);
    if (proposal.exposure_per_weight == 0 && ties.marks_errors)
      plan.errors.grid = {ties.origin, ties.step};
    for (const double value : ties.atoms) plan.errors.atoms.push_back({value, {}});
    plan.predictable.resize(ties.atoms.size());
    return plan;
  }

  void refit(const Design& design, Output& output, const Array& targets, const Vector& weights,
             Prior& prior) const {
    const TargetScale scale =
        output.link.power == 1 ? pilot_.frame.scale() : TargetScale{Vector::Ones(1), 1};
    const Matrix scaled = scale.apply(Matrix(targets), 1e6);
    const Problem problem{design, scaled, weights, pilot_.frame.intercept, 1};
    const EvidenceFit found = fit_by_evidence(problem, weights, prior);
    const Residuals& left_out = found.left_out;
    output.coef = scale.restore(found.fit.coef);
    output.scores = scale.centre[0] + scale.unit * left_out.levels.array();
    output.leverages = left_out.leverages;
    const double usual = quantile(left_out.values.col(0).cwiseAbs(), weights.cwiseMax(1e-12), 0.7);
    output.noise = scale.unit * std::max(usual, 1e-4);
  }

  const Runtime one_thread_;  // its fits are small, and the trials run side by side
  Pilot pilot_;
  Design design_;
  MixtureFit first_;
  std::vector<Index> rows_;
};

OutputPlan survey_output(const Runtime& runtime, Sample sample, const Ties& ties,
                         const Network& network, const SurveyOptions& options) {
  const double least_gain = kLeastFamilyGain / sample.rows() * (sample.rows() < kFewRows ? 3 : 1);
  const double flops = 1e5 * sample.rows();
  const Surveyor surveyor(std::move(sample), network, options);
  const Survey survey = surveyor.survey(ties);
  // A root's link needs an intercept, and never gives a constant exactly.
  const bool bends =
      options.intercept && TargetFrame::of(survey.y.matrix(), survey.weights, true).reach > 0;
  std::vector<std::pair<Index, Proposal>> proposals;
  for (Index family = 0; family < kFamilyCount; ++family) {
    if (options.family.value_or(family) != family) continue;
    for (const Proposal& proposal :
         kFamilies[family]->proposals(survey, options.family.has_value())) {
      if (proposal.link_power == 1 || bends ||
          (options.intercept && proposal.exposure_per_weight > 0))
        proposals.emplace_back(family, proposal);
    }
  }
  if (proposals.empty()) throw std::invalid_argument("this family needs an intercept");

  const Index count = static_cast<Index>(proposals.size());
  std::vector<std::optional<Output>> trials(count);
  Vector merits(count);
  const auto try_proposal = [&](Index k, int) {
    const auto& [family, proposal] = proposals[k];
    const Output& output = trials[k].emplace(surveyor.trial(proposal, family, ties));
    merits[k] = output.log_likelihood -
                kFamilyErrorPrice * std::min(output.errors.error_share(), kFamilyPricedErrors) -
                proposal.handicap - (proposal.link_power > 1) * least_gain;
  };
  runtime.run(runtime.threads_for(count, flops), count, try_proposal, Schedule::in_order);
  Output& best = *trials[std::max_element(merits.begin(), merits.end()) - merits.begin()];
  // The handicap is the link's. A long tail needs the higher root for its law all the same, or it
  // would pass for errors; and large counts are described better as amounts.
  const auto law_merit = [](const Output& trial) {
    return trial.log_likelihood + trial.errors.law->is_discrete() * kCountLawFavour -
           kLawErrorPrice * std::min(trial.errors.error_share(), kLawPricedErrors);
  };
  for (const std::optional<Output>& trial : trials) {
    const bool is_higher =
        best.link.power > 1 && trial->errors.law->power() > best.errors.law->power();
    if (!is_higher || best.exposure_per_weight > 0 || law_merit(*trial) <= law_merit(best))
      continue;
    const Index family = best.errors.family;
    best.errors = trial->errors;
    best.errors.family = family;
    best.log_likelihood = trial->log_likelihood;
  }
  surveyor.find_predictable_atoms(best);
  return best;
}

}  // namespace

Network survey_network(Network bare, Index width, Random& random) {
  bare.activation = Activation::relu;
  bare.direct = bare.inputs() <= kMostSurveyedLinks;
  bare.layers = draw_layers(random, bare.inputs(), {width}, {}, 1);
  return bare;
}

std::vector<Output> survey_outputs(const TrainingRows& rows, const Network& network,
                                   const SurveyOptions& options, Random& random) {
  const Sample few = subsample(rows.sample, spread_rows(rows.sample.rows(), options.rows, random));
  const std::vector<Index> tied =
      spread_rows(rows.count(), kTiedRowsPerSurveyed * options.rows, random);
  std::vector<Output> outputs;
  for (Index k = 0; k < rows.targets.cols(); ++k) {
    rows.runtime.poll();
    const Array y = rows.targets.col(k);
    const Sample one{few.inputs, few.targets.col(k), few.weights, few.weight_factor, {}};
    outputs.emplace_back(survey_output(rows.runtime, one, Ties::of(y(tied)), network, options), y,
                         rows.weights, rows.sample.weight_factor);
    outputs.back().family_is_given = options.family.has_value();
  }
  return outputs;
}

}  // namespace robustelm
