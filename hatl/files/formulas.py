"""The guard that keeps a spreadsheet from running a CSV cell as a formula."""

import re

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_PLAIN_NUMBER = re.compile(r" *[+-](?:\d[\d.,]*|[.,]\d+)(?:[eE][+-]?\d+)?%? *")


def is_formula(text: str) -> bool:
    return _FORMULA.match(text) is not None and _PLAIN_NUMBER.fullmatch(text) is None


def may_hold_formula(texts: list[str]) -> bool:
    """A quick test of many cells, by their first characters."""
    return any(start.isspace() or _FORMULA.match(start) for start in {text[:1] for text in texts})


def guard(text: str) -> str:
    return "'" + text if is_formula(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and is_formula(text[1:]) else text
