"""How each character is spelled in a word.

A model keeps its alphabet, so it splits text alike with any version of Unicode, and in ONNX.
"""

from __future__ import annotations

import functools
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from robustelm._support.state import Reader
from robustelm._types import Array

# As in cpp/words/alphabet.hpp, where a symbol is a character times 4, plus its kind.
SEPARATOR, LETTER, DIGIT, ALONE = range(4)
LONGEST_SPELLING = 3
SPACE, POINT = 4 * ord(" "), 4 * ord(".")

# Accents, soft hyphens, joiners, marks of direction and variation selectors.
_IGNORED = re.compile("[\u0300-\u036f\u00ad\u200c-\u200f\ufe00-\ufe0f\ufeff]")
# Thai and Lao, Myanmar, Khmer, kana, Chinese characters, and Korean syllables.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U0003ffff]"
)
_ALWAYS_KNOWN = 0x180  # the Latin letters of European languages


def _symbol(character: str) -> int:
    category = unicodedata.category(character)
    if category == "Nd":
        return 4 * (ord("0") + unicodedata.decimal(character)) + DIGIT
    if category[0] in "LMN":
        return 4 * ord(character) + (ALONE if _UNSPACED.match(character) else LETTER)
    if category == "So":  # emoji, stars and degrees
        return 4 * ord(character) + ALONE
    return POINT if character == "." else SPACE


@functools.cache
def _spelling(character: str) -> tuple[int, ...]:
    """Return a character's symbols without case or accents, filled up with zeros."""
    if unicodedata.category(character)[0] not in "PSZ":
        plain = unicodedata.normalize("NFKD", character).casefold().upper().casefold()
        character = unicodedata.normalize("NFC", _IGNORED.sub("", plain))
    return (*map(_symbol, character), *[0] * LONGEST_SPELLING)[:LONGEST_SPELLING]


class Alphabet(NamedTuple):
    """The characters that don't simply separate words."""

    characters: Array  # int32
    spellings: Array  # (characters, LONGEST_SPELLING), int32

    @classmethod
    def of(cls, texts: Iterable[str]) -> Alphabet:
        """Return the alphabet of these texts, in either case and with or without accents."""
        found = "".join(set("".join([text for text in texts if not text.isascii()])))
        found += unicodedata.normalize("NFKD", found)
        known = {*found, *found.upper(), *found.lower(), *map(chr, range(_ALWAYS_KNOWN))}
        known |= set(map(chr, range(0x300, 0x370)))
        kept = [each for each in sorted(known) if _spelling(each) != (SPACE, 0, 0)]
        return cls(
            np.array(list(map(ord, kept)), np.int32), np.array(list(map(_spelling, kept)), np.int32)
        )

    @classmethod
    def from_state(cls, reader: Reader) -> Alphabet:
        """Return the alphabet that was saved."""
        characters = reader.array("characters", None, dtype=np.int32)
        spellings = reader.array("spellings", len(characters), LONGEST_SPELLING, dtype=np.int32)
        for name, codes in (("characters", characters), ("spellings", spellings // 4)):
            reader.require(((codes >= 0) & (codes <= 0x10FFFF)).all(), name)
        return cls(characters, spellings)
