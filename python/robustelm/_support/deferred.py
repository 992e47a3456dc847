"""Fields that an object gets all at once, when the first of them is read."""

from __future__ import annotations

from typing import Any


class _Field:
    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            raise AttributeError(self._name)  # tells a dataclass that the field has no default
        # Threads that race each wrap the source, and all get the fields that were stored first.
        fields = vars(instance)
        if (source := fields.get("_source")) is not None:
            for name, value in vars(source.wrapped()).items():
                fields.setdefault(name, value)
            fields.pop("_source", None)
        if self._name not in fields:
            raise AttributeError(self._name)
        return fields[self._name]


def deferred() -> Any:
    """Declare a field that, unless it was set, comes from ``self._source.wrapped()``."""
    return _Field()
