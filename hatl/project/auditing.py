"""A project's way to its goal: when to audit, what an audit has seen, and what may be claimed."""

import json
import secrets
import time
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from hatl.engine import Audit, Goal
from hatl.project.ledger import NO_CLASS, Ledger
from hatl.project.pool import Pool
from hatl.project.store import Store, to_json

Phase = Literal["learning", "auditing", "done"]
MENDED_ONE_BY_ONE = 50
"""If so few labels have come loose from a certificate, asking about them is cheaper than another audit."""


@dataclass(frozen=True)
class Certificate:
    """With probability `confidence`, at most `bound` of the `items` labels differ from what people would answer."""

    bound: float
    confidence: float
    items: int
    audit: int
    audit_answers: int
    uncovered: int
    """Labels that the audit did not see, or that changed after it. The bound counts every one as wrong."""
    log_position: int


class Frozen:
    """A stored audit, kept in step with the ledger."""

    def __init__(self, row: tuple, pool: Pool, ledger: Ledger) -> None:
        self.id, _, self.position, max_error, confidence, self._own_confidence, class_ids, *arrays = row
        self.goal, self._pool, self._ledger = Goal(max_error, confidence), pool, ledger
        self.labels, self.risk, order, rates = map(np.frombuffer, arrays, ("<i4", "<f8", "<i4", "<f8"))
        self._draws: dict[str, Any] = {"order": order, "rates": rates}
        # People who could not choose a class have not vouched for their answers against it.
        self.lapsed = not set(ledger.classes.ids) <= set(json.loads(class_ids))
        self._restart()

    def _restart(self) -> None:
        self._audit = Audit(self.labels, self.risk, self.goal.max_error, self._own_confidence, **self._draws)
        self._recorded: set[int] = set()
        self._loose: set[int] = set()
        self._seen = 0

    @property
    def audit(self) -> Audit:
        touched, self._seen = set(self._ledger.touched[self._seen :]), len(self._ledger.touched)
        for item in self._pool.with_copies(touched):
            if item < len(self.labels) and not self._record(item):
                self._restart()
                return self.audit
        return self._audit

    def _record(self, item: int) -> bool:
        """Tell the audit what people have made of an item. False if it would have to forget a record."""
        ledger, original, frozen = self._ledger, int(self._pool.original[item]), int(self.labels[item])
        verdict, found = ledger.verdict(original), None
        self._loose.discard(item)
        if verdict.firm:
            # A later merge does not mend a miss: the evidence must not be rewritten by someone who has seen it.
            then, said = (verdict.entry.position, verdict.entry.class_id) if verdict.entry else (np.inf, None)
            agree = ledger.classes.resolve(frozen, then) == ledger.classes.resolve(said or verdict.class_id or 0, then)
            found = frozen if agree else -1
        elif not self.risk[item]:
            self._loose.add(item)
        elif original not in ledger.unsettled:
            if verdict.class_id not in (None, ledger.classes.resolve(frozen)):
                self._loose.add(item)
            return item not in self._recorded
        self._audit.record(item, found)
        self._recorded.add(item)
        return True

    def uncovered(self) -> list[int]:
        """Items whose label has lost its answer, was changed in bulk, or came later, and that nobody has answered."""
        _ = self.audit
        later = np.arange(len(self.labels), self._pool.size)
        if len(later):
            firm = [item for item, verdict in self._ledger.verdicts.items() if verdict.firm]
            later = later[~np.isin(self._pool.original[later], firm)]
        return [*sorted(self._loose), *later.tolist()]

    def certificate(self) -> Certificate | None:
        if self.lapsed or not self.audit.proved:
            return None
        uncovered, size = self.uncovered(), len(self.labels)
        # The audit itself counts those that have lost their answer.
        wrong = round(self.audit.bound * size) + sum(1 for item in uncovered if item >= size or self.risk[item])
        answers = sum(1 for item in self._recorded if self.risk[item])
        bound = min(1, wrong / self._pool.size)
        return Certificate(
            bound, self.goal.confidence, self._pool.size, self.id, answers, len(uncovered), self._ledger.position
        )


class Auditing:
    """All that it says follows from the stored audits and the log, so no claim can outlive the labels it covers."""

    def __init__(self, store: Store, pool: Pool, ledger: Ledger, goal: dict[str, float] | None) -> None:
        self._store, self._pool, self._ledger = store, pool, ledger
        self.goal = Goal(**goal) if goal else None
        self.attempts: int = store.value("SELECT count(*) FROM audits")
        self._plan_again_at = self._ends_near = 0

    @cached_property
    def latest(self) -> Frozen | None:
        found = self._store.rows("SELECT * FROM audits WHERE id = ?", self.attempts)
        return Frozen(found[0], self._pool, self._ledger) if found else None

    def certificate(self) -> Certificate | None:
        return self.latest.certificate() if self.latest else None

    def phase(self) -> Phase:
        if not self.goal or not self.latest or self.latest.lapsed:
            return "learning"
        if certificate := self.certificate():
            if certificate.confidence >= self.goal.confidence and certificate.bound <= self.goal.max_error:
                return "done"
            auditing = certificate.uncovered <= MENDED_ONE_BY_ONE and bool(self._to_mend())
        else:
            auditing = not self.latest.audit.hopeless
        return "auditing" if auditing and self.latest.goal == self.goal else "learning"

    def draw(self, pending: Collection[int]) -> int | None:
        """The next item to check, while auditing."""
        assert self.latest
        if self.latest.audit.proved:
            return next((item for item in self._to_mend() if item not in pending), None)
        item = self.latest.audit.next(self._pool.with_copies(pending))
        return None if item is None else int(self._pool.original[item])

    def _to_mend(self) -> list[int]:
        originals = self._pool.original[self.latest.uncovered()].tolist() if self.latest else []
        return [item for item in originals if item not in self._ledger.unsettled]

    def remaining(self, n_answers: int) -> int | None:
        """About how many more answers the goal needs; None until that has been planned."""
        if (phase := self.phase()) == "learning":
            return max(1, self._ends_near - n_answers) if self._plan_again_at else None
        assert self.latest
        return 0 if phase == "done" else self.latest.audit.remaining() or len(self._to_mend())

    def is_due(self, n_answers: int) -> bool:
        """Whether it is time to weigh an audit against more learning."""
        return self.goal is not None and n_answers >= self._plan_again_at and self.phase() == "learning"

    def plan(self, risk: np.ndarray, n_answers: int) -> bool:
        """Whether to audit now."""
        assert self.goal
        plan = self.goal.plan(risk, n_answers, self.attempts)
        self._plan_again_at, self._ends_near = self.goal.reviews_at(n_answers), n_answers + plan.remaining
        last = self.latest
        same_again = last and (last.position, last.goal, len(last.labels)) == (
            self._ledger.position,
            self.goal,
            len(risk),
        )
        # Skipped items count as wrong, so with too many of them no audit can pass.
        skipped = [item for item in self._ledger.unsettled if self._ledger.verdict(item).class_id != NO_CLASS]
        passable = len(self._pool.with_copies(skipped)) <= self.goal.allowed(len(risk))
        return plan.audit_now and passable and not (same_again and last and not last.lapsed)

    def freeze(self, labels: np.ndarray, risk: np.ndarray) -> None:
        assert self.goal
        confidence = self.goal.confidence_for(self.attempts)
        audit = Audit(labels, risk, self.goal.max_error, confidence, seed=secrets.randbits(63))
        with self._store.transaction():
            if self._store.value("SELECT count(*) FROM audits") == self.attempts:  # else another process was first
                self._store.insert(
                    "audits",
                    at=time.time(),
                    position=self._ledger.position,
                    max_error=self.goal.max_error,
                    confidence=self.goal.confidence,
                    own_confidence=confidence,
                    class_ids=to_json(self._ledger.classes.ids),
                    labels=labels.astype("<i4").tobytes(),
                    risk=risk.astype("<f8").tobytes(),
                    draw_order=audit.order.astype("<i4").tobytes(),
                    draw_rates=audit.rates.astype("<f8").tobytes(),
                )
                self._store.revise()
