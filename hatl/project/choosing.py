"""Which items a person is asked next."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from hatl.engine.strategy import draw_available
from hatl.project.ledger import Chosen
from hatl.project.people import Person
from hatl.project.state import State
from hatl.project.upkeep import advance, keep_up


class Choice(NamedTuple):
    item: int
    chosen: Chosen
    node: int | None = None
    tree: str | None = None


def choose(state: State, person: Person, n: int, pending: set[int]) -> list[Choice]:
    """Up to `n` items that are not pending: second opinions first, then the audit's draws or the learner's queries."""
    keep_up(state)
    if choices := _choose(state, person, n, pending):
        return choices
    advance(state)  # with nothing left to learn from, an audit cannot wait
    return _choose(state, person, n, pending)


def _choose(state: State, person: Person, n: int, pending: set[int]) -> list[Choice]:
    if (phase := state.auditing.phase()) == "done":
        return []
    choices = [Choice(item, "overlap") for item in islice(_awaiting(state, person, pending), n)]
    pending = pending | {choice.item for choice in choices}
    if phase == "learning":
        return choices + _learn(state, person, n - len(choices), pending)
    while len(choices) < n and (item := state.auditing.draw(pending)) is not None:
        choices.append(Choice(item, "audit"))
        pending.add(item)
    return choices


def _awaiting(state: State, person: Person, pending: set[int]) -> Iterator[int]:
    ledger = state.ledger
    return (item for item in ledger.awaiting_second if item not in pending and person.id not in ledger.latest(item))


def set_aside(state: State, person: Person) -> list[int]:
    """Unlabelled items that this person is not asked. One person's skip leaves an item open to the others."""
    verdicts = ((item, state.ledger.verdict(item)) for item in state.ledger.unsettled)
    return [item for item, verdict in verdicts if verdict.mark != "skipped" or person.id in verdict.skipped_by]


def _learn(state: State, person: Person, n: int, pending: set[int]) -> list[Choice]:
    model, goal, choices = state.model, state.auditing.goal, []
    untaught = (
        state.ledger.lessons.keys() - model.taught.keys() if len(model.taught) < len(state.ledger.lessons) else ()
    )
    asked, excluded = model.rows(pending), model.rows([*set_aside(state, person), *untaught])

    first = len(state.ledger.answered) + len(pending)
    if goal and (n_random := sum(map(goal.asks_at_random, range(first, first + n)))):
        available = np.ones(len(model.items), bool)
        available[np.concatenate([asked, excluded, model.rows(model.taught)])] = False
        drawn = draw_available(n_random, available, np.random.default_rng([model.blueprint.seed, first]))
        choices = [Choice(item, "random") for item in model.items[drawn].tolist()]
        asked = np.concatenate([asked, drawn])

    for row in model.learner.query(n - len(choices), pending=asked, exclude=excluded).tolist():
        node = model.learner.drawn_from(row)
        choices.append(Choice(int(model.items[row]), "engine", node, None if node is None else model.blueprint.tree))
    return choices
