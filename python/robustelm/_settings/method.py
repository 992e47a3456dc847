"""What every fitting method has: its traits, and the rules of its settings."""

from __future__ import annotations

from typing import Any, ClassVar, NamedTuple

from robustelm._settings.base import Settings
from robustelm._settings.rules import (
    COUNT,
    ERROR_SHARE,
    FLAG,
    POSITIVE,
    POSITIVE_OR_INFINITE,
    SHARE,
    TOLERANCE,
    is_auto,
    one_of,
)

# A setting has the same meaning and range in every method.
_RULES = {
    "C": POSITIVE_OR_INFINITE.or_auto(),
    "sigma": POSITIVE.or_auto(),
    "keep": SHARE.or_auto(),
    "loss": one_of("l1", "huber", "bisquare", "welsch"),
    "penalty": one_of("l2", "l1"),
    "accelerate": FLAG,
    "start": one_of("ridge", "robust").or_auto(),
    "max_iter": COUNT,
    "tol": TOLERANCE,
    "effort": POSITIVE,
    "errors": ERROR_SHARE.or_auto(),
    "family": one_of("real", "positive", "count").or_auto(),
}


class Traits(NamedTuple):
    """What the rest of the library needs to know of a method, whatever its settings."""

    robust: bool = True  # it doubts rows; otherwise one solve is the whole fit
    by_passes: bool = False  # it can weigh a row without the others: chunks, Dask and streams
    self_tuning: bool = False  # it chooses its features and its model of the errors
    drops_rows: bool = False  # its outliers are the rows to which it gave no weight


class Method(Settings):
    """The base class of every method, for type annotations and ``isinstance``."""

    _name: ClassVar[str]
    _traits: ClassVar[Traits]
    _rules: ClassVar = {}

    def __init_subclass__(cls) -> None:
        if Method in cls.__bases__:
            cls._name = cls.__name__
            cls._rules = {name: _RULES[name] for name in cls.__annotations__}

    def _check_record(self, name: str, value: Any) -> None:
        # These are reported in the units of the weights and of y, so what a fit chose may be
        # further out than anything that a caller may give.
        chosen = name in ("C", "sigma") and name in self._rules and isinstance(value, float)
        if not (chosen and value >= 0):
            self._check(name, value)

    def _given(self) -> dict[str, Any]:
        given = super()._given()
        if "start" in self._rules and "start" not in given:
            all_given = len(given) == len(self._rules) - 1
            given["start"] = "ridge" if all_given else "robust"
        given["name"] = self._name
        return given

    def _with_choices(self, chosen: dict[str, Any]) -> Method:
        """Return the method as it was carried out, from the values that the core chose."""
        values = {name: value for name, value in chosen.items() if name in self._rules}
        if "start" in self._rules:
            values["start"] = self._given()["start"]
        return self._copy(**values)

    def _is_automatic(self) -> bool:
        """Return whether the data choose a setting. Only the weights' ratios then matter."""
        chosen = (name for name, value in vars(self).items() if is_auto(value) and name != "start")
        return self._traits.self_tuning or any(chosen)

    def _needs_tuning(self) -> bool:
        """Return whether a pilot fit must first find a setting or a robust start."""
        if self._traits.self_tuning:
            return False
        return self._is_automatic() or self._given().get("start") == "robust"

    @property
    def _max_steps(self) -> int | None:
        """The caller's limit on the steps, if the method takes one."""
        return vars(self).get("max_iter")

    @property
    def _runs_every_step(self) -> bool:
        """Whether the caller asked for all ``max_iter`` steps, converged or not."""
        return bool(vars(self).get("tol") == 0)

    @property
    def _has_given_ridge(self) -> bool:
        """Whether ``C`` is a number, and not left to the data."""
        return not is_auto(vars(self).get("C", "auto"))
