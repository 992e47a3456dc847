"""The result of solving for the output weights."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from robustelm._model.noise import Evidence, Verdict
from robustelm._settings.methods import Method
from robustelm._support.lazy import lazy
from robustelm._types import Array, read_only


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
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
    """

    coef: Array
    objective: Array
    converged: bool
    method: Method
    residuals: Array | None
    weights: Array | None
    _evidence: Evidence | Verdict

    def __post_init__(self) -> None:
        for array in (self.coef, self.objective, self.residuals, self.weights):
            if array is not None:
                read_only(array)

    @lazy
    def _verdict(self) -> Verdict:
        return self._evidence if isinstance(self._evidence, Verdict) else self._evidence.judge()

    def __getstate__(self) -> dict[str, Any]:
        state = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return {**state, "_evidence": self._verdict}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    @property
    def n_iter(self) -> int:
        """The number of steps after the start."""
        return len(self.objective) - 1

    @property
    def scale(self) -> float:
        """The deviation of the sound rows' errors, from their median size, in the units of y."""
        return self._verdict.noise.deviation

    @property
    def outliers(self) -> Array | None:
        """Whether each training row is more likely wrong than sound; False where its weight is 0.

        For SuBER, the rows that it dropped.
        """
        outliers = self._verdict.outliers
        return None if outliers is None else read_only(outliers)

    def __repr__(self) -> str:
        return f"Solution(method={self.method}, n_iter={self.n_iter}, converged={self.converged})"
