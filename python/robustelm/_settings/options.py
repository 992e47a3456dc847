"""The arguments that every way of fitting shares, checked."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from robustelm import _native
from robustelm._settings.hidden import Hidden
from robustelm._settings.methods import METHODS, Auto, Method
from robustelm._settings.rules import COUNT, FLAG, POSITIVE_OR_INFINITE, SEED, one_of
from robustelm._support.text import excerpt
from robustelm._types import FLOAT32, FLOAT64, Array, Missing, Seed, Table, float_type

_MOST_THREADS = 1024
_MISSING = one_of("allow", "refuse").or_auto()


def as_threads(n_threads: int | None) -> int:
    """Return the core's thread count, in which 0 is as many as are available."""
    if n_threads is None:
        return 0
    COUNT.check("n_threads", n_threads)
    return min(int(n_threads), _MOST_THREADS)


def _as_seed(random_state: Seed) -> int:
    if random_state is None:
        return int.from_bytes(os.urandom(8), "little")
    if hasattr(random_state, "bytes"):
        return int.from_bytes(random_state.bytes(8), "little")
    SEED.check("random_state", random_state)
    return int(random_state) % 2**64


def _as_dtype(dtype: Any) -> np.dtype[Any] | None:
    if dtype is None:
        return None
    for legal in (FLOAT32, FLOAT64):
        try:
            if legal == dtype:
                return legal
        except (TypeError, ValueError):
            break
    raise ValueError(f"dtype must be float32, float64 or None; got {excerpt(dtype)}")


def as_method(method: Method | None) -> Method:
    """Return a copy of the method, so that later changes to the caller's have no effect."""
    if method is None:
        return Auto()
    if not isinstance(method, Method) or type(method) is Method:
        choices = ", ".join(f"{name}()" for name in METHODS)
        raise TypeError(f"method must be an object such as {choices}; got {excerpt(method)}")
    copy = method._copy()
    for name, value in vars(method).items():
        if isinstance(value, np.generic):
            vars(copy)[name] = value.item()
    return copy


class Options(NamedTuple):
    """How to fit. Pickles hold the fields by position, so a new one goes last, with a default."""

    method: Method
    hidden: Hidden | None  # None if the inputs are the features
    intercept: bool
    dtype: np.dtype[Any] | None  # None until X is seen
    max_memory: float | None
    seed: int
    threads: int
    missing: Missing = "auto"
    levels: tuple[int, ...] = ()  # of each code column; those are the last of the inputs
    folds: Array | None = None  # uint8: each row's fold, as the encoding has them
    progress: Callable[[float], object] | None = None  # is told the share that is done
    verified: Array | None = None  # bool: the rows that are known to be right
    blocked: bool = False  # the folds are whole groups, or stretches of time
    separate: bool | None = None  # whether equal rows are separate observations, if that is settled
    classes: int = 0  # of labels, whose codes are then the target

    @classmethod
    def of(
        cls,
        method: Method | None,
        hidden: Hidden | None = None,
        intercept: bool = True,
        dtype: Any = None,
        max_memory: float | None = None,
        random_state: Seed = 0,
        n_threads: int | None = None,
        missing: Missing = "auto",
    ) -> Options:
        """Check the arguments of `fit`."""
        if hidden is not None and not isinstance(hidden, Hidden):
            raise TypeError(f"hidden must be an object such as Hidden(200); got {excerpt(hidden)}")
        FLAG.check("intercept", intercept)
        if max_memory is not None:
            POSITIVE_OR_INFINITE.check("max_memory", max_memory)
        _MISSING.check("missing", missing)
        method, hidden = as_method(method), (_DEFAULT_HIDDEN if hidden is None else hidden)._copy()
        if hidden.cells not in ("auto", 0) and not method._traits.self_tuning:
            raise ValueError(f"only Auto fits cells, but {method._name} got cells={hidden.cells}")
        return cls(
            method,
            hidden,
            bool(intercept),
            _as_dtype(dtype),
            max_memory,
            _as_seed(random_state),
            as_threads(n_threads),
            missing,
        )

    def has_cells(self, outputs: int) -> bool:
        """Return whether a fit to so many columns of targets may have a cell layer."""
        return _native.core.has_cells({**self.for_core(), "dtype": FLOAT64}, outputs)

    def for_core(self) -> dict[str, Any]:
        """Return the options as the plain values that the core reads."""
        options: dict[str, Any] = {
            "method": self.method._given(),
            "hidden": None if self.hidden is None else self.hidden._given(),
            "intercept": self.intercept,
            "dtype": self.dtype,
            "seed": self.seed,
            "threads": self.threads,
            "progress": self.progress,
        }
        if self.separate is not None:
            options["separate"] = self.separate
        if self.classes:
            options["classes"] = self.classes
        if self.levels:
            options["levels"] = self.levels
        if self.folds is not None:
            options["folds"] = self.folds
        if self.verified is not None:
            options["verified"] = self.verified
        if self.blocked:
            options["blocked"] = True
        return options

    def for_inputs(self, X: Table) -> Options:
        """Return the options with the precision taken from X, unless it was given."""
        return self if self.dtype is not None else self._replace(dtype=float_type(X.dtype))


_DEFAULT_HIDDEN = Hidden()
