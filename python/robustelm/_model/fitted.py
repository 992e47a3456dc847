"""What a regression model and a classifier have in common."""

from __future__ import annotations

import os
from typing import Any, ClassVar

from robustelm._input.encoding import Column
from robustelm._io.state import Versioned, packed, unpacked
from robustelm._model.features import Features
from robustelm._model.network import Network
from robustelm._support.state import State

_KINDS: dict[str, type[Fitted]] = {}


class Fitted(Versioned):
    """A subclass names its kind, which is how `load` finds it."""

    _kind: ClassVar[str]
    _features: Features

    def __init_subclass__(cls) -> None:
        _KINDS.setdefault(cls._kind, cls)

    def _state(self, with_rows: bool = True) -> State:
        """Return the state, with or without what it says of each training row."""
        raise NotImplementedError

    @property
    def network(self) -> Network:
        """The scaling and the hidden layers."""
        return self._features.network

    @property
    def n_features(self) -> int:
        """The number of columns in X."""
        return self._features.encoding.n_columns

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """The column names of the DataFrame that it was fitted on, or None."""
        return self._features.encoding.feature_names

    @property
    def columns(self) -> tuple[Column, ...]:
        """For each column of X, its ``name``, its ``kind``, its ``role`` and the ``reason``."""
        return self._features.encoding.columns

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which `load` reads. It holds no training rows.

        The file appears whole or not at all, at exactly this path: no suffix is added.

        Raises
        ------
        OSError
            If the path can't be written, or names something other than a regular file.
        """
        from robustelm._io.archive import write_archive

        contents = packed({"kind": self._kind, **self._state(with_rows=False)})
        try:
            self._from_state(unpacked(*contents))
        except ValueError as error:
            raise ValueError(f"cannot save a model that would not load: {error}") from None
        write_archive(path, *contents)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model or a classifier that its ``save`` wrote. No code in the file is run.

    Returns
    -------
    Model or Classifier

    Raises
    ------
    ValueError
        If the file is damaged, is not a model, or is of a newer format.
    """
    from robustelm._io.archive import read_archive

    try:
        reader = unpacked(*read_archive(path))
        return _KINDS[reader.choice("kind", *_KINDS)]._from_state(reader)
    except ValueError as error:
        raise ValueError(f"cannot load {os.fspath(path)!r} as a model: {error}") from None
