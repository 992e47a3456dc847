// Noise that follows Student's t on a root of the targets, with a scale for each side.
//
// The centre and both scales follow the predicted level, so the noise may be skewed, and may be
// skewed one way near a floor and the other way near a cap.
#pragma once

#include "likelihood/law.hpp"

namespace robustelm {

// `step` is the distance between neighbouring values if the targets lie on a grid, else 0.
LawPointer student_law(int power, double step, double least_scale);

LawPointer load_student_law(const State& state, Index knots);

}  // namespace robustelm
