"""Learning what the words of the text columns say of the targets."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from robustelm import _native
from robustelm._input.alphabet import Alphabet
from robustelm._input.lexicon import Lexicon, Texts, Vocabulary
from robustelm._input.study import Factor, Study
from robustelm._input.terms import Step, Term
from robustelm._input.training import Training
from robustelm._input.treatment import LEFT_OUT, WORDS, Outcome, Treatment
from robustelm._support.randomness import generator
from robustelm._types import Array

if TYPE_CHECKING:
    from robustelm import _core

# The regression takes rows of up to so many characters, or this share of them if that is more.
_MOST_CHARACTERS, _SHARE_OF_CHARACTERS, _MOST_ROWS = 6e6, 1 / 32, 100_000
_MOST_CLASSES = 32  # more are mixed down to this many scores
_TELLING_WORDS = 8
# Weights are whole multiples of this, so their sums are exact, in any order and in ONNX.
_WEIGHT_UNIT = 2.0**-20


def _study_of(columns: dict[int, Texts], training: Training) -> Study:
    rows, characters = len(training.rows), 0.0
    for distinct, codes in columns.values():
        length = np.mean([len(distinct[code]) for code in codes[training.sample].tolist()])
        characters += length * min(len(distinct), rows)
    share = max(_MOST_CHARACTERS / max(characters, 1), _SHARE_OF_CHARACTERS)
    return training.study(int(min(share * rows, _MOST_ROWS)), at_least_usual=False)


def _targets(study: Study, training: Training) -> Array:
    if not (count := training.classes):
        return study.targets
    if count > _MOST_CLASSES:
        mixing = generator().normal(size=(_MOST_CLASSES, count))
    else:
        mixing = np.eye(count)[: 1 if count == 2 else count]
    return study.standard(mixing[:, training.data.y[study.rows, 0].astype(np.intp)])


def _left_out_scores(reader: _core.Lexicon, texts: Texts, training: Training) -> Array:
    """Return each row's scores by the weights that left out its fold."""
    folds, count = training.folds, _native.core.encoding_folds
    if 2 * len(texts.distinct) > len(folds):
        each = tuple(map(texts.distinct.__getitem__, texts.codes.tolist()))
        return reader.score(each, folds, training.threads)
    cells = texts.codes * count + folds
    used = np.zeros(len(texts.distinct) * count, bool)
    used[cells] = True
    codes, chosen = np.divmod(np.flatnonzero(used), count)
    wanted = tuple(map(texts.distinct.__getitem__, codes.tolist()))
    scores = reader.score(wanted, chosen, training.threads)
    return np.asarray(scores[np.cumsum(used, dtype=np.intp)[cells] - 1])


def _loadings(outcome: Outcome, scores: Array, training: Training) -> Array:
    """Return the slopes of a column's effects of levels on its scores, among the known levels."""
    if not outcome.effects:
        return np.empty((scores.shape[1], 0))
    rows = training.drawn(training.rows[~outcome.unmet[training.rows]])
    effects = np.array([term.left_out[rows] for term in outcome.terms[: outcome.effects]]).T
    return np.asarray(np.linalg.lstsq(scores[rows], effects, rcond=1e-2)[0])


def _telling(vocabulary: Vocabulary, effects: Array) -> str:
    names = map(vocabulary.name_of, np.argsort(-effects, kind="stable")[:_TELLING_WORDS].tolist())
    return "words such as " + ", ".join(repr(name) for name in names if name)


def _with_lexicon(
    at: int, outcome: Outcome, lexicon: Lexicon, scores: Array, telling: str
) -> Outcome:
    assert outcome.treatment is not None
    terms = list(outcome.terms)
    for k, slopes in enumerate(lexicon.loadings.T):
        terms[k] = terms[k]._replace(left_out=terms[k].left_out + outcome.unmet * (scores @ slopes))
    terms += [Term(at, Step.WORDS, 0.0, left_out=column) for column in scores.T]
    if outcome.treatment.role == LEFT_OUT:
        treatment = Treatment(outcome.treatment.kind, WORDS, telling)
    else:
        treatment = outcome.treatment._replace(reason=f"{outcome.treatment.reason}; {telling}")
    return outcome._replace(treatment=treatment, terms=terms, lexicon=lexicon)


def with_words(outcomes: list[Outcome], training: Training) -> list[Outcome]:
    """Return the outcomes with scores for each column whose words predict rows left out."""
    X, names = training.data.X, training.data.names
    columns = {at: Texts.of(X, at, names) for at, each in enumerate(outcomes) if each.is_wordy}
    if not columns:
        return outcomes
    study = _study_of(columns, training)
    studied = [texts.take(study.rows) for texts in columns.values()]
    alphabets = [Alphabet.of(texts.distinct) for texts in studied]
    fitted = _native.core.fit_words(
        study.folds,
        study.weights,
        [
            (alphabet, distinct, Factor.of_codes(codes, len(distinct)))
            for alphabet, (distinct, codes) in zip(alphabets, studied, strict=True)
        ],
        study.simple_factors(without=columns),
        _targets(study, training),
        study.is_robust and not training.classes,
        training.threads,
    )
    outcomes = list(outcomes)
    for at, alphabet, (fields, weights, effects) in zip(columns, alphabets, fitted, strict=True):
        if not (vocabulary := Vocabulary(*fields)).size:
            continue
        reader = _native.core.Lexicon(alphabet, vocabulary, weights.reshape(vocabulary.size, -1))
        scores = _left_out_scores(reader, columns[at], training)
        average = weights.reshape(vocabulary.size, _native.core.encoding_folds, -1).mean(axis=1)
        lexicon = Lexicon(
            alphabet,
            vocabulary,
            np.round(average / _WEIGHT_UNIT) * np.float32(_WEIGHT_UNIT),
            _loadings(outcomes[at], scores, training),
        )
        telling = _telling(vocabulary, effects)
        outcomes[at] = _with_lexicon(at, outcomes[at], lexicon, scores, telling)
    return outcomes
