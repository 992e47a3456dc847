"""Rearranges a model of format 1 as a present state. Its values are checked when read."""

from __future__ import annotations

import math
from typing import Any

from robustelm._support.state import Reader, State
from robustelm._types import Array


def _starting_with(prefix: str, arrays: dict[str, Array]) -> State:
    return {name[len(prefix) :]: array for name, array in arrays.items() if name.startswith(prefix)}


def _network(old: Reader) -> State:
    layers = [
        {
            "biases": old.array(f"biases_{depth}", None),
            "weights": old.array(f"weights_{depth}", None, None),
        }
        for depth in range(old.field("layers", int))
    ]
    old.require(layers, "layers", "must be at least 1")
    nodes = {"kind": "nodes", "activation": old.field("activation", str), "layers": layers}
    return {
        **{
            name: old.array(name, None, finite=False)
            for name in ("offset", "factor", "low", "high")
        },
        "blocks": [nodes, {"kind": "direct"}] if old.field("direct", bool) else [nodes],
    }


def _method(old: Reader) -> State:
    settings = old.field("settings", dict).items()
    return {
        "name": old.field("name", str),
        "settings": {
            name: math.inf if isinstance(value, str) and value == "inf" else value
            for name, value in settings
        },
    }


def migrated_model(header: dict[str, Any], arrays: dict[str, Array]) -> State:
    """Return the state of the same model in the present format."""
    old = Reader({**header, **arrays})
    return {
        "kind": "model",
        "features": {
            "network": _network(old),
            "names": old.items("feature_names", str) if old.has("feature_names") else None,
        },
        "intercept": arrays.get("intercept"),
        "solution": {
            "coef": arrays.get("coef"),
            "objective": arrays.get("objective"),
            "converged": old.field("converged", bool),
            "method": _method(old.part("method")),
            "noise": {**_starting_with("noise_", arrays), "kind": "mixture"},
            **_starting_with("row_", arrays),
        },
        "posterior": _starting_with("posterior_", arrays),
        "penalties": arrays.get("penalties"),
    }
