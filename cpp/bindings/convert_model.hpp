// The parts that every method's fit has, to and from Python. Auto's own are in convert_head.hpp.
#pragma once

#include "bindings/convert.hpp"
#include "simple_errors/simple_fit.hpp"

namespace robustelm::bindings {

Network to_network(py::handle network);
Posterior to_posterior(py::handle posterior);
SimpleErrors to_noise(py::handle noise);

// Keyword arguments for the Python class of the same name.
py::dict to_dict(Network network);
py::dict to_dict(Posterior posterior);
py::dict to_dict(SimpleErrors noise);
py::dict to_dict(JudgedResiduals verdict);
py::dict to_dict(const Trace& trace);

}  // namespace robustelm::bindings
