#include "bindings/convert_model.hpp"

#include "bindings/names.hpp"

namespace robustelm::bindings {
namespace {

constexpr std::pair<const char*, double SimpleErrors::*> kNoiseNumbers[] = {
    {"tail", &SimpleErrors::tail},
    {"share", &SimpleErrors::share},
    {"span", &SimpleErrors::span},
    {"upward", &SimpleErrors::upward},
    {"low", &SimpleErrors::low},
    {"high", &SimpleErrors::high},
    {"deviation", &SimpleErrors::deviation}};

}  // namespace

Network to_network(py::handle object) {
  Network network;
  network.scaling = {to_vector(object.attr("offset")), to_vector(object.attr("factor")),
                     to_vector(object.attr("low")), to_vector(object.attr("high"))};
  network.activation = to_enum<Activation>(object.attr("activation"), kActivations);
  network.direct = object.attr("direct").cast<bool>();
  const Scaling& scaling = network.scaling;
  Index incoming = network.inputs();
  require(scaling.factor.size() == incoming && scaling.low.size() == incoming &&
              scaling.high.size() == incoming,
          "the scaling's shapes don't match");
  const py::tuple weights = object.attr("weights"), biases = object.attr("biases");
  for (std::size_t depth = 0; depth < weights.size(); ++depth) {
    Layer layer{to_matrix(weights[depth]), to_vector(biases[depth])};
    require(layer.weights.rows() == incoming && layer.weights.cols() == layer.bias.size(),
            "the layers' shapes don't match");
    incoming = layer.bias.size();
    network.layers.push_back(std::move(layer));
  }
  return network;
}

Posterior to_posterior(py::handle object) {
  Posterior posterior{{to_vector(object.attr("mean")), object.attr("base").cast<double>()},
                      object.attr("isotropic").cast<double>(),
                      to_matrix(object.attr("basis"))};
  require(posterior.basis.rows() == posterior.centre.mean.size(), "the basis has the wrong shape");
  return posterior;
}

SimpleErrors to_noise(py::handle object) {
  SimpleErrors noise;
  for (const auto& [name, field] : kNoiseNumbers) noise.*field = object.attr(name).cast<double>();
  noise.scales = to_vector(object.attr("scales"));
  noise.quantiles = to_matrix(object.attr("quantiles"));
  require(noise.scales.size() > 0, "the noise has no scale");
  return noise;
}

py::dict to_dict(Network network) {
  py::list weights, biases;
  for (Layer& layer : network.layers) {
    weights.append(to_array(std::move(layer.weights)));
    biases.append(to_array(std::move(layer.bias)));
  }
  py::dict fields;
  fields["offset"] = to_array(std::move(network.scaling.offset));
  fields["factor"] = to_array(std::move(network.scaling.factor));
  fields["low"] = to_array(std::move(network.scaling.low));
  fields["high"] = to_array(std::move(network.scaling.high));
  fields["weights"] = py::tuple(weights);
  fields["biases"] = py::tuple(biases);
  fields["activation"] = kActivations[static_cast<std::size_t>(network.activation)];
  fields["direct"] = network.direct;
  return fields;
}

py::dict to_dict(Posterior posterior) {
  py::dict fields;
  fields["mean"] = to_array(std::move(posterior.centre.mean));
  fields["base"] = posterior.centre.reciprocal_weight;
  fields["isotropic"] = posterior.isotropic;
  fields["basis"] = to_array(std::move(posterior.basis));
  return fields;
}

py::dict to_dict(SimpleErrors noise) {
  py::dict fields;
  for (const auto& [name, field] : kNoiseNumbers) fields[name] = noise.*field;
  fields["scales"] = to_array(std::move(noise.scales));
  fields["quantiles"] = to_array(std::move(noise.quantiles));
  return fields;
}

py::dict to_dict(JudgedResiduals verdict) {
  py::dict fields;
  fields["noise"] = to_dict(std::move(verdict.noise));
  fields["beliefs"] = to_array(std::move(verdict.beliefs));
  return fields;
}

py::dict to_dict(const Trace& trace) {
  py::dict steps;
  for (const auto& [step, seconds] : trace.steps) steps[step] = seconds;
  return steps;
}

}  // namespace robustelm::bindings
