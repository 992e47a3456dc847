"""A model as a JSON header and named arrays: the one versioned form behind files and pickles.

docs/saving.md specifies it. To change it, raise FORMAT and migrate older states in `from_state`.
"""

from __future__ import annotations

import math
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from robustelm import _native
from robustelm._model.network import Network
from robustelm._model.noise import Noise, Verdict
from robustelm._model.posterior import Posterior
from robustelm._model.solution import Solution
from robustelm._settings.hidden import ACTIVATION
from robustelm._settings.methods import METHODS, Method
from robustelm._types import Array, read_only

if TYPE_CHECKING:
    from robustelm._model.model import Model

FORMAT = 1


def _method_to_json(method: Method) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        if isinstance(value, int):
            return value
        if isinstance(value, Real):
            return float(value) if math.isfinite(value) else "inf"  # JSON has no infinity
        return value

    settings = {name: plain(value) for name, value in method.get_params().items()}
    return {"name": method._name, "settings": settings}


def _method_from_json(entry: dict[str, Any]) -> Method:
    settings = {
        key: math.inf if value == "inf" else value for key, value in entry["settings"].items()
    }
    return METHODS[entry["name"]](**settings)


def to_state(model: Model, for_pickle: bool) -> tuple[dict[str, Any], dict[str, Array]]:
    """Return the header and the arrays, with or without those that only a pickle keeps."""
    network, solution, posterior = model.network, model.solution, model._posterior
    noise, outliers = solution._verdict
    header = {
        "format": FORMAT,
        "written_by": f"robustelm {_native.core.version}",
        "layers": len(network.weights),
        "activation": network.activation,
        "direct": network.direct,
        "feature_names": None if model.feature_names is None else list(model.feature_names),
        "method": _method_to_json(solution.method),
        "converged": solution.converged,
    }
    arrays = {
        "offset": network.offset,
        "factor": network.factor,
        "low": network.low,
        "high": network.high,
        **{f"weights_{depth}": weights for depth, weights in enumerate(network.weights)},
        **{f"biases_{depth}": biases for depth, biases in enumerate(network.biases)},
        "coef": solution.coef,
        "intercept": np.asarray(model.intercept),
        "objective": solution.objective,
        **{f"posterior_{name}": np.asarray(value) for name, value in vars(posterior).items()},
        **{f"noise_{name}": np.asarray(value) for name, value in vars(noise).items()},
    }
    if for_pickle and solution.residuals is not None and solution.weights is not None:
        arrays.update(row_residuals=solution.residuals, row_weights=solution.weights)
    if for_pickle and outliers is not None:
        arrays.update(row_outliers=outliers)
    if for_pickle and model._penalties is not None:
        arrays.update(penalties=model._penalties)
    return header, arrays


class _Reader:
    """Hands out the parts of a state, each checked."""

    def __init__(self, header: dict[str, Any], arrays: dict[str, Array]) -> None:
        self.header, self.arrays = header, arrays

    def field(self, name: str, *types: type) -> Any:
        if name not in self.header or type(self.header[name]) not in types:
            raise ValueError(f"its header's {name!r} is missing or of the wrong type")
        return self.header[name]

    def array(self, name: str, *shape: int | None, finite: bool = True) -> Array:
        """Return an array of that shape, in which None is any length."""
        if name not in self.arrays:
            raise ValueError(f"it has no array {name!r}")
        array = self.arrays[name]
        lengths = zip(shape, array.shape, strict=False)
        if array.ndim != len(shape) or any(want not in (None, got) for want, got in lengths):
            wanted = tuple("any" if length is None else length for length in shape)
            raise ValueError(f"its array {name!r} has shape {array.shape}, not {wanted}")
        if not (np.isfinite(array) if finite else ~np.isnan(array)).all():
            raise ValueError(f"its array {name!r} holds values that are not finite")
        return read_only(array)

    def number(self, name: str) -> float:
        """Return a scalar array's value, which may not be negative."""
        value = float(self.array(name))
        if value < 0:
            raise ValueError(f"its {name!r} is negative")
        return value

    def network(self) -> Network:
        offset = self.array("offset", None)
        widths, weights, biases = [len(offset)], [], []
        for depth in range(self.field("layers", int)):
            biases.append(self.array(f"biases_{depth}", None))
            weights.append(self.array(f"weights_{depth}", widths[-1], len(biases[-1])))
            widths.append(len(biases[-1]))
        if not biases or 0 in widths:
            raise ValueError(f"its layers have the impossible widths {widths}")
        ACTIVATION.check("its activation", self.field("activation", str))
        return Network(
            offset,
            self.array("factor", len(offset)),
            self.array("low", len(offset), finite=False),
            self.array("high", len(offset), finite=False),
            tuple(weights),
            tuple(biases),
            self.header["activation"],
            self.field("direct", bool),
        )

    def solution(self, features: int, outputs: tuple[int, ...]) -> Solution:
        try:
            method = _method_from_json(self.field("method", dict))
        except (KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"its method can't be read ({error})") from None
        return Solution(
            coef=self.array("coef", features, *outputs),
            objective=self.array("objective", None, finite=False),
            converged=self.field("converged", bool),
            method=method,
            residuals=self.arrays.get("row_residuals"),
            weights=self.arrays.get("row_weights"),
            _evidence=Verdict(self.noise(math.prod(outputs)), self.arrays.get("row_outliers")),
        )

    def noise(self, outputs: int) -> Noise:
        noise = Noise(
            tail=self.number("noise_tail"),
            share=self.number("noise_share"),
            span=self.number("noise_span"),
            upward=self.number("noise_upward"),
            low=float(self.array("noise_low")),
            high=float(self.array("noise_high")),
            deviation=self.number("noise_deviation"),
            scales=self.array("noise_scales", None),
            quantiles=self.array("noise_quantiles", outputs, None),
        )
        if not (
            1 <= noise.tail <= 100
            and max(noise.share, noise.upward) <= 1
            and min(noise.span, noise.scales.size, noise.quantiles.size) > 0
            and (noise.scales > 0).all()
            and (noise.quantiles >= 0).all()
        ):
            raise ValueError("its noise model has values out of range")
        return noise

    def posterior(self, features: int) -> Posterior:
        return Posterior(
            self.array("posterior_mean", features),
            self.number("posterior_base"),
            self.number("posterior_isotropic"),
            self.array("posterior_basis", features, None),
        )

    def feature_names(self, count: int) -> tuple[str, ...] | None:
        names = self.field("feature_names", list, type(None))
        if names is not None and [type(name) for name in names] != [str] * count:
            raise ValueError(f"its feature names are not {count} strings")
        return None if names is None else tuple(names)


def from_state(header: dict[str, Any], arrays: dict[str, Array]) -> dict[str, Any]:
    """Return the fields of a Model, or raise ValueError with what is wrong."""
    reader = _Reader(header, arrays)
    version = reader.field("format", int)
    if version != FORMAT:
        advice = "; a newer robustelm wrote it, so upgrade" if version > FORMAT else ""
        raise ValueError(f"it has format {version}, and this version reads {FORMAT}{advice}")

    network = reader.network()
    inputs = len(network.offset)
    features = network.widths[-1] + (inputs if network.direct else 0)
    outputs = np.shape(arrays.get("intercept", 0.0))[:1]
    if outputs == (0,):
        raise ValueError("it has no outputs")
    intercept = reader.array("intercept", *outputs)
    return {
        "network": network,
        "intercept": intercept if outputs else float(intercept),
        "solution": reader.solution(features, outputs),
        "feature_names": reader.feature_names(inputs),
        "_uncertainty": reader.posterior(features),
        "_penalties": arrays.get("penalties"),
    }
