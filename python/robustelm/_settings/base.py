"""The base of the small objects that hold settings."""

from __future__ import annotations

from typing import Any, ClassVar, TypeVar

from robustelm._settings.rules import Rule
from robustelm._support.text import excerpt

Same = TypeVar("Same", bound="Settings")


class Settings:
    """Checks every assignment against the class's rules, so an object is always valid."""

    _rules: ClassVar[dict[str, Rule]] = {}

    def __new__(cls: type[Same], *args: Any, **settings: Any) -> Same:
        """Start from the defaults, which a pickle keeps for settings that are newer than it."""
        self = object.__new__(cls)
        vars(self).update({name: getattr(cls, name) for name in cls._rules})
        return self

    def _check(self, name: str, value: Any) -> None:
        if name not in self._rules:
            raise ValueError(
                f"{type(self).__name__} has no setting {excerpt(name)}; it has {list(self._rules)}"
            )
        self._rules[name].check(name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        self._check(name, value)
        super().__setattr__(name, value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            self._check_record(name, value)
        vars(self).update(state)

    def _check_record(self, name: str, value: Any) -> None:
        """Check a value that was saved."""
        self._check(name, value)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the settings by name. ``deep`` is for scikit-learn, and has no effect."""
        return dict(vars(self))

    def set_params(self: Same, **params: Any) -> Same:
        """Change settings, all or none of them, and return this object."""
        for name, value in params.items():
            self._check(name, value)
        vars(self).update(params)
        return self

    def _copy(self: Same, **trusted: Any) -> Same:
        """Return a copy with some settings replaced by values that need no check."""
        copy = object.__new__(type(self))
        copy.__dict__.update(self.__dict__, **trusted)
        return copy

    def _given(self) -> dict[str, Any]:
        """Return the settings that aren't "auto", as the core reads them."""
        settings = vars(self).items()  # `is_auto` is spelled out: a call for each slows a tiny fit
        return {name: v for name, v in settings if not (isinstance(v, str) and v == "auto")}
