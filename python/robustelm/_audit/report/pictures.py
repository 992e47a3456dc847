"""A small picture of a column and its flagged cells, as SVG."""

from __future__ import annotations

from html import escape

import numpy as np

from robustelm._audit.sheet import Sheet
from robustelm._input.values import NUMBERS
from robustelm._support.text import counted, shortened
from robustelm._types import Array

_WIDTH, _BARS, _MOST_LEVELS = 560, 40, 8
_MARGIN, _FLOOR = 70, 70  # values beyond the axis are drawn in the margins


def _svg(height: int, parts: list[str], caption: str) -> str:
    return (
        f'<figure><svg viewBox="0 0 {_WIDTH} {height}" role="img" aria-label="{escape(caption)}">'
        f"{''.join(parts)}</svg><figcaption>{escape(caption)}</figcaption></figure>"
    )


def _box(x: float, y: float, width: float, height: float, kind: str) -> str:
    return (
        f'<rect class="{kind}" x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"/>'
    )


def _text(x: float, y: float, text: str, anchor: str = "middle", kind: str = "") -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"'
    return f'<text class="{kind}" {place}>{escape(text)}</text>'


def _of_levels(levels: tuple[str, ...], codes: Array, flagged: Array) -> str:
    counts, wrong = (np.bincount(each, minlength=len(levels)) for each in (codes, codes[flagged]))
    shown = np.lexsort((-counts, -wrong))[: min(_MOST_LEVELS, np.count_nonzero(counts))]
    parts, unit = [], 240 / counts[shown].max()
    for line, level in enumerate(shown):
        top, length = 4 + 18 * line, max(unit * counts[level], 2)
        parts += [_text(190, top + 11, shortened(levels[level], 28), "end")]
        parts += [_box(198, top, length, 13, "sound")]
        if wrong[level]:
            parts += [_box(198, top, max(unit * wrong[level], 2), 13, "wrong")]
        share = f"{wrong[level]:,} of " if wrong[level] else ""
        parts += [_text(204 + length, top + 11, f"{share}{counts[level]:,}", "start")]
    return _svg(
        8 + 18 * len(shown), parts, "The values with the most flagged cells, which are red."
    )


def _of_numbers(sheet: Sheet, at: int, values: Array, flagged: Array) -> str:
    sound = np.sort(values[~flagged & np.isfinite(values)])
    if not len(sound) or sound[0] == sound[-1]:
        return ""
    low, middle, high = sound[[0, len(sound) // 2, -1]]
    skewed = sheet.frame.kinds[at] == NUMBERS and low >= 0 and high - middle > 8 * (middle - low)
    knee = np.quantile(sound[sound > 0], 0.05) if skewed else 1.0
    scale, unscale = (np.arcsinh, np.sinh) if skewed else (np.positive, np.positive)
    start, end = scale(low / knee), scale(high / knee)
    span = _WIDTH - 2 * _MARGIN

    def place(values: Array) -> Array:
        return np.asarray((scale(values.clip(low, high) / knee) - start) / (end - start))

    heights = np.sqrt(np.histogram(place(sound), _BARS, (0, 1))[0])
    heights *= (_FLOOR - 4) / heights.max()
    parts = [
        _box(_MARGIN + span * bar / _BARS, _FLOOR - height, span / _BARS - 1, height, "sound")
        for bar, height in enumerate(heights)
        if height
    ]
    parts.append(_box(_MARGIN, _FLOOR, span, 0.7, "axis"))
    wrong = values[flagged]
    inside = wrong[(wrong >= low) & (wrong <= high)]
    for x in np.unique(np.rint(place(inside) * span / 2)) * 2:
        parts.append(_box(_MARGIN + x - 1, _FLOOR + 2, 2, 10, "wrong"))
    ends = (wrong < low, "lower", _MARGIN / 2), (wrong > high, "higher", _WIDTH - _MARGIN / 2)
    for beyond, word, x in ends:
        if beyond.any():
            parts.append(_box(x - 1, _FLOOR + 2, 2, 10, "wrong"))
            parts.append(_text(x, _FLOOR - 4, f"{beyond.sum():,} {word}", kind="wrong"))
    centre = sheet.rounded(at, np.array([unscale((start + end) / 2) * knee]))
    for tick in np.unique([low, *centre, high]):
        x = _MARGIN + span * float(place(np.array(tick)))
        parts.append(_text(x, _FLOOR + 27, sheet.written(at, tick)))
    axis = ", on a logarithmic axis" if skewed else ""
    caption = f"Grey: the sound values{axis}. Red: the {counted(len(wrong), 'flagged cell')}."
    return _svg(_FLOOR + 33, parts, caption)


def picture(sheet: Sheet, at: int, flagged: Array) -> str:
    """Return a figure of a column, given which of its cells are flagged."""
    _, values, levels = sheet.frame.column(at)
    known = ~np.isnan(values)
    if levels:
        return _of_levels(levels, values[known].astype(np.intp), flagged[known])
    return _of_numbers(sheet, at, values[known], flagged[known])
