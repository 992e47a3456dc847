"""What a regression model and a classifier have in common."""

from __future__ import annotations

import math
import os
from typing import TYPE_CHECKING, ClassVar

from robustelm._input.treatment import Column
from robustelm._io.state import Versioned, packed, unpacked
from robustelm._model.explanation import Explanation
from robustelm._model.features import Features
from robustelm._model.network import Network
from robustelm._model.shapley import Game
from robustelm._model.summary import Summary
from robustelm._settings.options import as_threads
from robustelm._settings.rules import POSITIVE
from robustelm._support.memory import require_memory
from robustelm._support.state import State
from robustelm._types import Array, CoreInputs, Table, read_only


class Fitted(Versioned):
    """A subclass names its kind, and is listed in `loading`."""

    _kind: ClassVar[str]
    _has_classes: ClassVar[bool] = False
    _features: Features

    if TYPE_CHECKING:

        @property
        def _coef_rows(self) -> Array: ...

    def _state(self, with_rows: bool = True) -> State:
        """Return the state, with or without what it says of each training row."""
        raise NotImplementedError

    def _explained(self, inputs: CoreInputs, threads: int) -> Array:
        """Return what `explain` divides among the columns, as (rows,) or (rows, outputs)."""
        raise NotImplementedError

    def _facts(self) -> dict[str, str]:
        """Return the lines of the summary, by their headings."""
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

    def explain(self, X: Table, *, effort: float = 1, n_threads: int | None = None) -> Explanation:
        """Divide each prediction among the columns of X, by their Shapley values.

        Parameters
        ----------
        X : table of shape (n_rows, n_features), or a dict for one row
        effort : float
            Roughly the time to spend, over the default's. More divides the effects that columns
            have together more exactly.
        n_threads : int, optional
            As in `fit`.

        Returns
        -------
        Explanation
            Its ``values``, of shape (n_rows, n_features), and ``baseline`` sum to the prediction.
            For a classifier that is each class's probability, along a last axis.
        """
        POSITIVE.check("effort", effort)
        threads = as_threads(n_threads)
        inputs = self._features.encoding.apply(X, threads)
        predicted = self._explained(inputs, threads)  # this also checks the values
        rows, *outputs = predicted.shape
        require_memory(
            24.0 * rows * self.n_features * math.prod(outputs),
            f"explaining {rows:,} rows",
            "pass fewer at a time",
        )
        game = self._game(effort, threads)
        values = game.values(inputs, predicted, threads)
        return Explanation(
            values.reshape(rows, self.n_features, *outputs),
            game.baseline.copy() if outputs else float(game.baseline[0]),
            self.feature_names,
        )

    @property
    def importances(self) -> Array:
        """Each column's share of what moves the predictions, of shape (n_features,), summing to 1.

        It is the mean square of the column's values in `explain`, over rows like the training rows.
        """
        return self._importances(0)

    def _importances(self, threads: int) -> Array:
        return read_only(self._game(1, threads).importances())

    def _game(self, effort: float, threads: int) -> Game:
        """Return the game of that effort. The latest is kept, as setting one up takes a while."""
        latest: tuple[float, Game] | None = vars(self).get("_latest_game")
        if latest is None or latest[0] != effort:
            predicted = self._explained(self._features.background.rows, threads)
            game = Game(
                self._features, self._coef_rows, self._has_classes, predicted, effort, threads
            )
            latest = vars(self)["_latest_game"] = effort, game
        return latest[1]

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

    def _summary(self) -> Summary:
        facts = {
            "columns": f"{self.n_features:,}",
            "features": str(self._features),
            **self._facts(),
        }
        return Summary(f"robustelm {type(self).__name__}", facts, self.columns)

    def __str__(self) -> str:
        return self._summary().text()

    def _repr_html_(self) -> str:
        return self._summary().html(self.importances)
