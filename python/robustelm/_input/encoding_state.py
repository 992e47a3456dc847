"""An encoding as it is saved, and the checks of one that is loaded."""

from __future__ import annotations

from robustelm._input.encoding import Encoding
from robustelm._input.lexicon import Lexicon
from robustelm._input.terms import Step, Terms
from robustelm._input.treatment import Treatment
from robustelm._input.values import CATEGORIES, TEXT
from robustelm._support.state import Reader, State


def encoding_state(encoding: Encoding) -> State:
    """Return what is saved of an encoding."""
    return {
        "columns": encoding.n_columns,
        "names": None if encoding.names is None else list(encoding.names),
        "has_text_names": encoding.has_text_names,
        "takes_missing": encoding.takes_missing,
        "treatments": [{"column": at, **each.state()} for at, each in encoding.treatments.items()],
        "terms": None if encoding.terms is None else encoding.terms._asdict(),
        "levels": list(encoding.levels),
        "tells_unknown": encoding.tells_unknown,
        "lexicons": [{"column": at, **each.state()} for at, each in encoding.lexicons.items()],
    }


def encoding_from(reader: Reader) -> Encoding:
    """Return the encoding that was saved."""
    count = reader.field("columns", int)
    names = tuple(reader.items("names", str)) if reader.has("names") else None
    reader.require(count > 0 and (names is None or len(names) == count), "columns")
    parts = reader.parts("treatments")
    treatments = {part.field("column", int): Treatment.from_state(part) for part in parts}
    reader.require(all(0 <= at < count for at in treatments), "treatments")
    takes_missing, levels = reader.field("takes_missing", bool), reader.items("levels", int)
    terms, lexicons = None, {}
    if treatments or takes_missing or levels or reader.has("terms"):
        sizes = {at: len(each.levels) for at, each in treatments.items() if each.has_lookups}
        terms = Terms.from_state(reader.part("terms"), count, sizes)
        # Every column is used or is known to be left out, which bounds their number too.
        reader.require(len({*terms.sources.tolist(), *treatments}) == count, "columns")
        reader.require(treatments or len(terms.sources) == count, "terms")
        reader.require(terms.end_in_codes(levels, sizes), "levels")
        lexicons = _lexicons_from(reader, terms, treatments)
    has_text_names = reader.field("has_text_names", bool)
    tells_unknown = reader.has("tells_unknown") and reader.field("tells_unknown", bool)
    return Encoding(
        count,
        names,
        has_text_names,
        takes_missing,
        treatments,
        terms,
        tuple(levels),
        lexicons,
        tells_unknown,
    )


def _lexicons_from(
    reader: Reader, terms: Terms, treatments: dict[int, Treatment]
) -> dict[int, Lexicon]:
    lexicons = {}
    for part in reader.parts("lexicons") if reader.has("lexicons") else ():
        at = part.field("column", int)
        part.require(at in treatments and treatments[at].kind in (TEXT, CATEGORIES), "column")
        counts = (len(terms.of_column(at, step)) for step in (Step.WORDS, Step.LOOKUP))
        lexicons[at] = Lexicon.from_state(part, *counts)
    scored = set(terms.sources[terms.steps == Step.WORDS].tolist())
    reader.require(scored == set(lexicons), "lexicons", "are not those of the terms")
    return lexicons
