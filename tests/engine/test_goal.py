import numpy as np
import pytest

from hatl.engine import Goal
from hatl.errors import HatlError


@pytest.mark.parametrize("arguments", [(5, 0.95), (-0.1, 0.95), (np.nan, 0.95), ("a", 0.95), (0.05, 95), (0.05, 1)])
def test_a_goal_out_of_range_is_refused(arguments):
    with pytest.raises(HatlError):
        Goal(*arguments)


def test_all_audits_together_keep_the_confidence():
    assert 0.049 < sum(1 - Goal().confidence_for(attempt) for attempt in range(1000)) <= 0.05


@pytest.mark.parametrize(("share", "items", "allowed"), [(0.29, 100, 29), (0.05, 39, 1), (0.05, 19, 0), (0, 9, 0)])
def test_the_allowed_errors_are_whole_items(share, items, allowed):
    assert Goal(share).allowed(items) == allowed


def test_forty_random_answers_come_early_and_are_a_minority():
    assert 40 <= sum(map(Goal().asks_at_random, range(320))) <= 80


def test_reviews_grow_rarer_and_do_not_depend_on_when_one_asks():
    goal, reviews = Goal(), [0]
    while reviews[-1] < 100_000:
        reviews.append(goal.reviews_at(reviews[-1]))
    assert len(reviews) < 250
    assert {goal.reviews_at(n) for n in range(5000)} <= set(reviews)


def test_good_labels_are_audited_and_bad_ones_learnt():
    good, bad = (Goal().plan(np.full(5000, risk), 300, 0) for risk in (0.002, 0.3))
    assert good.audit_now and 59 <= good.remaining <= 120
    assert not bad.audit_now and good.remaining < bad.remaining <= 5000


def test_no_audit_is_staked_on_the_first_few_answers():
    assert not Goal().plan(np.full(5000, 0.002), 5, 0).audit_now


def test_labels_just_within_the_goal_are_improved_before_an_audit():
    assert not Goal().plan(np.full(50_000, 0.04), 100, 0).audit_now


@pytest.mark.parametrize("unanswered", [0, 5])
def test_nothing_remains_when_the_unanswered_items_are_within_the_goal(unanswered):
    plan = Goal().plan(np.r_[np.ones(unanswered), np.zeros(100 - unanswered)], 100 - unanswered, 7)
    assert plan.audit_now and plan.remaining == 0
