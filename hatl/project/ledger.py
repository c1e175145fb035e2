"""The log, and what it comes to: at most one label for each item."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from hatl.project.classes import Classes
from hatl.project.store import Store

NO_CLASS = 0
"""The class id of "none of these"."""

Action = Literal["answer", "none", "skip", "flag", "undo"]
Chosen = Literal["engine", "random", "audit", "overlap", "direct", "bulk", "review"]


class Entry(NamedTuple):
    """One row of the log."""

    position: int
    at: float
    person: int
    item: int
    action: Action
    class_id: int | None
    note: str
    chosen: Chosen
    node: int | None
    tree: str | None
    ticket: str | None
    seconds: float | None
    undoes: int | None

    @property
    def is_vote(self) -> bool:
        return self.action in ("answer", "none")


@dataclass(frozen=True)
class Verdict:
    """What people have made of one item."""

    class_id: int | None = None
    origin: Literal["human", "reviewed", "bulk", "given"] | None = None
    entry: Entry | None = None
    """The first entry that gave this class."""
    disputed: bool = False
    """The votes are tied."""
    split: bool = False
    """People disagree, and no reviewer has decided."""
    flags: tuple[Entry, ...] = ()
    skipped_by: frozenset[int] = frozenset()

    @property
    def firm(self) -> bool:
        """Whether an audit may take it as the truth."""
        return self.origin is not None and self.origin != "bulk"

    @property
    def mark(self) -> str:
        if self.flags:
            return "flagged"
        if self.disputed:
            return "disputed"
        if self.class_id == NO_CLASS:
            return "none of these"
        return "skipped" if self.skipped_by and self.class_id is None else ""


class Ledger:
    """The log folded in memory. Being a function of the log alone, it is the same in every process."""

    def __init__(self, classes: Classes, given: Mapping[int, int], overlap: float) -> None:
        self.classes, self._given, self._overlap = classes, given, overlap
        self.position = 0
        self.entries: dict[int, list[Entry]] = defaultdict(list)
        """By item, without those that were undone."""
        self.by_person: dict[int, dict[int, Entry]] = defaultdict(dict)
        """By person and position, without those that were undone."""
        self.verdicts = {item: Verdict(class_id, "given") for item, class_id in given.items()}
        self.lessons = dict(self.verdicts)
        """What the engine is taught, in order: each item's verdict when it got its present class."""
        self.relabelled: list[int] = []
        """The items, each time that their class changed."""
        self.touched: list[int] = []
        """The items, each time that an entry named them."""
        self.answered: set[int] = set()
        self.unsettled: set[int] = set()
        """Items that someone has looked at, and that have no class."""
        self.awaiting_second: dict[int, None] = {}

    def catch_up(self, store: Store, position: int) -> None:
        select = "SELECT * FROM log WHERE position >= ? AND position < ? ORDER BY position"
        for row in store.paged(select, self.position + 1, position + 1):
            self._apply(Entry(*row))

    def verdict(self, item: int) -> Verdict:
        return self.verdicts.get(item, _UNSEEN)

    def latest(self, item: int) -> dict[int, Entry]:
        """Each person's last word on an item."""
        return {entry.person: entry for entry in self.entries.get(item, ())}

    def votes(self, item: int) -> list[Entry]:
        """Each person's own answer, if it was given to this item alone."""
        own = {entry.person: entry for entry in self.entries.get(item, ()) if entry.chosen not in ("bulk", "review")}
        return [entry for entry in own.values() if entry.is_vote]

    def class_of(self, entry: Entry) -> int:
        return NO_CLASS if entry.class_id is None else self.classes.resolve(entry.class_id)

    def _apply(self, entry: Entry) -> None:
        item, self.position = entry.item, entry.position
        if entry.undoes is None:
            self.entries[item].append(entry)
            self.by_person[entry.person][entry.position] = entry
        elif undone := self.by_person[entry.person].pop(entry.undoes, None):
            self.entries[item].remove(undone)

        verdict = self._resolve(item)
        if verdict.class_id != self.verdict(item).class_id:
            self.lessons.pop(item, None)
            if verdict.class_id:
                self.lessons[item] = verdict
            self.relabelled.append(item)
        self.touched.append(item)
        self.verdicts[item] = verdict
        _set_membership(self.answered, item, verdict.entry is not None)
        _set_membership(self.unsettled, item, bool(self.entries[item]) and not verdict.class_id)
        if verdict.origin == "human" and len(self.votes(item)) == 1 and self._is_doubled(item):
            self.awaiting_second[item] = None
        else:
            self.awaiting_second.pop(item, None)

    def _is_doubled(self, item: int) -> bool:
        """Multiples of the golden ratio fall evenly, so any run of items holds close to the chosen share."""
        return (item + 1) * 0.6180339887498949 % 1 < self._overlap

    def _resolve(self, item: int) -> Verdict:
        """A reviewer's decision, else the majority of people's answers, else a bulk answer, else the given label."""
        entries, latest = self.entries[item], self.latest(item).values()
        decision = next((entry for entry in reversed(entries) if entry.chosen == "review"), None)
        decided_at = decision.position if decision else 0
        flags = tuple(entry for entry in latest if entry.action == "flag" and entry.position > decided_at)
        skipped_by = frozenset(entry.person for entry in latest if entry.action == "skip")
        if decision:
            return Verdict(self.class_of(decision), "reviewed", decision, flags=flags)
        if votes := self.votes(item):
            (winner, most), *others = Counter(map(self.class_of, votes)).most_common()
            if others and others[0][1] == most:
                return Verdict(disputed=True, split=True, flags=flags)
            first = min(entry for entry in votes if self.class_of(entry) == winner)
            return Verdict(winner, "human", first, split=bool(others), flags=flags)
        if bulk := next((entry for entry in reversed(entries) if entry.chosen == "bulk"), None):
            return Verdict(self.class_of(bulk), "bulk", bulk, flags=flags, skipped_by=skipped_by)
        if item in self._given:
            return Verdict(self._given[item], "given", flags=flags)
        return Verdict(flags=flags, skipped_by=skipped_by)


_UNSEEN = Verdict()


def _set_membership(members: set[int], item: int, belongs: bool) -> None:
    if belongs:
        members.add(item)
    else:
        members.discard(item)
