// Targets anywhere on the real line.
#include "likelihood/family.hpp"
#include "likelihood/student_law.hpp"

namespace robustelm {
namespace {

std::vector<Proposal> real_proposals(const Survey& survey, bool) {
  return {{1, student_law(1, survey.step / survey.spread, survey.least_scale), survey.spread}};
}

}  // namespace

const Family kRealFamily{"real", true, real_proposals,
                         [](const Array&, const Array&) { return std::optional<Objection>(); }};

}  // namespace robustelm
