"""How numbers are written for people, alike in a terminal, a page and a report."""

import math


def count_of(number: int) -> str:
    return f"{number:,}"


def percent(share: float) -> str:
    return f"{share:.1%}"


def exact_percent(share: float) -> str:
    """A share that someone stated, such as a goal."""
    return f"{100 * share:.6g}%"


def bound(share: float) -> str:
    """Rounded up, so that what is shown is a bound too."""
    return exact_percent(math.ceil(round(10_000 * share, 6)) / 10_000)


FILTERS = {function.__name__: function for function in (count_of, percent, exact_percent, bound)}
