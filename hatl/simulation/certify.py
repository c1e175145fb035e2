"""A goal pursued from start to certificate, with known labels playing the annotators."""

from dataclasses import dataclass

import numpy as np

from hatl.engine import Goal, Learner


@dataclass(frozen=True)
class Certified:
    answers: int
    learning_answers: int  # those given outside audits
    audits: int
    bound: float | None  # None if the budget ran out before the goal was proved
    error: float  # the true error of the final labels


def certify(learner: Learner, truth: np.ndarray, goal: Goal, seed: int = 0, budget: int | None = None) -> Certified:
    """Learn and audit in turn, as a project does, until the goal is proved or `budget` answers are spent.

    `learner` has no answers yet, and `truth` (n_items,) holds every item's class.
    """
    truth, rng = np.asarray(truth), np.random.default_rng([seed, len(truth)])
    budget = len(truth) if budget is None else min(budget, len(truth))
    answered = np.zeros(len(truth), bool)
    answers = learning_answers = audits = 0
    while True:
        if goal.plan(1 - learner.confidences(), answers, audits).audit_now:
            audit, checked = learner.audit(goal.max_error, goal.confidence_for(audits), seed), []
            while answers < budget and (item := audit.next()) is not None:
                audit.record(item, truth[item])
                checked.append(item)
                answers += 1
            audits += 1
            if audit.proved:
                return Certified(
                    answers, learning_answers, audits, audit.bound, float(np.mean(audit.labels() != truth))
                )
            learner.teach(checked, truth[checked], at_random=True)
            answered[checked] = True
            if answers == len(truth):
                continue
        if answers == budget:
            return Certified(answers, learning_answers, audits, None, float(np.mean(learner.labels() != truth)))
        review = min(goal.reviews_at(answers), budget)
        learning_answers += review - answers
        learn(learner, truth, answered, review, goal, rng)
        answers = review


def learn(
    learner: Learner, truth: np.ndarray, answered: np.ndarray, until: int, goal: Goal | None, rng: np.random.Generator
) -> None:
    """Answer questions until `answered` (n_items,) marks `until` items. A goal mixes in its random questions."""
    while (answers := int(answered.sum())) < until:
        step = range(answers, min(answers + max(2, answers // 8), until))
        n_random = sum(map(goal.asks_at_random, step)) if goal else 0
        drawn = rng.choice(np.flatnonzero(~answered), n_random, replace=False)
        items = np.r_[drawn, learner.query(len(step) - n_random, pending=drawn)]
        learner.teach(items, truth[items], at_random=np.arange(len(items)) < n_random)
        answered[items] = True
