// Prices and amounts: never negative, often skewed, and noisier where they are large.
#include "likelihood/family.hpp"
#include "likelihood/student_law.hpp"

namespace robustelm {
namespace {

// A few wrong signs may be believed by the first fit.
constexpr double kMostNegatives = 0.05;
// Over a range this narrow beside the targets' size, a root is as good as a straight line.
constexpr double kNarrowRange = 0.15;
// A higher power turns an error in the score into a greater one in y, so it must gain more.
constexpr double kHandicap = 0.015;

std::vector<Proposal> positive_proposals(const Survey& survey, bool demanded) {
  std::vector<Proposal> proposals;
  if (demanded) proposals = kRealFamily.proposals(survey, true);
  const bool negatives = survey.share(survey.y < 0) > kMostNegatives;
  const bool narrow = survey.share((survey.y / survey.unit - 1).abs() > kNarrowRange) < 0.05;
  if ((negatives && !demanded) || narrow) return proposals;
  for (const int power : {2, 4}) {
    const LawPointer law = student_law(power, survey.step / survey.unit, survey.least_scale);
    proposals.push_back(
        {power, law, survey.unit, kHandicap * (power / 2) * (power / 2) - favour_of_zeros(survey)});
  }
  return proposals;
}

std::optional<Objection> positive_objection(const Array& y, const Array&) {
  if (2 * (y < 0).count() <= y.size()) return {};
  return Objection("needs targets of at least 0, but most are negative", y < 0);
}

}  // namespace

const Family kPositiveFamily{"positive", false, positive_proposals, positive_objection};

}  // namespace robustelm
