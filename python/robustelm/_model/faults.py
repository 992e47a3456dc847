"""Groups and spells that are wrong as a whole."""

from __future__ import annotations

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from robustelm._support.public import public
from robustelm._support.state import Reader, State
from robustelm._support.text import figure, label
from robustelm._types import Array, read_only

# In the order of the core's `faults::Kind`.
FAULT_CAUSES = ("stuck", "a placeholder", "offset", "scaled", "noisy", "careless")
_SHOWN = 8
_PARSED: dict[str, type[datetime.date]] = {"date": datetime.date, "datetime": datetime.datetime}


@public
@dataclass(frozen=True, eq=False)
class Fault:
    """A group, or a spell of one series, whose targets are wrong together.

    ``pandas.DataFrame(model.solution.faults)`` is a table of them.

    Attributes
    ----------
    group
        As it was given. None without ``groups``, and for the rows whose group is missing.
    start, end
        The times of the first and the last row, as they were given. None without ``time``.
    rows : ndarray of int of shape (n_faulty,)
        The rows' positions in X, in rising order.
    cause : {"stuck", "a placeholder", "offset", "scaled", "noisy", "careless"}
    size : float
        By cause: the repeated value (of the first two), the amount that was added, the factor, the
        factor on the noise, or the share of labels that were given regardless of the inputs.
    probability : float
        That it is a fault, rather than something that really happened.
    """

    group: Any
    start: Any
    end: Any
    rows: Array = field(repr=False)
    cause: str
    size: float
    probability: float

    def __post_init__(self) -> None:
        read_only(self.rows)

    def _place(self) -> str:
        parts = [] if self.group is None else [label(self.group)]
        if self.start is not None:
            parts.append(f"{_time_text(self.start)} to {_time_text(self.end)}")
        return ", ".join(parts) or "no group"

    def _what(self) -> str:
        size = self.size
        if self.cause == "scaled":
            return f"{figure(max(size, 1 / size))} times too {'large' if size > 1 else 'small'}"
        return {
            "stuck": f"stuck at {size:.10g}",
            "a placeholder": f"the placeholder {size:.10g}",
            "offset": f"too {'high' if size > 0 else 'low'} by {figure(abs(size))}",
            "noisy": f"{figure(size)} times as noisy",
            "careless": f"careless with about {size:.0%} of the labels",
        }[self.cause]

    def __str__(self) -> str:
        return f"{self._place()}: {self._what()}"

    def _state(self, with_rows: bool) -> State:
        places = {name: getattr(self, name) for name in ("group", "start", "end")}
        return {
            **{name: _value_state(value, with_rows) for name, value in places.items()},
            "rows": self.rows,
            "cause": self.cause,
            "size": self.size,
            "probability": self.probability,
        }

    @classmethod
    def _from_state(cls, reader: Reader) -> Fault:
        group, start, end = (_value_of(reader.part(name)) for name in ("group", "start", "end"))
        cause, size = reader.choice("cause", *FAULT_CAUSES), reader.field("size", float)
        reader.require(cause != "scaled" or size > 0, "size", "is not a factor")
        rows = reader.array("rows", None, dtype=np.int64)
        return cls(group, start, end, rows, cause, size, reader.number("probability", 0, 1))


def _time_text(time: Any) -> str:
    text = f"{time:.12g}" if isinstance(time, float) else str(time)
    if isinstance(time, np.datetime64):
        text = str(np.datetime_as_string(time, "auto")).replace("T", " ")
    return label(text.removesuffix(" 00:00:00"))


def _value_state(value: Any, for_pickle: bool) -> State:
    """Return a group or a time as plain values. Only a pickle holds other objects."""
    if isinstance(value, (np.datetime64, np.timedelta64)):  # as plain values they lose their unit
        return {"type": value.dtype.name, "value": [int(value.astype(np.int64))]}
    if for_pickle or value is None or isinstance(value, (str, int, float)):
        return {"type": "plain", "value": [value]}
    if isinstance(value, datetime.timedelta):
        return {"type": "timedelta", "value": [value.total_seconds()]}
    if isinstance(value, datetime.date):
        kind = "datetime" if isinstance(value, datetime.datetime) else "date"
        text = _PARSED[kind].isoformat(value)
        return {"type": kind, "value": [text]}
    return {"type": "plain", "value": [str(value)]}


def _value_of(reader: Reader) -> Any:
    kind, values = reader.field("type", str), reader.field("value", list)
    try:
        (value,) = values
        if kind in _PARSED:
            return _PARSED[kind].fromisoformat(value)
        if kind == "timedelta":
            return datetime.timedelta(seconds=value)
        if kind.startswith(("datetime64[", "timedelta64[")):
            return np.int64(value).astype(kind)
    except (TypeError, ValueError, OverflowError):
        kind = ""
    reader.require(kind == "plain", "value", "is not a group or a time")
    return value


def faults_state(faults: Sequence[Fault], with_rows: bool) -> list[State]:
    """Return the plain values that faults are saved as."""
    return [fault._state(with_rows) for fault in faults]


def read_faults(reader: Reader) -> tuple[Fault, ...]:
    """Return a saved solution's faults. One from before format 3 has none."""
    return tuple(map(Fault._from_state, reader.parts("faults"))) if reader.has("faults") else ()


def fault_facts(faults: Sequence[Fault]) -> dict[str, str]:
    """Return lines for a model's summary, the largest faults first."""
    if not faults:
        return {}
    largest = sorted(faults, key=lambda fault: -len(fault.rows))[:_SHOWN]
    more = f", of which the {_SHOWN} largest are" * (len(faults) > _SHOWN)
    facts = {"faults": f"{len(faults):,}{more}"}
    for number, fault in enumerate(largest, 1):
        facts[f"- fault {number}"] = f"{fault} ({len(fault.rows):,} rows)"
    return facts
