#include "audit/slips.hpp"
#include "bindings/convert.hpp"

namespace robustelm::bindings {
namespace {

std::vector<double> spread_part(py::handle spread, const char* name) {
  const auto array = spread.attr(name).cast<Doubles>();
  return {array.data(), array.data() + array.size()};
}

audit::Spread to_spread(py::handle spread) {
  const auto values = spread_part(spread, "values"), edges = spread_part(spread, "edges");
  const auto lower = spread_part(spread, "lower"), upper = spread_part(spread, "upper");
  require(!values.empty() && edges.size() == values.size() + 1 && lower.size() == 3 &&
              upper.size() == 3,
          "the spread's parts don't match");
  return {values, edges, audit::Tail{lower[0], lower[1], lower[2]},
          audit::Tail{upper[0], upper[1], upper[2]}, spread.attr("step").cast<double>()};
}

std::vector<audit::Mixture> to_mixtures(const Doubles& weights) {
  std::vector<audit::Mixture> mixtures(weights.size() / audit::kPowers);
  for (std::size_t at = 0; at < mixtures.size(); ++at) {
    std::copy_n(weights.data() + at * audit::kPowers, audit::kPowers, mixtures[at].begin());
  }
  return mixtures;
}

// Checks that each of the cells, which are rows of that width, ends in one of so many strata.
void require_cells(const Doubles& cells, Index width, std::size_t strata) {
  require(cells.ndim() == 2 && cells.shape(1) == width, "the cells have the wrong shape");
  for (Index at = width - 1; at < cells.size(); at += width) {
    const double stratum = cells.data()[at];
    require(stratum >= 0 && stratum < static_cast<double>(strata), "a stratum is out of range");
  }
}

// Calls `fill(cell, results)` for each row of `cells`, without the GIL.
template <class Fill>
py::array for_each_cell(const Doubles& cells, Index width, const Fill& fill) {
  require(cells.ndim() == 2, "the cells have the wrong shape");
  const Index rows = cells.shape(0), stride = cells.shape(1);
  const double* const data = cells.data();
  Matrix results(rows, width);
  {
    const GilReleased released;
    for (Index row = 0; row < rows; ++row) fill(data + row * stride, &results(row, 0));
  }
  return to_array(std::move(results));
}

py::array cell_standings(py::handle given, const Doubles& cells) {
  require(cells.ndim() == 2 && cells.shape(1) == 2, "the cells have the wrong shape");
  const audit::Spread spread = to_spread(given);
  return for_each_cell(cells, 2, [&](const double* cell, double* results) {
    const audit::Standing standing = spread.standing(spread.score(cell[0]), spread.score(cell[1]));
    results[0] = standing.worse;
    results[1] = standing.tied;
  });
}

py::array fit_cell_agreement(const Doubles& cells, std::size_t strata, int steps) {
  require_cells(cells, 4, strata);
  std::vector<audit::Witness> witnesses;
  for (const double* cell = cells.data(); cell != cells.data() + cells.size(); cell += 4) {
    witnesses.push_back({{cell[0], cell[1]}, static_cast<std::size_t>(cell[3]), cell[2]});
  }
  Matrix weights(strata, audit::kPowers);
  {
    const GilReleased released;
    double* next = weights.data();
    for (const audit::Mixture& each : audit::fit_agreement(witnesses, strata, steps)) {
      next = std::copy(each.begin(), each.end(), next);
    }
  }
  return to_array(std::move(weights));
}

py::array cell_agreement(const Doubles& weights, const Doubles& cells) {
  const auto mixtures = to_mixtures(weights);
  require_cells(cells, 3, mixtures.size());
  return for_each_cell(cells, 1, [&](const double* cell, double* result) {
    *result = audit::density(mixtures[static_cast<std::size_t>(cell[2])], {cell[0], cell[1]});
  });
}

py::array weigh_cells(py::handle given, const Doubles& weights, const Doubles& cells, bool digits,
                      bool zero) {
  const audit::Spread spread = to_spread(given);
  const auto mixtures = to_mixtures(weights);
  require_cells(cells, 3, mixtures.size());
  return for_each_cell(cells, 8, [&](const double* cell, double* results) {
    const audit::Evidence found = audit::weigh(spread, mixtures[static_cast<std::size_t>(cell[2])],
                                               {digits, zero}, cell[0], spread.score(cell[1]));
    for (const double each :
         {found.standing, found.sound, found.copied, found.unexplained, found.placeholder,
          found.too_large, found.too_small, found.wrong_sign}) {
      *results++ = each;
    }
  });
}

}  // namespace

void bind_audit(py::module_& module) {
  module.def("cell_standings", cell_standings);
  module.def("fit_cell_agreement", fit_cell_agreement);
  module.def("cell_agreement", cell_agreement);
  module.def("weigh_cells", weigh_cells);
}

}  // namespace robustelm::bindings
