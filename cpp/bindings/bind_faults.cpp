#include <pybind11/numpy.h>

#include "bindings/gil.hpp"
#include "faults/statistics.hpp"

namespace robustelm::bindings {
namespace {

template <class T>
using Plain = py::array_t<T, py::array::c_style | py::array::forcecast |
                                 py::detail::npy_api::NPY_ARRAY_ALIGNED_>;

void insist(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

template <class T>
py::array copied(const std::vector<T>& values) {
  return py::array_t<T>(static_cast<Index>(values.size()), values.data());
}

// An empty array of times stands for none.
faults::Readings readings_of(const Plain<double>& y, const Plain<double>& times,
                             const Plain<Index>& starts) {
  const Index* first = starts.data();
  const Index* last = first + starts.size();
  insist(starts.size() > 1 && *first == 0 && last[-1] == y.size() && std::is_sorted(first, last),
         "the groups' starts don't match the rows");
  insist(times.size() == 0 || times.size() == y.size(), "the times don't match the rows");
  return {y.data(), nullptr, times.size() ? times.data() : nullptr, {first, last}};
}

py::list listed(const std::vector<faults::Fault>& found) {
  py::list list;
  for (const faults::Fault& fault : found) {
    list.append(py::make_tuple(fault.begin, fault.end, static_cast<int>(fault.kind), fault.size,
                               fault.probability, fault.whole));
  }
  return list;
}

py::tuple faults_of_rows(const Plain<double>& y, const Plain<double>& expected,
                         const Plain<double>& times, const Plain<Index>& starts, int threads) {
  faults::Readings readings = readings_of(y, times, starts);
  insist(expected.size() == y.size(), "the expected values don't match the rows");
  readings.expected = expected.data();
  const faults::Findings found = without_gil(
      threads, [&](const Runtime& runtime) { return find_faults(readings, runtime); },
      1e3 * y.size());
  return py::make_tuple(listed(found.faults), copied(found.owners), copied(found.seconded),
                        copied(found.lone));
}

py::array broken_rows(const Plain<double>& values, const Plain<double>& times,
                      const Plain<Index>& starts, bool far) {
  const faults::Readings readings = readings_of(values, times, starts);
  insist(readings.times, "there are no times");
  py::array_t<bool> broken(values.size());
  bool* marks = broken.mutable_data();
  std::fill_n(marks, values.size(), false);
  without_gil(1, [&](const Runtime&) { mark_broken(readings, far, marks); });
  return broken;
}

py::list careless_of_rows(const Plain<double>& labels, const Plain<double>& probabilities,
                          const Plain<Index>& starts) {
  const faults::Readings readings = readings_of(labels, Plain<double>(0), starts);
  insist(probabilities.ndim() == 2 && probabilities.shape(0) == labels.size(),
         "the probabilities don't match the rows");
  const Index classes = probabilities.shape(1);
  const auto is_class = [&](double label) { return label >= 0 && label < classes; };
  insist(std::all_of(labels.data(), labels.data() + labels.size(), is_class),
         "a label is no class");
  const Rows<const double> rows(probabilities.data(), labels.size(), classes, classes);
  return listed(without_gil(1, [&](const Runtime&) { return careless_groups(readings, rows); }));
}

// For the tests, which hold it against all subsets of the candidates.
py::array probabilities_of_spells(const Plain<Index>& ends, const Plain<double>& odds) {
  insist(ends.size() == 2 * odds.size(), "the spells and their odds don't match");
  std::vector<faults::Stretch> spells;
  for (Index k = 0; k < odds.size(); ++k)
    spells.push_back({ends.data()[2 * k], ends.data()[2 * k + 1]});
  return copied(faults::disjoint_probabilities(spells, {odds.data(), odds.data() + odds.size()}));
}

}  // namespace

void bind_faults(py::module_& module) {
  module.def("find_faults", faults_of_rows);
  module.def("broken_rows", broken_rows);
  module.def("careless_groups", careless_of_rows);
  module.def("disjoint_probabilities", probabilities_of_spells);
}

}  // namespace robustelm::bindings
