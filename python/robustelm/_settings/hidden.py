"""The settings of the hidden layers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, ClassVar, Literal

from robustelm._settings.base import Settings
from robustelm._settings.rules import COUNT, COUNT_OR_ZERO, FLAG, POSITIVE, Rule, one_of
from robustelm._types import Automatic

ACTIVATIONS = ("sigmoid", "tanh", "relu", "leaky_relu")


def _as_tuple(widths: Any) -> tuple[Any, ...]:
    return tuple(widths) if isinstance(widths, (tuple, list)) else (widths,)


def _are_widths(value: Any) -> bool:
    widths = _as_tuple(value)
    return bool(widths) and all(
        isinstance(width, COUNT.types) and type(width) is not bool and COUNT.holds(width)
        for width in widths
    )


@dataclass
class Hidden(Settings):
    """The random hidden layers, and the scaling of their inputs.

    What is given is never changed. `Auto` chooses the rest from the data; every other method
    takes the value that is marked as the default below.

    Parameters
    ----------
    widths : int, tuple of int or "auto"
        The number of nodes (default 200). A tuple stacks layers, and the last gives the features.
    activation : {"sigmoid", "tanh", "relu", "leaky_relu", "auto"}
        Default "sigmoid". The leaky slope is 0.1.
    init : {"uniform", "normal", "auto"}
        "uniform" draws weights from U(-1, 1) and biases from U(0, 1); "normal" both from N(0, 1).
        The default is normal, with the weights shrunk by the root of the number of inputs.
    scale : float or "auto"
        A factor on the weights (default 1).
    scaling : {"standard", "minmax", "robust", None, "auto"}
        Of each input: to mean 0 and deviation 1 (the default), to [-1, 1], to median 0 and
        interquartile range 1, or not at all.
    direct : bool or "auto"
        Append the scaled inputs as linear features (default False).
    cells : int or "auto"
        The number of blocks in the cell layer, which holds steps, thresholds and the levels of
        categories; 0 leaves it out. Only `Auto` fits cells, and with "auto" it does so only if
        ``widths`` is "auto" too.
    """

    widths: int | Sequence[int] | Automatic = "auto"
    activation: Literal["sigmoid", "tanh", "relu", "leaky_relu", "auto"] = "auto"
    _: KW_ONLY
    init: Literal["uniform", "normal", "auto"] = "auto"
    scale: float | Automatic = "auto"
    scaling: Literal["standard", "minmax", "robust", "auto"] | None = "auto"
    direct: bool | Automatic = "auto"
    cells: int | Automatic = "auto"

    _rules: ClassVar = {
        "widths": Rule(
            "a positive whole number or a tuple of them", (int, tuple, list, Integral), _are_widths
        ).or_auto(),
        "activation": one_of(*ACTIVATIONS).or_auto(),
        "init": one_of("uniform", "normal").or_auto(),
        "scale": POSITIVE.or_auto(),
        "scaling": one_of("standard", "minmax", "robust", None).or_auto(),
        "direct": FLAG.or_auto(),
        "cells": COUNT_OR_ZERO.or_auto(),
    }

    def _given(self) -> dict[str, Any]:
        given = super()._given()
        if "widths" in given:
            given["widths"] = _as_tuple(self.widths)
        if self.scaling is None:
            given["scaling"] = "none"
        return given
