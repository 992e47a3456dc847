"""The terms of dates as nodes of an ONNX graph. They follow cpp/encoding/terms.cpp."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from robustelm._input.horizon import DAY, YEAR
from robustelm._input.terms import Step
from robustelm._types import FLOAT64, Array

if TYPE_CHECKING:
    from robustelm._io.onnx import Graph

_WAVE_STEPS = np.array(2.0**20)


def _doubles(number: Any) -> Array:
    return np.asarray(number, FLOAT64)


def _whole(graph: Graph, values: str, periods: Any) -> str:
    return graph.add("Floor", graph.add("Div", values, _doubles(periods)))


def _rest(graph: Graph, values: str, periods: Any, most: float | None = None) -> str:
    """Return what is left after the whole periods, or after the `most` of them that are taken."""
    whole = _whole(graph, values, periods)
    whole = whole if most is None else graph.add("Min", whole, _doubles(most))
    return graph.add("Sub", values, graph.add("Mul", whole, _doubles(periods)))


def _is(graph: Graph, values: str, wanted: Any) -> str:
    return graph.cast(graph.add("Equal", values, _doubles(wanted)), FLOAT64)


def _day_of_month(graph: Graph, days: str) -> str:
    day = graph.add("Add", days, _doubles(719_468))
    for period, most in ((146_097, None), (36_524, 3), (1_461, None), (365, 3)):
        day = _rest(graph, day, period, most)

    def scaled(values: str, factor: int, divisor: int) -> str:
        product = graph.add("Mul", values, _doubles(factor))
        return _whole(graph, graph.add("Add", product, _doubles(2)), divisor)

    first = scaled(scaled(day, 5, 153), 153, 5)
    return graph.add("Add", graph.add("Sub", day, first), _doubles(1))


def calendar_terms(graph: Graph, step: Step, seconds: str, parameters: Array) -> str:
    """Return the terms of one step of the calendar, for a column of times each."""
    if step == Step.WEEKDAY:
        days = graph.add("Add", _whole(graph, seconds, DAY), _doubles(3))
        return _is(graph, _rest(graph, days, 7), parameters)
    if step == Step.MONTH_DAY:
        days = graph.add("Sub", _whole(graph, seconds, DAY), np.minimum(parameters, 0))
        day = _day_of_month(graph, days)
        return graph.add("Where", parameters == 0, day, _is(graph, day, np.maximum(parameters, 1)))
    periods = parameters if step in (Step.SINE, Step.COSINE) else _doubles(YEAR)
    # Older runtimes have no Cos for float64, so a cosine is a sine a quarter of a cycle on.
    lead = _doubles((step in (Step.COSINE, Step.SEASON_COSINE)) / 4)
    turns = graph.add("Add", graph.add("Div", _rest(graph, seconds, periods), periods), lead)
    wave = graph.add("Sin", graph.add("Mul", turns, _doubles(2 * np.pi)))
    return graph.add("Div", graph.add("Round", graph.add("Mul", wave, _WAVE_STEPS)), _WAVE_STEPS)


def within_horizons(graph: Graph, times: str, horizons: Array, dtype: Any) -> str:
    """Return the training times that stand for these. Each column has a row of `horizons`."""
    first, last, before, after, near, cycle = (
        graph.constant(each, dtype) for each in horizons.T[:6]
    )
    zero, year = graph.constant(0, dtype), graph.constant(YEAR, dtype)

    def clipped(values: str) -> str:
        return graph.add("Min", graph.add("Max", values, first), last)

    beyond = graph.add("Sub", times, clipped(times))
    distance = graph.add("Abs", beyond)
    step = graph.add("Where", graph.add("Greater", distance, near), year, cycle)
    count = graph.add("Floor", graph.add("Div", graph.add("Neg", distance), step))
    back = graph.add("Where", graph.add("Greater", step, zero), graph.add("Mul", step, count), zero)
    moved = graph.add("Add", times, graph.add("Mul", graph.add("Sign", beyond), back))
    is_new = graph.add("And", graph.add("Greater", times, before), graph.add("Less", times, after))
    return graph.add("Where", is_new, clipped(moved), times)
