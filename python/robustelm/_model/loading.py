"""Opening a saved model of any kind."""

from __future__ import annotations

import os
from typing import Any

from robustelm._io.archive import read_archive
from robustelm._io.state import unpacked
from robustelm._model.classifier import Classifier
from robustelm._model.fitted import Fitted
from robustelm._model.model import Model

_KINDS: dict[str, type[Fitted]] = {kind._kind: kind for kind in (Model, Classifier)}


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
    try:
        reader = unpacked(*read_archive(path))
        return _KINDS[reader.choice("kind", *_KINDS)]._from_state(reader)
    except ValueError as error:
        raise ValueError(f"cannot load {os.fspath(path)!r} as a model: {error}") from None
