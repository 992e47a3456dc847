"""The encoding as the first nodes of an ONNX graph."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from robustelm._input.arrays import column_label
from robustelm._input.encoding import Encoding
from robustelm._input.levels import WHOLE_IN_FLOAT32, LevelIndex
from robustelm._input.lexicon import MISSING_TEXTS
from robustelm._input.terms import WITH_HORIZON, Step, Terms
from robustelm._input.values import CATEGORIES, NUMBERED, TEXT
from robustelm._io.onnx_dates import calendar_terms, within_horizons
from robustelm._io.onnx_words import word_scores
from robustelm._types import FLOAT64, Array

if TYPE_CHECKING:
    from robustelm._io.onnx import Graph

_SECOND_AXIS = np.array([1], np.int64)


class GraphInputs(NamedTuple):
    """The names of the encoded rows, and of what they were made from."""

    Z: str
    dtype: np.dtype[Any]
    positions: dict[int, str]  # of each column's levels; then come an unseen one, and a gap
    numbers: dict[int, tuple[str, int]]  # of any other column: a matrix, and its place in that


def _input_names(encoding: Encoding) -> list[str]:
    """Return the columns' names, with "_" after one that is empty, repeated or the output's."""
    taken, names = {"", "y"}, []
    wanted = encoding.names or tuple(map(str, range(encoding.n_columns)))
    for name in wanted:
        if name in taken:
            while name in taken or name in wanted:
                name += "_"
        taken.add(name)
        names.append(name)
    return names


def _quantities(
    graph: Graph, terms: Terms, raw: str, places: Array, dtype: np.dtype[np.generic]
) -> Iterator[tuple[Array, str]]:
    """Yield the terms of the columns without levels. Each of those is at its `places` in `raw`."""
    for step in Step:
        chosen = np.flatnonzero(terms.steps == step)
        if step in (Step.LOOKUP, Step.WORDS) or not chosen.size:
            continue
        present = values = graph.add("Gather", raw, places[terms.sources[chosen]], axis=1)
        if step in WITH_HORIZON:
            horizons = np.array([terms.horizon_of(term) for term in chosen.tolist()])
            present = within_horizons(graph, values, horizons, dtype)
        if step == Step.CONSTANT:
            present = graph.constant(terms.parameters[chosen], dtype)
        elif step not in (Step.VALUE, Step.TREND):
            present = calendar_terms(graph, step, present, terms.parameters[chosen])
        fills = graph.constant(terms.fills[chosen], dtype)
        yield chosen, graph.add("Where", graph.add("IsNaN", values), fills, present)


def _text_positions(graph: Graph, name: str, levels: tuple[str, ...]) -> str:
    gaps, unseen = [text for text in MISSING_TEXTS if text not in levels], len(levels)
    keys = np.array([*map(str, levels), *gaps], object)
    return graph.looked_up(name, keys, [*range(unseen), *[unseen + 1] * len(gaps)], unseen)


def _number_positions(graph: Graph, name: str, levels: tuple[str, ...]) -> str:
    """Match as `LevelIndex` does: exactly, or else a fraction by its value in float32."""
    keys, unseen = np.array(list(map(float, levels))), len(levels)
    positions = graph.looked_up(name, keys, range(unseen), unseen)
    if fractions := list(LevelIndex(levels).by_key.values()):
        single = graph.cast(graph.cast(name, np.float32), FLOAT64)
        rounded = keys[fractions].astype(np.float32).astype(FLOAT64)
        near = graph.looked_up(single, rounded, fractions, unseen)
        is_fraction = graph.add("Less", graph.add("Floor", name), name)
        is_fraction = graph.add(
            "And",
            is_fraction,
            graph.add("Less", graph.add("Abs", name), np.array(float(WHOLE_IN_FLOAT32))),
        )
        is_new = graph.add("Equal", positions, np.array(unseen, np.int64))
        positions = graph.add("Where", graph.add("And", is_new, is_fraction), near, positions)
    return graph.add("Where", graph.add("IsNaN", name), np.array(unseen + 1, np.int64), positions)


def _positions(graph: Graph, encoding: Encoding, at: int, name: str) -> str:
    kind, levels = encoding.treatments[at].kind, encoding.treatments[at].levels
    if kind == NUMBERED and len(set(map(float, levels))) < len(levels):
        raise ValueError(
            f"cannot export {column_label(at, encoding.names)}: its levels are numbers too "
            "long for a float64 input to tell apart, so fit it as text"
        )
    return (_number_positions if kind == NUMBERED else _text_positions)(graph, name, levels)


def _lookups(
    graph: Graph, encoding: Encoding, terms: Terms, at: int, positions: str, scores: str | None
) -> tuple[Array, str]:
    """Return the terms of a column with levels, from a table: levels, unseen, missing."""
    levels = encoding.treatments[at].levels
    chosen = terms.of_column(at, Step.LOOKUP)
    entries = np.add.outer(np.arange(len(levels) + 1), terms.parameters[chosen].astype(np.intp))
    table = np.vstack([terms.table[entries], terms.fills[chosen]])
    values = graph.add("Gather", table, positions, axis=0)
    if scores is None:
        return chosen, values
    loadings = encoding.lexicons[at].loadings
    lent = graph.add(
        "MatMul", scores, np.pad(loadings, [(0, 0), (0, len(chosen) - loadings.shape[1])])
    )
    is_unseen = graph.add("Equal", positions, np.array(len(levels), np.int64))
    is_unseen = graph.add("Unsqueeze", is_unseen, _SECOND_AXIS)
    return chosen, graph.add("Where", is_unseen, graph.add("Add", values, lent), values)


def _columns(
    graph: Graph, encoding: Encoding, terms: Terms, found: GraphInputs
) -> Iterator[tuple[Array, str]]:
    """Declare an input for each column, note it in `found`, and yield the terms."""
    names, numbers = _input_names(encoding), {}
    graph.metadata["column_kinds"] = json.dumps([column.kind for column in encoding.columns])
    for at, (name, column) in enumerate(zip(names, encoding.columns, strict=True)):
        is_text = column.kind in (TEXT, CATEGORIES)
        graph.input(name, object if is_text else FLOAT64, ["rows"])
        scores = None
        if at in encoding.lexicons:
            scores = word_scores(graph, name, encoding.lexicons[at])
            yield terms.of_column(at, Step.WORDS), scores
        if at in encoding.treatments and encoding.treatments[at].has_lookups:
            found.positions[at] = _positions(graph, encoding, at, name)
            yield _lookups(graph, encoding, terms, at, found.positions[at], scores)
        elif at in terms.sources and scores is None:
            # Of text that is left out, only the number of rows can be needed.
            values = _zeros_like(graph, name) if is_text else name
            numbers[at] = graph.add("Unsqueeze", values, _SECOND_AXIS)
    if numbers:
        places = np.searchsorted(list(numbers), np.arange(encoding.n_columns)).astype(np.int64)
        raw = graph.add("Concat", *numbers.values(), axis=1)
        found.numbers.update({at: (raw, place) for place, at in enumerate(numbers)})
        yield from _quantities(graph, terms, raw, places, FLOAT64)


def _zeros_like(graph: Graph, name: str) -> str:
    return graph.add("ConstantOfShape", graph.add("Shape", name), value=np.zeros(1))


def encoded(graph: Graph, encoding: Encoding) -> GraphInputs:
    """Declare the graph's inputs, and encode them.

    A table of numbers has the one input "X", and Z is of the graph's type. Any other has an input
    for each column, and Z is float64, since dates need the digits.
    """
    terms = encoding.terms
    if encoding.is_numeric:
        X = graph.input("X", graph.dtype, ["rows", encoding.n_columns])
        found = GraphInputs(X, graph.dtype, {}, {at: (X, at) for at in range(encoding.n_columns)})
        if terms is None or (encoding.is_identity and not encoding.takes_missing):
            return found
        places = np.arange(encoding.n_columns, dtype=np.int64)
        parts = list(_quantities(graph, terms, X, places, graph.dtype))
    else:
        assert terms is not None
        found = GraphInputs("", FLOAT64, {}, {})
        parts = list(_columns(graph, encoding, terms, found))
    order = np.argsort(np.concatenate([chosen for chosen, _ in parts])).astype(np.int64)
    joined = graph.add("Concat", *(name for _, name in parts), axis=1)
    return found._replace(Z=graph.add("Gather", joined, order, axis=1))
