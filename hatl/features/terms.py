"""TF-IDF over terms: the words and word pairs of a text in any script, or the lagged pairs of a symbol sequence."""

import re
import unicodedata
from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import scipy

from hatl.features.steps import Step

MAX_TERMS = 30_000
MAX_CHARACTERS = 100_000
FITTED_CHARACTERS = 10_000_000
MAX_SYMBOLS = 20_000
LAG_BANDS = ((1,), (2, 3), (4, 5, 6))
"""Lags in one band count as the same, so that a pattern survives having other symbols put into it."""

# Scripts written without spaces (Thai, Lao, Myanmar, Khmer, kana, Han): each character stands for a word.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
# Accents and vowel signs, which \w leaves out.
MARKS = "\u0300-\u036f\u0591-\u05c7\u0610-\u061a\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
WORD = re.compile(rf"[^\W{UNSPACED}]+(?:[{MARKS}']+[^\W{UNSPACED}]*)*|[^\s.,]")
FILLER = re.compile(
    "about|all|also|am|an|and|any|are|as|at|be|been|but|by|can|could|did|do|does|for|from|had|has|have|he|her|him|his|"
    "i'm|i've|if|in|into|is|it|it's|its|just|me|my|of|on|or|our|out|she|so|some|than|that|the|their|them|then|there|"
    "these|they|this|those|to|up|us|very|was|we|were|what|which|who|will|with|would|you|your"
)


def words(text: str) -> list[str]:
    """The words and signs of a text, in one spelling."""
    return WORD.findall(unicodedata.normalize("NFKC", text[:MAX_CHARACTERS]).casefold().replace("’", "'"))


def word_terms(text: str) -> list[str]:
    found = words(text)
    return found + [f"{first} {second}" for first, second in pairwise(found)]


def symbol_terms(sequence: str) -> list[str]:
    """Each symbol, and each ordered pair of symbols with the band of lags that lies between them."""
    symbols = sequence.split()[:MAX_SYMBOLS]
    lagged = ((band, zip(symbols, symbols[lag:], strict=False)) for band, lags in enumerate(LAG_BANDS) for lag in lags)
    return symbols + [f"{first} {second} {band}" for band, pairs in lagged for first, second in pairs]


TERMS = {"text": word_terms, "sequence": symbol_terms}


@dataclass(eq=False)
class TfIdf(Step):
    """Strings to sparse rows of unit length."""

    kind: str
    vocabulary: list[str]
    rarity: np.ndarray

    @classmethod
    def fit(cls, kind: str, values: Sequence[str]) -> "TfIdf":
        # Long items hold so many rare terms that counting them all would fill the memory.
        values = values[:: 1 + sum(min(len(value), MAX_CHARACTERS) for value in values) // FITTED_CHARACTERS]
        holders: Counter[str] = Counter()
        for value in values:
            holders.update(dict.fromkeys(TERMS[kind](value)).keys())
        common = holders.most_common(MAX_TERMS)
        # A term of one item links it to no other. Where no term is shared, these are all that there is.
        kept = [pair for pair in common if pair[1] > 1] or common or [("", 1)]
        vocabulary, counts = zip(*kept, strict=True)
        return cls(kind, list(vocabulary), (1 + np.log((1 + len(values)) / (1 + np.array(counts)))).astype(np.float32))

    @cached_property
    def columns(self) -> dict[str, int]:
        return {term: column for column, term in enumerate(self.vocabulary)}

    def __call__(self, values: Sequence[str]) -> "scipy.sparse.csr_array":
        found, ends = array("i"), [0]
        for value in values:
            found.extend([column for column in map(self.columns.get, TERMS[self.kind](value)) if column is not None])
            ends.append(len(found))
        shape = len(values), len(self.vocabulary)
        counts = scipy.sparse.csr_array((np.ones(len(found), np.float32), np.asarray(found), ends), shape)
        counts.sum_duplicates()
        counts.data = (1 + np.log(counts.data)) * self.rarity[counts.indices]
        counts.data /= np.repeat(np.sqrt(counts.power(2).sum(1)), np.diff(counts.indptr))
        return counts


def telling_words(texts: Sequence[str], pool: Sequence[str], n: int = 8) -> list[str]:
    """The words that most set `texts` apart from a sample of their pool."""

    def holders(among: Sequence[str]) -> Counter[str]:
        return Counter(word for text in among for word in dict.fromkeys(readable_words(text[:2000])))

    inside, everywhere = holders(texts), holders(pool)
    scores = {}
    for word, count in inside.items():
        share, usual = count / len(texts), (everywhere[word] + 1) / (len(pool) + 2)
        if share > usual and count >= min(2, len(texts)):
            scores[word] = share * np.log(share / usual) - share + usual  # the Poisson deviance
    return sorted(scores, key=lambda word: -scores[word])[:n]


def readable_words(text: str) -> list[str]:
    """Words without signs, numbers and English fillers. In unspaced scripts, pairs of characters."""
    pairs = re.findall(f"(?=([{UNSPACED}]{{2}}))", text)
    return pairs + [word for word in words(text) if len(word) > 1 and word[0].isalpha() and not FILLER.fullmatch(word)]
