"""Fitting rows that are in memory: encode them, call the core, and wrap its result."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from robustelm import _native
from robustelm._fitting.diagnosis import warn_about, warn_of_cluster, warn_unconverged
from robustelm._fitting.memory import Needs
from robustelm._fitting.progress import share_bar
from robustelm._fitting.verified import verified_of, without_verified_flags
from robustelm._input.arrays import is_sparse
from robustelm._input.data import Data
from robustelm._input.encoded import Encoded
from robustelm._input.encoding import Encoding
from robustelm._input.learning import Learned, learn_encoding
from robustelm._model.assemble import model_of
from robustelm._model.model import Model
from robustelm._model.solution import Solution
from robustelm._settings.methods import Auto
from robustelm._settings.options import Options


class Task(NamedTuple):
    """Rows and options as the core takes them."""

    learned: Learned
    seen: Encoded  # the rows whose weight isn't 0
    options: Options

    @classmethod
    def of(cls, data: Data, options: Options, quiet: bool = False) -> Task:
        """Learn the encoding of checked rows. A `quiet` call doesn't warn about their columns."""
        options = options.for_inputs(data.X)
        learned = learn_encoding(
            data,
            options.missing,
            cells=options.has_cells(data.y.shape[1]),
            classes=options.classes,
            threads=options.threads,
            quiet=quiet,
        )
        seen, blocks, verified = learned.rows.without_zero_weights(), data.blocks, verified_of(data)
        folds = learned.folds if blocks is None else blocks
        if folds is not None or verified is not None:
            present = slice(None) if seen.rows == data.rows else data.present
            options = options._replace(
                levels=learned.encoding.levels,
                folds=None if folds is None else folds[present],
                verified=None if verified is None else verified[present],
                blocked=blocks is not None,
                separate=learned.separate,
            )
        return cls(learned, seen, options)

    def _require_family(self, sampled: bool) -> None:
        method, seen = self.options.method, self.seen
        if not isinstance(method, Auto):
            return
        if objection := _native.core.family_objection(method.family, seen.y, seen.weights):
            problem, row, output = objection
            original = np.flatnonzero(self.learned.rows.present)[row]
            place = "in a sample of the rows" if sampled else f"at row {original}"
            raise ValueError(
                f"family={method.family!r} {problem}, such as {seen.y[row, output]:g} {place}; "
                "use family='auto'"
            )

    def fit(self, sampled: bool = False, quiet: bool = False) -> Model:
        """Fit with one call to the core. A first fit to `sampled` rows needn't converge."""
        learned, seen, options = self
        self._require_family(sampled)
        settings = options.for_core()
        Needs.of_rows(settings, seen.rows, seen).require_rows(seen.rows)
        result = _native.core.fit(*seen.for_core(), settings)
        if not quiet:
            warn_about(result, options.method, seen.y)
        if not quiet and not sampled:
            warn_of_cluster(result, options, seen)
        if not sampled and not result.converged:
            warn_unconverged(options.method)
        return model_of(result, learned.encoding, learned.rows, seen, options)


def fit_in_memory(data: Data, options: Options, progress: bool = False) -> Model:
    """Fit checked rows."""
    if progress is False:  # even an idle bar takes long beside a tiny fit
        return without_verified_flags(Task.of(data, options).fit(), data)
    with share_bar(progress, "fit") as report:
        return without_verified_flags(Task.of(data, options._replace(progress=report)).fit(), data)


def solve_in_memory(data: Data, options: Options) -> Solution:
    """Fit checked rows that are the features themselves, and so must be finite numbers."""
    rows = Encoded.as_they_are(data)
    seen = rows.without_zero_weights()
    # The core checks what it reads, but names no column.
    if data.require_rows().names is not None or is_sparse(data.X) or seen is not rows:
        data.require_legal("refuse")
    learned = Learned(Encoding.identity(data.X.shape[1], data.names), rows, None)
    return Task(learned, seen, options.for_inputs(data.X)).fit().solution
