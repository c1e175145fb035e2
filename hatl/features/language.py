"""Whether an English model can read a pool of texts."""

from collections.abc import Container, Sequence

from hatl.features.words import words


def foreign_share(texts: Sequence[str], english: Container[str]) -> float:
    """The share of texts in which most words are not English ones. Texts of a word or two count for less."""
    foreign = total = 0
    for text in texts:
        found = [word for word in words(text[:1000]) if _shows_language(word)]
        unknown = sum(not (word.isascii() and word in english) for word in found)
        weight = min(len(found), 8)
        foreign += weight * (unknown > 0.55 * len(found))
        total += weight
    return foreign / max(total, 1)


def _shows_language(word: str) -> bool:
    """Numbers, codes, signs and words of two Latin letters occur in any language."""
    return (word.isalpha() and len(word) > 2) if word.isascii() else word[0].isalpha()
