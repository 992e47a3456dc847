import pickle
import re
from itertools import pairwise

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

import robustelm as relm
from robustelm import _native
from robustelm._input.alphabet import Alphabet
from robustelm._input.data import Data
from robustelm._input.learning import learn_encoding
from robustelm._input.lexicon import LONGEST_TEXT
from tests.helpers import assert_close, run_python
from tests.input.tables import LIBRARIES, onnx_feed

QUICK = relm.Auto(effort=0.3)
SYLLABLES = np.array([first + second for first in "bdfgklmnprst" for second in "aeiou"], object)
FILLERS = (SYLLABLES[:15, None] + SYLLABLES[15:25]).ravel()


def listings(rows, seed=0, word="cracked", fillers=FILLERS, joint=" "):
    """Return rows whose note lowers the target by 3 if it has the word, and the true targets."""
    rng = np.random.default_rng(seed)
    words, has_word = rng.choice(np.array(fillers, object), (rows, 6)), rng.random(rows) < 0.2
    words[has_word, rng.integers(6, size=has_word.sum())] = word
    frame = pd.DataFrame({"x": rng.normal(size=rows), "note": list(map(joint.join, words))})
    truth = frame.x.to_numpy() - 3.0 * has_word
    return frame, truth + rng.normal(0, 0.3, rows), truth


def error(model, frame, truth):
    return np.sqrt(np.mean((model.predict(frame) - truth) ** 2))


@pytest.fixture(scope="module")
def model():
    return relm.fit(*listings(1_200)[:2], QUICK)


@pytest.fixture(scope="module")
def products():
    """A model of text with measures, gaps and several scripts, beside a category with words."""
    rng = np.random.default_rng(0)
    size, grade, trade = rng.choice([2, 4, 8, 16.5, 32, 64], 900), *rng.integers(5, size=(2, 900))
    frame, y, _ = listings(900, word="Größe 破损", fillers=[*FILLERS[:50], "😀", "ÉTÉ", "मूल्य"])
    frame["note"] = (frame.note + [f", {each:g}GB" for each in size]).mask(rng.random(900) < 0.05)
    frame["title"] = FILLERS[grade] + " " + FILLERS[10 + trade]
    return relm.fit(frame, y + np.log2(size) + grade - trade, QUICK), frame


def test_a_word_is_learned_and_named(model):
    new, _, truth = listings(500, 1)
    assert error(model, new, truth) < 0.15
    assert model.columns[1].role == "words"
    assert model.columns[1].reason.startswith("words such as 'cracked'")
    assert model.solution.outliers.mean() < 0.01


@pytest.mark.parametrize(
    ("word", "fillers", "joint"),
    [
        ("сломан", [f"тов{a}{b}" for a in "абвгдежз" for b in "клмнопрс"], " "),
        ("破损", [chr(0x4E00 + k) + chr(0x5E00 + k) for k in range(80)], ""),
        ("ชำรุด", [a + b for a in "กขคงจฉซญ" for b in "บปผฝพฟภม"], ""),
        ("टूटा", [a + "ि" + b for a in "कखगघचछजझ" for b in "तथदधनपफब"], " "),
    ],
)
def test_any_script_works(word, fillers, joint):
    model = relm.fit(*listings(1_200, 0, word, fillers, joint)[:2], QUICK)
    new, _, truth = listings(300, 1, word, fillers, joint)
    assert error(model, new, truth) < 0.2


def test_case_accents_and_punctuation_dont_matter(model):
    new = listings(50, 1)[0]
    for change in (
        str.upper,
        lambda text: f"«{text.title().replace(' ', ', ')}»!",
        lambda text: text.replace(" ", "\u2014\n").replace("e", "é").replace("a", "a\u0300"),
    ):
        changed = new.assign(note=new.note.map(change))
        np.testing.assert_array_equal(model.predict(changed), model.predict(new))


def test_scores_are_the_sum_that_the_manual_gives(products):
    model, frame = products
    lexicon = model._features.encoding.lexicons[1]
    (words, pairs, measures), weights = lexicon.vocabulary, lexicon.weights[:, 0].astype(float)
    names = [lexicon.vocabulary.name_of(at) for at in range(len(words) + len(pairs))]
    unit = [words[int(each[0])] == "gb" and each[1] == 1 for each in measures].index(True)
    texts = [text for text in frame.note.dropna() if text.isascii()][:50]
    expected = []
    for text in texts:
        split = re.findall(r"[a-z]+|[\d.]+", text.lower())
        present = {*split, *map(" ".join, pairwise(split))} & set(names)
        score = sum(weights[names.index(each)] for each in present) / len(present) ** 0.25
        magnitude = np.log1p(float(split[-2]))
        for at, (word, follows, low, centre, high) in enumerate(measures):
            if at == unit or (not follows and words[int(word)] == split[-3]):
                score += weights[len(names) + at] * (np.clip(magnitude, low, high) - centre)
        expected.append(score)
    np.testing.assert_allclose(lexicon.scores(tuple(texts), 1)[:, 0], expected, atol=1e-3)


def test_an_unseen_number_lies_between_its_neighbours(products):
    model, frame = products
    rows = [
        frame[:60].assign(note=f"{FILLERS[0]} {FILLERS[1]} {size} gb") for size in (4, 6, 32, 48)
    ]
    low, between, high, higher = (model.predict(each).mean() for each in rows)
    assert low < high - 2
    assert between < higher - 1


def test_an_unseen_title_is_like_the_seen_ones():
    rng = np.random.default_rng(0)
    ranks, trades = np.array(["Junior", "Staff", "Senior", "Chief"], object), FILLERS[:10]
    rank, trade = rng.integers(4, size=3_000), rng.integers(10, size=3_000)
    frame = pd.DataFrame({"title": ranks[rank] + " " + trades[trade], "x": rng.normal(size=3_000)})
    truth = 2.0 * rank + 0.5 * trade + frame.x.to_numpy()
    new = (rank + trade) % 7 == 0
    model = relm.fit(frame[~new], (truth + rng.normal(0, 0.3, 3_000))[~new], QUICK)
    assert error(model, frame[new], truth[new]) < 0.25 * truth[new].std()


@pytest.mark.parametrize("wrong", [lambda y, rng: rng.permutation(y), lambda y, _: y + 1e6])
def test_wrong_targets_dont_teach_the_words(wrong):
    frame, y, _ = listings(2_000)
    rng = np.random.default_rng(1)
    dirty = np.where(rng.random(2_000) < 0.25, wrong(y, rng), y)
    encoding = learn_encoding(Data.of(frame, dirty)).encoding
    new = listings(500, 1)[0]
    assert np.corrcoef(encoding.apply(new)[:, 1], new.note.str.contains("cracked"))[0, 1] < -0.95


def test_a_rows_own_target_doesnt_reach_its_score():
    frame, y, truth = listings(1_500, fillers=(FILLERS[:, None] + SYLLABLES[:15]).ravel())
    learned = learn_encoding(Data.of(frame, y))
    plain = ~frame.note.str.contains("cracked").to_numpy()
    left_out, seen = (
        np.corrcoef(Z[plain, 1], (y - truth)[plain])[0, 1]
        for Z in (learned.rows.Z, learned.encoding.apply(frame))
    )
    assert abs(left_out) < 0.1 < 0.3 < seen


@pytest.mark.parametrize("seed", range(3))
def test_meaningless_words_and_running_ids_are_left_out(seed):
    frame = listings(1_000, seed)[0].assign(id=[f"ORD-{row:05} A" for row in range(1_000)])
    y = np.sort(np.random.default_rng(seed).normal(size=1_000))
    with pytest.warns(relm.InputWarning, match="is left out") as caught:
        columns = learn_encoding(Data.of(frame, y)).encoding.columns
    assert [column.role for column in columns] == ["number", "left out", "left out"]
    assert len(caught) == 2


def test_labels_and_several_outputs():
    rng = np.random.default_rng(0)
    topic = rng.integers(15, size=1_800)
    frame = listings(1_800)[0]
    frame["note"] += " " + SYLLABLES[topic]
    flipped = np.where(rng.random(1_800) < 0.15, rng.integers(15, size=1_800), topic)
    classifier = relm.classify(frame[:1_400], flipped[:1_400], QUICK)
    assert (classifier.predict(frame[1_400:]) == topic[1_400:]).mean() > 0.97
    truth = np.c_[topic % 2, topic // 5]
    both = relm.fit(frame[:1_400], truth[:1_400] + rng.normal(0, 0.1, (1_400, 2)), QUICK)
    assert error(both, frame[1_400:], truth[1_400:]) < 0.15


def test_chunks_streams_and_other_methods_read_words():
    (frame, y, _), (new, _, truth) = listings(1_500), listings(300, 1)
    chunks = [(frame[at : at + 500], y[at : at + 500]) for at in (0, 500, 1_000)]
    stream = relm.Stream()
    for chunk in chunks:
        stream.update(*chunk)
    for model in (
        relm.fit_chunks(lambda: iter(chunks)),
        stream.model,
        relm.fit(frame, y, relm.Ridge()),
    ):
        assert error(model, new, truth) < 0.3


def test_libraries_and_threads_give_the_same_fit(products):
    frame = products[1]
    y = frame.note.str.contains("破损").fillna(False).to_numpy(float) + frame.x.to_numpy()
    tables = [convert(frame) for convert in LIBRARIES.values()] + [
        frame.astype({"note": "category"})
    ]
    first, *others = (
        learn_encoding(Data.of(table, y), threads=1 + at % 2).rows.Z
        for at, table in enumerate(tables)
    )
    for other in others:
        np.testing.assert_array_equal(other, first)


def strange_rows(frame):
    notes = ["", " ", "None", None, "\u00ad", "...", "7", "1.2.3gb 4. gb .5 GB", "9" * 40 + "GB"]
    notes += [
        "GRÖSSE破损😀😀",
        "x" * 30_000,
        f"{FILLERS[0]} " * 3,
        "\U0001d518nseen Ω 12.75Gb",
        "été",
    ]
    titles = [f"{FILLERS[0]} {FILLERS[1]}", "never seen", None, f"{FILLERS[4]}/{FILLERS[10]}"]
    odd = frame[: len(notes)].assign(note=notes, title=(titles * 4)[: len(notes)])
    return pd.concat([odd, frame[:100]])


def test_onnx_dicts_and_files_give_the_same_answers(products, tmp_path):
    model, frame = products
    assert set(model._features.encoding.lexicons) == {1, 2}
    rows = strange_rows(frame)
    expected = model.predict(rows)
    proto = model.to_onnx()
    onnx.checker.check_model(proto, full_check=True)
    session = onnxruntime.InferenceSession(proto.SerializeToString())
    assert_close(session.run(None, onnx_feed(rows, session))[0], expected, 1e-9)
    assert session.run(None, onnx_feed(rows[:0], session))[0].shape == (0,)
    assert_close([model.predict(row)[0] for row in rows.to_dict("records")], expected, 1e-9)
    model.save(tmp_path / "model.relm")
    for copy in (relm.load(tmp_path / "model.relm"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict(rows), expected)


def test_a_dict_needs_only_numpy_and_may_omit_free_text(model, tmp_path):
    model.save(path := tmp_path / "model.relm")
    code = f"""
        import sys, robustelm
        model = robustelm.load({str(path)!r})
        assert model.predict(dict(x=0, note="Cracked!")) < -2
        assert model.predict(dict(x=0)) == model.predict(dict(x=0, note=None))
        assert not {{"pandas", "narwhals", "scipy"}} & set(sys.modules)
    """
    run_python(code)


def test_explain_gives_the_text_one_contribution(model):
    new = listings(100, 1)[0]
    values, has_word = model.explain(new).values, new.note.str.contains("cracked")
    assert values.shape == (100, 2)
    assert values[~has_word, 1].mean() - values[has_word, 1].mean() == pytest.approx(3, abs=0.3)


def test_a_text_beyond_the_limit_is_refused(model):
    frame, y, _ = listings(100)
    frame.loc[7, "note"] = "a " * (LONGEST_TEXT // 2 + 1)
    for call in (lambda: relm.fit(frame, y), lambda: model.predict(frame)):
        with pytest.raises(ValueError, match=r"'note'.* 1,000,002 characters at row 7"):
            call()
    with pytest.raises(ValueError, match="at most 1,000,000"):
        model.predict(frame.iloc[7].to_dict())


def test_the_core_checks_a_lexicon():
    words, weights = ("a",), np.zeros((2, 1), np.float32)
    with pytest.raises(ValueError, match="no such word"):
        _native.core.Lexicon(
            Alphabet.of([]), (words, np.array([[0, 1]]), np.empty((0, 5))), weights
        )
