"""What a model knows about the uncertainty of its coefficients."""

from __future__ import annotations

from dataclasses import dataclass

from robustelm._support.state import Reader, State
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

    def state(self) -> State:
        """Return the plain values that it is saved as."""
        return {
            "mean": self.mean,
            "base": self.base,
            "isotropic": self.isotropic,
            "basis": self.basis,
        }

    @classmethod
    def from_state(cls, reader: Reader, features: int) -> Posterior:
        """Rebuild the posterior of that many features."""
        return cls(
            reader.array("mean", features),
            reader.number("base", 0, finite=False),  # 1 over the sum of the weights
            reader.number("isotropic", 0),
            reader.array("basis", features, None),
        )
