"""The result of solving for the output weights."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from robustelm._io.state import Versioned
from robustelm._model.auto_errors import AutoErrors
from robustelm._model.conclusion import Conclusion, Pending, Tally, errors_from_state, errors_state
from robustelm._model.faults import Fault, faults_state, read_faults
from robustelm._settings.methods import Method, method_from_state, method_state
from robustelm._support.lazy import lazy
from robustelm._support.public import public
from robustelm._support.state import Reader, State
from robustelm._types import Array, read_only


@public
@dataclass(frozen=True, eq=False, repr=False)
class Solution(Versioned):
    """The output weights, how they were reached, and what the method made of each row.

    The per-row fields survive pickling. They are None after `load`, and from a stream, chunks or
    Dask.

    Attributes
    ----------
    coef : ndarray of shape (n_hidden,) or (n_hidden, n_outputs)
    objective : ndarray of shape (n_iter + 1,)
        The method's objective at the start and after each step.
    converged : bool
        False if the method stopped because it reached ``max_iter``.
    method : Method
        The method, with the values chosen in place of every "auto".
    residuals : ndarray shaped like y, or None
        ``y`` minus the fit.
    weights : ndarray of shape (n_rows,), or None
        The method's weight for each row, as a factor on its sample weight; 0 where that is 0.
    trace : dict of str to float
        The seconds spent in each step of the fit. It is not saved or pickled, so that equal fits
        give equal bytes.
    faults : tuple of Fault
        With ``groups`` or ``time``, the groups and spells that Auto found wrong as a whole.
    """

    coef: Array
    objective: Array
    converged: bool
    method: Method
    residuals: Array | None
    weights: Array | None
    _pending: Pending
    trace: dict[str, float] = field(default_factory=dict)
    faults: tuple[Fault, ...] = ()

    def __post_init__(self) -> None:
        for array in (self.coef, self.objective, self.residuals, self.weights):
            if array is not None:
                read_only(array)

    @lazy
    def _conclusion(self) -> Conclusion:
        _, outliers, tally = conclusion = self._pending.conclude()
        if tally is None and outliers is not None:
            tally = Tally.of_flags(outliers)
        return conclusion._replace(tally=tally)

    def _state(self, with_rows: bool = True) -> State:
        errors, _, tally = self._conclusion
        state = {
            "coef": self.coef,
            "objective": self.objective,
            "converged": self.converged,
            "method": method_state(self.method),
            "noise": errors_state(errors),
            "tally": None if tally is None else tally._asdict(),
            "faults": faults_state(self.faults, with_rows),
        }
        if with_rows:
            state.update(residuals=self.residuals, weights=self.weights, outliers=self.outliers)
        return state

    @classmethod
    def _from_state(cls, reader: Reader) -> Solution:
        outputs = reader.field("coef", np.ndarray).shape[1:2]
        errors = errors_from_state(reader.part("noise"), math.prod(outputs))
        tally = Tally.from_state(reader.part("tally")) if reader.has("tally") else None
        objective = reader.array("objective", None, finite=False)
        reader.require(len(objective), "objective", "is empty")
        residuals, weights, outliers = (
            reader.field(name, np.ndarray) if reader.has(name) else None
            for name in ("residuals", "weights", "outliers")
        )
        return cls(
            coef=reader.array("coef", None, *outputs),
            objective=objective,
            converged=reader.field("converged", bool),
            method=method_from_state(reader.part("method")),
            residuals=residuals,
            weights=weights,
            _pending=Conclusion(errors, outliers, tally),
            faults=read_faults(reader),
        )

    @classmethod
    def _from_attributes(cls, attributes: State) -> Solution:
        attributes = dict(attributes)
        return cls(_pending=attributes.pop("_evidence"), **attributes)

    @property
    def n_iter(self) -> int:
        """The number of steps after the start."""
        return len(self.objective) - 1

    @property
    def scale(self) -> float:
        """The deviation of the sound rows' errors, from their median size, in the units of y."""
        return self._conclusion.errors.deviation

    @property
    def sensitivity(self) -> float | None:
        """The share of targets that would be flagged if they were copied from other rows.

        Near 0, the inputs say too little to tell such errors, and "no flags" means "can't tell".
        With several outputs, `Auto` gives the least. It is None for a model that robustelm 0.2
        fitted, and for another method than `Auto` that didn't have its rows in memory.
        """
        errors, _, tally = self._conclusion
        if isinstance(errors, AutoErrors):
            return errors.sensitivity
        return None if tally is None else tally.sensitivity

    @property
    def outliers(self) -> Array | None:
        """Whether each training row is more likely wrong than sound; False where its weight is 0.

        For SuBER, the rows that it dropped.
        """
        outliers = self._conclusion.outliers
        return None if outliers is None else read_only(outliers)

    def __repr__(self) -> str:
        return f"Solution(method={self.method}, n_iter={self.n_iter}, converged={self.converged})"
