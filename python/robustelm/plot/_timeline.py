"""A series against its expected band, with its faults shaded."""

from __future__ import annotations

import datetime
from numbers import Real
from typing import Any

import numpy as np
from matplotlib import dates as _dates
from matplotlib.axes import Axes

from robustelm._input.data import Data
from robustelm._input.frame import Frame
from robustelm._input.structure import Structure
from robustelm._input.values import DATES, ZONED_DATES
from robustelm._model.faults import Fault
from robustelm._model.model import Model
from robustelm._support.text import excerpt, label
from robustelm._support.view import View
from robustelm._types import Array, Table
from robustelm.plot._drawing import VERBATIM, Rows, axes_or_new, finish_axis, scatter

dates: Any = _dates  # it has no annotations

_NAMED_FAULTS = 4
# The band breaks off at a gap of this many usual steps.
_GAP = 20
_SECOND = np.timedelta64(1, "s")


def _is_date(time: Any) -> bool:
    return not isinstance(time, (Real, datetime.timedelta, np.timedelta64))


def _seconds(time: Any) -> float:
    """Return a time as `Structure.times` has it."""
    if isinstance(time, (datetime.timedelta, np.timedelta64)):
        return float(np.timedelta64(time) / _SECOND)
    if not _is_date(time):
        return float(time)
    if getattr(time, "tzinfo", None):
        return float(time.timestamp())
    return float((np.datetime64(time) - np.datetime64(0, "s")) / _SECOND)


def _only_date(data: Data) -> Any:
    kinds = data.X.kinds if isinstance(data.X, Frame) else ()
    found = [at for at, kind in enumerate(kinds) if kind in (DATES, ZONED_DATES)]
    if len(found) != 1 or data.names is None:
        raise ValueError("X hasn't just one column of dates, so pass time= as you did to fit")
    return data.names[found[0]]


def _rows_of(structure: Structure, faults: tuple[Fault, ...], group: Any) -> tuple[Any, Array]:
    """Return the group to show, and its rows."""
    if structure.groups is None:
        if group is not None or any(fault.group is not None for fault in faults):
            raise ValueError("the rows are in groups, so pass groups= as you did to fit")
        return None, np.arange(len(structure.times))  # type: ignore[arg-type]
    codes, firsts = np.unique(structure.groups, return_index=True)
    known = {structure.group_at(row): code for code, row in zip(codes, firsts, strict=True)}
    if group is None:
        shown = [fault for fault in faults if fault.group in known]
        group = max(shown, key=lambda fault: len(fault.rows)).group if shown else next(iter(known))
    if group not in known:
        raise ValueError(f"group={excerpt(group)} is none of the groups, {excerpt(list(known))}")
    return group, np.flatnonzero(structure.groups == known[group])


def timeline(
    model: Model,
    X: Table,
    y: Table,
    *,
    time: Table = None,
    groups: Table = None,
    group: Any = None,
    coverage: float = 0.9,
    output: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Plot a series over the band that the model expects, and shade the fit's faults.

    Parameters
    ----------
    model, X, y, output, ax
        As in `predictions`.
    time, groups
        As in `fit`. The default time is X's only column of dates.
    group : optional
        The one to show. Default that of the largest fault, or else the first.
    coverage : float
        Of the band.
    """
    rows, data = Rows.of(model, X, y, output, coverage), Data.of(X, y)
    time = _only_date(data) if time is None else time
    structure = Structure.of(data, X, groups, time, None)
    assert structure.times is not None
    group, shown = _rows_of(structure, model.solution.faults, group)
    shown = shown[np.argsort(structure.times[shown], kind="stable")]
    times, example = structure.times[shown], structure.time_at(shown[0])

    def place(seconds: Any) -> Any:
        return (
            seconds / 86_400 + dates.date2num(np.datetime64(0, "s"))
            if _is_date(example)
            else seconds
        )

    flagged, spans = rows.judged.flagged[shown], []
    for fault in (fault for fault in model.solution.faults if fault.group == group):
        ends = times[[0, -1]] if fault.start is None else map(_seconds, (fault.start, fault.end))
        start, end = ends
        if start <= times[-1] and end >= times[0]:
            spans.append((fault, max(start, times[0]), min(end, times[-1])))

    observed, ax = rows.observed[shown], axes_or_new(ax)
    view = View.of(np.append(observed[~flagged], rows.expected[shown]), observed)
    steps = np.diff(times)
    gaps = np.flatnonzero(steps > _GAP * (np.median(steps[steps > 0]) if steps.any() else 1)) + 1
    band = (place(times), view.placed(rows.low[shown]), view.placed(rows.high[shown]))
    x, low, high = (np.insert(values.astype(float), gaps, np.nan) for values in band)
    ax.fill_between(x, low, high, color="0.7", lw=0, label=f"{coverage:.0%} interval")
    scatter(ax, place(times), view.placed(observed), flagged)
    spans.sort(key=lambda span: -len(span[0].rows))
    for number, (fault, start, end) in enumerate(spans):
        named = number < _NAMED_FAULTS
        color = (
            ("tab:orange", "tab:purple", "tab:green", "tab:brown")[number] if named else "tab:red"
        )
        words = fault._what() if named else "other faults" if number == _NAMED_FAULTS else None
        ax.axvspan(place(start), place(end), color=color, alpha=0.25, zorder=0, label=words)

    if _is_date(example):
        zone = getattr(example, "tzinfo", None)
        locator = dates.AutoDateLocator(zone)
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, zone))
    name = time if np.isscalar(time) else getattr(time, "name", None) or "time"
    ax.set_xlabel(label(name), **VERBATIM)
    title = rows.name if groups is None else f"{rows.name} of {label(group)}"
    finish_axis(ax, "y", title, view, observed)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
    return ax
