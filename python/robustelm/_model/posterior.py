"""What a model knows about the uncertainty of its coefficients."""

from __future__ import annotations

from dataclasses import dataclass

from robustelm._types import Array, read_only


@dataclass(frozen=True, eq=False)
class Posterior:
    """The arrays behind a row's leverage; cpp/linalg/posterior.hpp gives the formula."""

    mean: Array  # (features,)
    base: float
    isotropic: float
    basis: Array  # (features, rank)

    def __post_init__(self) -> None:
        read_only(self.mean)
        read_only(self.basis)
