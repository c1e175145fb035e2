"""How long work reports its progress, to a terminal or a page."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with what is being done, how many steps are finished, and how many there are."""


def silent(activity: str, done: int, total: int) -> None:
    """The progress of work that nobody is watching."""
