#include "bindings/convert_head.hpp"
#include "labels/labels_fit.hpp"

namespace robustelm::bindings {
namespace {

// Of rows x outputs scores.
Labels labels_for(const Eigen::Map<const Matrix>& scores, const Doubles& codes, Vector weights) {
  const Index classes = std::max<Index>(scores.cols(), 2);
  require_codes(view_matrix(codes), classes);
  require(scores.cols() > 0 && scores.cols() != 2 && view_matrix(codes).rows() == scores.rows() &&
              weights.size() == scores.rows(),
          "the scores, the labels and the weights don't match");
  return Labels::of(classes, view_matrix(codes), std::move(weights));
}

py::tuple calibrate_scores(const Doubles& values, const Doubles& codes, py::handle weights,
                           bool doubting) {
  const auto scores = view_matrix(values);
  const Labels labels = labels_for(scores, codes, to_vector(weights));
  Calibration found = without_gil(1, [&](const Runtime&) {
    return calibrate(scores.transpose(), labels, Calibration::none(labels).confusion,
                     doubting ? FewErrors::doubted : FewErrors::taken_as_true);
  });
  return py::make_tuple(found.scale, to_array(std::move(found.bias)),
                        to_array(std::move(found.confusion)));
}

}  // namespace

void bind_classify(py::module_& module) { module.def("calibrate", calibrate_scores); }

}  // namespace robustelm::bindings
