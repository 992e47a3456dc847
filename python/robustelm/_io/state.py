"""The one versioned form behind files and pickles: a JSON header, and arrays by name.

docs/saving.md specifies it. To change it, raise FORMAT and migrate older states in `unpacked`.
"""

from __future__ import annotations

import math
from typing import Any, TypeAlias, TypeVar

import numpy as np

from robustelm import _native
from robustelm._io.format1 import migrated_model
from robustelm._support.state import Reader, State
from robustelm._support.text import excerpt
from robustelm._types import Array

FORMAT = 3
Packed: TypeAlias = tuple[dict[str, Any], dict[str, Array]]
Same = TypeVar("Same", bound="Versioned")

_REFERENCE = "$array"  # in the header, {"$array": name} stands for an array
_DEEPEST = 32


def _without_arrays(value: Any, path: str, arrays: dict[str, Array]) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):  # JSON has no infinity
        value = np.asarray(value)
    if isinstance(value, np.ndarray):
        arrays[path[1:]] = value
        return {_REFERENCE: path[1:]}
    if isinstance(value, dict):
        return {key: _without_arrays(item, f"{path}/{key}", arrays) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_without_arrays(item, f"{path}/{at}", arrays) for at, item in enumerate(value)]
    return value


def _with_arrays(value: Any, unused: dict[str, Array], depth: int = 0) -> Any:
    if not isinstance(value, (list, dict)):
        return value
    if depth > _DEEPEST:
        raise ValueError("its header is nested too deeply")
    if isinstance(value, list):
        return [_with_arrays(item, unused, depth + 1) for item in value]
    if _REFERENCE not in value:
        return {key: _with_arrays(item, unused, depth + 1) for key, item in value.items()}
    # Each array serves once, so that a small file can't describe a huge model.
    if not isinstance(name := value[_REFERENCE], str) or name not in unused:
        raise ValueError(f"it has no array {excerpt(name)}")
    return unused.pop(name)


def packed(state: State) -> Packed:
    """Return a state as a header that JSON can hold, with the format's number, and its arrays."""
    arrays: dict[str, Array] = {}
    stamp = {"format": FORMAT, "written_by": f"robustelm {_native.core.version}"}
    return {**stamp, **_without_arrays(state, "", arrays)}, arrays


def unpacked(header: dict[str, Any], arrays: dict[str, Array]) -> Reader:
    """Return the reader of a state in the present format, whichever it was written in."""
    version = Reader(header).field("format", int)
    arrays = {name: np.asarray(array) for name, array in arrays.items()}  # joblib gives memmaps
    if version == 1:
        return Reader(migrated_model(header, arrays))
    if not 2 <= version <= FORMAT:  # format 3 only adds parts, which their readers find absent
        advice = "; a newer robustelm wrote it, so upgrade" if version > FORMAT else ""
        raise ValueError(
            f"it has format {excerpt(version)}, and this version reads 1 to {FORMAT}{advice}"
        )
    return Reader(_with_arrays(header, arrays))


class Versioned:
    """Pickles an object as its packed state, so that no pickle depends on private attributes."""

    def _state(self) -> State:
        """Return the plain values that `_from_state` rebuilds the object from."""
        raise NotImplementedError

    @classmethod
    def _from_state(cls: type[Same], reader: Reader) -> Same:
        """Rebuild an object, or raise ValueError with what is wrong."""
        raise NotImplementedError

    @classmethod
    def _from_attributes(cls: type[Same], attributes: dict[str, Any]) -> Same:
        """Rebuild an object that format 1 pickled as its attributes."""
        return cls(**attributes)

    def __getstate__(self) -> Packed:
        return packed(self._state())

    def __setstate__(self, state: Packed | dict[str, Any]) -> None:
        if isinstance(state, dict):
            vars(self).update(vars(self._from_attributes(state)))
        else:
            vars(self).update(vars(self._from_state(unpacked(*state))))
