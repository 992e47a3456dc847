"""The arguments that every way of fitting shares, checked."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

import numpy as np

from robustelm._input.arrays import FLOAT32, FLOAT64, float_type
from robustelm._settings.hidden import Hidden
from robustelm._settings.methods import METHODS, Auto, Method
from robustelm._settings.rules import COUNT, FLAG, POSITIVE_OR_INFINITE, SEED
from robustelm._types import Seed, Table

_MOST_THREADS = 1024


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
        except TypeError:
            break
    raise ValueError(f"dtype must be float32, float64 or None; got {dtype!r}")


def as_method(method: Method | None) -> Method:
    """Return a copy of the method, so that later changes to the caller's have no effect."""
    if method is None:
        return Auto()
    if not isinstance(method, Method) or type(method) is Method:
        choices = ", ".join(f"{name}()" for name in METHODS)
        raise TypeError(f"method must be an object such as {choices}; got {method!r}")
    settings = vars(method).items()
    return method._copy(
        **{k: value.item() for k, value in settings if isinstance(value, np.generic)}
    )


class Options(NamedTuple):
    """How to fit."""

    method: Method
    hidden: Hidden | None  # None if the inputs are the features
    intercept: bool
    dtype: np.dtype[Any] | None  # None until X is seen
    max_memory: float | None
    seed: int
    threads: int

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
    ) -> Options:
        """Check the arguments of `fit`."""
        if hidden is not None and not isinstance(hidden, Hidden):
            raise TypeError(f"hidden must be an object such as Hidden(200); got {hidden!r}")
        FLAG.check("intercept", intercept)
        if max_memory is not None:
            POSITIVE_OR_INFINITE.check("max_memory", max_memory)
        return cls(
            as_method(method),
            (_DEFAULT_HIDDEN if hidden is None else hidden)._copy(),
            bool(intercept),
            _as_dtype(dtype),
            max_memory,
            _as_seed(random_state),
            as_threads(n_threads),
        )

    def for_core(self) -> dict[str, Any]:
        """Return the options as the plain values that the core reads."""
        return {
            "method": self.method._given(),
            "hidden": None if self.hidden is None else self.hidden._given(),
            "intercept": self.intercept,
            "dtype": self.dtype,
            "seed": self.seed,
            "threads": self.threads,
        }

    def for_inputs(self, X: Table) -> Options:
        """Return the options with the precision taken from X, unless it was given."""
        return self if self.dtype is not None else self._replace(dtype=float_type(X.dtype))


_DEFAULT_HIDDEN = Hidden()
