"""The fitting methods: small objects of settings, which `fit` and `solve` carry out."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from robustelm._settings.method import Method as Method
from robustelm._settings.method import Traits
from robustelm._support.state import Reader, State
from robustelm._types import Automatic

Start = Literal["auto", "ridge", "robust"]


@dataclass(kw_only=True)
class Auto(Method):
    """The self-tuning fit, which needs no settings and no clean rows.

    It finds the ridge, the noise, the share of outliers, and whatever `Hidden` leaves open about
    the layer. Rows are judged by their residuals under a fit that hasn't seen them.

    Parameters
    ----------
    effort : float
        Roughly the time that it may spend, over the default's. 10 gives a larger and more
        accurate model, and 0.2 a quick one.
    family : {"auto", "real", "positive", "count"}
        The kind of target: any number; prices and amounts, where 0 is allowed; or counts.
        ``solution.method`` shows what "auto" chose.
    errors : float or "auto"
        The share of the targets that you expect to be wrong, below a half. It is a prior, which the
        rows can overrule; but 0 believes every row.
    """

    effort: float = 1
    family: Literal["auto", "real", "positive", "count"] = "auto"
    errors: float | Automatic = "auto"

    _traits = Traits(by_passes=True, self_tuning=True)


@dataclass(kw_only=True)
class Ridge(Method):
    """The plain regularised ELM: least squares, with no defence against outliers.

    Parameters
    ----------
    C : float or "auto"
        The ridge is ``1 / C``. ``inf`` gives the least-squares solution of least norm.
    """

    C: float | Automatic = "auto"

    _traits = Traits(robust=False, by_passes=True)


@dataclass(kw_only=True)
class RESELM(Method):
    """The exponential squared loss, ``sigma**2 * (1 - exp(-r**2 / sigma**2))``, by DC programming.

    Parameters
    ----------
    C : float or "auto"
        The ridge is ``1 / C``.
    sigma : float or "auto"
        The residual, in the units of y, beyond which a row loses its influence.
    accelerate : bool
        Take quasi-Newton steps where they lower the objective. False is the paper's iteration.
    start : {"auto", "ridge", "robust"}
        "ridge" is the paper's. "auto" is "ridge" if every setting is given, else "robust".
    max_iter : int
        The most steps after the start.
    tol : float
        Stop when a step is at most this share of the coefficients. 0 runs all ``max_iter`` steps.
    """

    C: float | Automatic = "auto"
    sigma: float | Automatic = "auto"
    accelerate: bool = True
    start: Start = "auto"
    max_iter: int = 10_000
    tol: float = 1e-6

    _traits = Traits(by_passes=True)


@dataclass(kw_only=True)
class SuBER(Method):
    """Subset selection: refits on the rows of least residual until that subset repeats.

    Parameters
    ----------
    C : float or "auto"
        The ridge is ``1 / C``. The paper has ``inf``.
    keep : float or "auto"
        The share of the rows to keep, in (0, 1]. The count is rounded down.
    start : {"auto", "ridge", "robust"}
        "ridge" is the paper's. "auto" is "ridge" if every setting is given, else "robust".
    max_iter : int
        The most refits after the start.
    """

    C: float | Automatic = "auto"
    keep: float | Automatic = "auto"
    start: Start = "auto"
    max_iter: int = 1_000

    _traits = Traits(by_passes=True, drops_rows=True)


@dataclass(kw_only=True)
class IRLS(Method):
    """Iteratively reweighted least squares, at a scale from the median residual.

    Parameters
    ----------
    C : float or "auto"
        The penalty's weight is ``1 / C``.
    loss : {"huber", "l1", "bisquare", "welsch"}
        The last two ignore distant rows altogether, and so depend on the start.
    penalty : {"l2", "l1"}
        "l1" drives coefficients to nearly zero.
    start : {"auto", "ridge", "robust"}
        "auto" is "ridge" if ``C`` is given, else "robust".
    max_iter : int
        The most refits after the start.
    tol : float
        Stop when a step is at most this share of the coefficients. 0 runs all ``max_iter`` steps.
    """

    C: float | Automatic = "auto"
    loss: Literal["l1", "huber", "bisquare", "welsch"] = "huber"
    penalty: Literal["l2", "l1"] = "l2"
    start: Start = "auto"
    max_iter: int = 10_000
    tol: float = 1e-6

    _traits = Traits(by_passes=True)


@dataclass(kw_only=True)
class WELM(Method):
    """The weighted ELM: a ridge fit, then one refit without the rows beyond 3 deviations.

    Parameters
    ----------
    C : float or "auto"
        The ridge is ``1 / C``.
    """

    C: float | Automatic = "auto"

    _traits = Traits()


@dataclass(kw_only=True)
class IRWELM(Method):
    """`WELM`, with its reweighting repeated.

    Parameters
    ----------
    C : float or "auto"
        The ridge is ``1 / C``.
    max_iter : int
        The most refits after the start.
    tol : float
        Stop when a step is at most this share of the coefficients. 0 runs all ``max_iter`` steps.
    """

    C: float | Automatic = "auto"
    max_iter: int = 1_000
    tol: float = 1e-6

    _traits = Traits()


@dataclass(kw_only=True)
class ORELM(Method):
    """The outlier-robust ELM: minimises ``sum(abs(r)) + sum(coef**2) / C`` on one factorisation.

    Parameters
    ----------
    C : float or "auto"
        The penalty's weight is ``1 / C``.
    max_iter : int
        The most steps after the start.
    tol : float
        Stop when a step is at most this share of the coefficients. 0 runs all ``max_iter`` steps.
    """

    C: float | Automatic = "auto"
    max_iter: int = 100_000
    tol: float = 1e-6

    _traits = Traits()


METHODS: dict[str, type[Method]] = {method._name: method for method in Method.__subclasses__()}


def method_state(method: Method) -> State:
    """Return the plain values that a method is saved as."""
    settings = method.get_params().items()
    plain = (str, int, float)  # a setting may be any real number, such as a Fraction
    return {
        "name": method._name,
        "settings": {key: v if isinstance(v, plain) else float(v) for key, v in settings},
    }


def method_from_state(reader: Reader) -> Method:
    """Rebuild a method, or raise ValueError with what is wrong."""
    method = METHODS[reader.choice("name", *METHODS)]()
    settings = reader.field("settings", dict).items()
    try:
        method.__setstate__(
            {key: v.item() if isinstance(v, np.ndarray) else v for key, v in settings}
        )
    except TypeError as error:
        raise ValueError(str(error)) from None
    return method
