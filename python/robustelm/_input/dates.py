"""The terms of a column of dates: its trend, its cycles and its days of the month."""

from __future__ import annotations

import numpy as np

from robustelm._input.frame import Frame
from robustelm._input.horizon import DAY, YEAR, Horizon, Series
from robustelm._input.reading import numbers_of
from robustelm._input.study import Factor, Study
from robustelm._input.terms import Step, Term, Terms
from robustelm._input.training import Training
from robustelm._input.values import DATES, ZONED_DATES
from robustelm._types import Array

_FEWEST_MONTHS, _MOST_SPECIAL_DAYS = 4, 8
_SIGNIFICANT = 4.5  # standard errors; 34 days are tried
_SPECIAL_DAYS = (-1, -2, -3, *range(1, 32))


def _values_of(terms: list[Term], seconds: Array) -> Array:
    return np.asarray(
        Terms.of([term._replace(source=0) for term in terms]).apply(seconds[:, None], 1)
    )


def _cycles(at: int, seconds: Array) -> dict[str, list[Term]]:
    """Return the cycles that the dates vary in and go round, since the trend holds the rest."""
    span = np.ptp(seconds)
    cycles = {}
    if span > 0.9 * YEAR and np.ptp(np.cos(2 * np.pi * seconds / YEAR)) > 0.1:
        cycles["season"] = [Term(at, step, 0, YEAR) for step in (Step.SINE, Step.COSINE)]
    days = [Term(at, Step.WEEKDAY, 0, day) for day in range(7)]
    shares = _values_of(days, seconds).mean(axis=0)
    # Weekdays say nothing where dates lie months apart, and each falls on one by chance.
    steps = np.diff(np.unique(seconds // DAY))
    if span > 7 * DAY and np.count_nonzero(shares) > 1 and steps.min() < 7:
        cycles["weekday"] = [day._replace(fill=s) for day, s in zip(days, shares, strict=True) if s]
    if span > DAY and np.ptp(seconds % DAY) > 0:
        cycles["hour"] = [Term(at, step, 0, DAY) for step in (Step.SINE, Step.COSINE)]
    return cycles


def _other_factors(
    at: int, study: Study, times: Array, cycles: dict[str, list[Term]]
) -> list[Factor]:
    """Return what may explain the target, apart from the passing of time."""
    kinds = study.X.kinds if isinstance(study.X, Frame) else ()
    dates = [column for column, kind in enumerate(kinds) if kind in (DATES, ZONED_DATES)]
    factors = study.simple_factors(without=[at, *dates])
    for name, step, count in (("weekday", DAY, 7), ("hour", DAY / 24, 24)):
        if name in cycles:
            factors.append(Factor.of_codes(np.nan_to_num(times) // step % count, count))
    return factors


def _varies_by_day(day: Array, means: Array) -> bool:
    """Return whether a one-way analysis of variance finds that the days of the month differ."""
    day = day.astype(np.intp)
    counts = np.bincount(day)
    levels, centres = np.count_nonzero(counts), np.bincount(day, means) / np.maximum(counts, 1)
    if not 1 < levels < len(day) / 2:
        return False
    within = np.sum((means - centres[day]) ** 2) / (len(day) - levels)
    between = np.sum(counts * (centres - means.mean()) ** 2) / (levels - 1)
    error = np.sqrt(2 / (levels - 1) + 2 / (len(day) - levels))
    return bool(between > within * (1 + _SIGNIFICANT * error))


def _month_days(at: int, times: Array, residuals: Array) -> list[int]:
    """Return the days that stand out month after month, and 0 if the others differ too.

    Each date counts once, since its rows share whatever else happened then.
    """
    present = ~np.isnan(times)
    dates, codes = np.unique(times[present] // DAY, return_inverse=True)
    counts = np.bincount(codes)
    means = np.bincount(codes, residuals[present]) / np.sqrt(counts * counts.mean())
    candidates = [Term(at, Step.MONTH_DAY, 0, day) for day in (0, *_SPECIAL_DAYS)]
    day, *columns = _values_of(candidates, dates * DAY).T
    marks, found = np.array(columns), []
    months = np.maximum(marks.sum(axis=1), 1)
    for _ in range(_MOST_SPECIAL_DAYS):
        means = means - np.median(means)
        effects = marks @ means / months
        own = np.maximum(marks @ means**2 - months * effects**2, 0) / np.maximum(months - 1, 1)
        usual = np.mean(np.minimum(means**2, np.quantile(means**2, 0.9))) / 0.83  # for a normal
        gains = months * effects**2
        sure = (months >= _FEWEST_MONTHS) & (months < len(dates) / 2)
        sure &= gains > _SIGNIFICANT**2 * np.maximum(own, usual) + 1e-9
        if not sure.any():
            break
        best = int(np.argmax(gains * sure))
        found.append(_SPECIAL_DAYS[best])
        means = means - effects[best] * marks[best]
    return [0] * _varies_by_day(day, means) + found


def date_terms(
    trend: Term, values: Array, sample: Array, training: Training, has_calendar: bool
) -> dict[str, list[Term]]:
    """Return the terms of a column of dates or other times, by their names.

    `trend` is the term of the plain value, and `sample` some of the values that aren't missing.
    """
    at, known = trend.source, values[training.rows]
    cycles = _cycles(at, sample) if has_calendar else {}
    cycle = 7 * DAY if "weekday" in cycles else DAY if "hour" in cycles else 0.0
    horizon = Horizon.held(known[~np.isnan(known)], sample, cycle)

    study = training.study()
    times = numbers_of(study.X)[:, at][study.rows].astype(float)
    others = _other_factors(at, study, times, cycles)
    believed = study.leftovers[0].weights  # by a fit that has the time, so a change is no error
    series = Series(times, study.leftover(others, training.linear_target(study), believed), horizon)
    if series.is_steady("season" in cycles):
        horizon = horizon.going_on()
    elif "season" in cycles and horizon.span > 0.9 * YEAR:
        horizon = horizon._replace(near=series.near())
        steps = Step.SEASON_SINE, Step.SEASON_COSINE
        cycles["season"] = [Term(at, step, 0, entries=np.array(horizon)) for step in steps]

    if (
        has_calendar
        and horizon.span > (_FEWEST_MONTHS - 1) * 30 * DAY
        and not np.isnan(times).all()
    ):
        others.append(study.quantities[at])
        found = (
            _month_days(at, times, study.leftover(others, target, study.weights).residuals)
            for target in study.targets[:3]
        )
        if days := [Term(at, Step.MONTH_DAY, 0, day) for day in sorted(set().union(*found))]:
            means = _values_of(days, sample).mean(axis=0)
            cycles["day of the month"] = [
                d._replace(fill=m) for d, m in zip(days, means, strict=True)
            ]
    return {"trend": [trend._replace(step=Step.TREND, entries=np.array(horizon))], **cycles}
