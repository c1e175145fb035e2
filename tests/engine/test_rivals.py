"""Each comparison strategy against its own mathematics. test_learner.py holds what they all must do."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression

from hatl import HatlError, Learner
from hatl.engine import Answers, Pool
from hatl.engine.pool import UNLABELLED
from hatl.engine.rivals import actrak, alda, jotal, logistic, margin, passive, tiwcal


def make_pool(X, X_source, y_source, seed=0):
    X, X_source = (np.asarray(rows, np.float32) for rows in (X, X_source))
    return Pool(X, 2, X_source, np.asarray(y_source, int), np.zeros(len(X_source), int), [], seed)


def domains(n=200, shift=0.0, seed=0):
    """The class is the sign of the first column. The source is moved along the second."""
    X, X_source = np.random.default_rng(seed).normal(size=(2, n, 2))
    return X, (X[:, 0] > 0).astype(int), X_source + np.array([0, shift]), (X_source[:, 0] > 0).astype(int)


def answers_of(items, labels):
    return Answers(np.array(items), np.array(labels), np.full(len(items), -1), np.zeros(len(items), bool))


def play(strategy, truth, n):
    items, available = [], np.ones(len(truth), bool)
    strategy.learn(Answers())
    for _ in range(n):
        items += strategy.query(1, np.zeros(0, int), available).tolist()
        available[items] = False
        strategy.learn(answers_of(items, truth[items]))
    return items


def test_the_main_path_does_not_wait_for_their_libraries():
    code = "import sys, hatl.engine.strategies; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("unit", [1, 1000])
def test_passive_is_logistic_regression_on_source_and_answers_in_any_unit(unit):
    X, truth, X_source, y_source = domains()
    strategy = passive.Passive(make_pool(unit * X, unit * X_source, y_source))
    items = play(strategy, truth, 20)
    scaled = (np.vstack([X_source, X]) - X.mean(0)) / np.sqrt(X.var(0).sum())
    rows = np.r_[np.arange(200), 200 + np.array(items)]
    expected = LogisticRegression(C=logistic.INVERSE_PENALTY).fit(
        scaled[rows], np.r_[y_source, truth][rows], np.repeat([logistic.SOURCE_WEIGHT, 1], [200, 20])
    )
    assert np.allclose(strategy.scores(np.arange(200)), expected.predict_proba(scaled[200:]), atol=1e-3)


def test_passive_asks_every_item_equally_often():
    X, truth, X_source, y_source = domains(10)
    asked = [play(passive.Passive(make_pool(X, X_source, y_source, seed)), truth, 3) for seed in range(300)]
    assert np.abs(np.bincount(np.ravel(asked)) - 90).max() < 30


def test_margin_asks_the_items_nearest_the_boundary():
    X = np.array([[-3], [0.4], [2], [-0.1], [1], [-0.3]])
    strategy = margin.Margin(make_pool(X, [[-1], [1]], [0, 1]))
    strategy.learn(Answers())
    assert strategy.query(4, np.zeros(0, int), np.ones(6, bool)).tolist() == [3, 5, 1, 4]


def test_actrak_asks_surely_on_disagreement_and_less_as_answers_grow():
    transfer, own = np.array([[0.8, 0.2], [0.3, 0.7]]), np.array([[0.6, 0.4], [0.9, 0.1]])
    assert actrak.chance_of_asking(transfer, own, 0).tolist() == [1, 1]
    assert actrak.chance_of_asking(transfer, own, 2) == pytest.approx([1 / (1 + 0.8 * np.exp(-0.5)), 1])


def test_actrak_learns_that_a_source_is_the_wrong_way_round():
    X, truth, X_source, y_source = domains()
    strategy = actrak.Actrak(make_pool(X, X_source, 1 - y_source))
    clear = np.argsort(-np.abs(X[:, 0]))[:20]
    assert np.allclose(strategy.transfer(Answers()), strategy.source_chances)
    assert np.allclose(strategy.transfer(answers_of(clear, truth[clear])), strategy.source_chances[:, ::-1])


def test_alda_weighs_the_source_by_the_ratio_of_two_gaussians():
    X, _, X_source, y_source = domains(3000, shift=0.7)
    weights = alda.Alda(make_pool(X, X_source, y_source)).source_weights
    assert np.allclose(np.log(weights), 0.7**2 / 2 - 0.7 * X_source[:, 1], atol=0.3)


def test_alda_asks_only_on_the_targets_side():
    X, truth, X_source, y_source = domains(1000, shift=1)
    strategy = alda.Alda(make_pool(X, X_source, y_source))
    asked = play(strategy, truth, 25)
    free = np.flatnonzero(strategy.memory()[0] != UNLABELLED)
    assert len(free) > 3 and X[asked, 1].max() < 0.6 and X[free, 1].min() > 0.4


@pytest.mark.parametrize(("name", "method"), [("alda", alda.Alda), ("actrak", actrak.Actrak)])
def test_free_labels_train_the_classifier_but_are_not_answers(name, method):
    X, truth, X_source, y_source = domains()
    strategy = method(make_pool(X, X_source, y_source))
    asked = play(strategy, truth, 40)
    free = np.setdiff1d(np.flatnonzero(strategy.memory()[0] != UNLABELLED), asked)
    without = strategy.train(np.array(asked), truth[asked], strategy.source_weights)
    assert len(free) > 3 and not np.allclose(strategy.scores(free), without(strategy.points[free]), atol=1e-3)
    learner = Learner(X, [0, 1], X_source, y_source, strategy=name)
    learner.teach(asked, truth[asked])
    assert np.flatnonzero(learner.confidences() == 1).tolist() == sorted(asked)


def test_jotal_brings_the_two_kernel_means_as_close_as_they_can_be():
    n_source, n_items, n_asked, batch = 8, 14, 3, 2
    points = np.random.default_rng(0).normal(size=(n_source + n_items, 2)) + (np.arange(22) < n_source)[:, None]
    kernel, asked = np.exp(-cdist(points, points, "sqeuclidean")), np.arange(n_items) < n_asked

    def squared_distance(free):
        weights, shares = free[:n_source], free[n_source:]
        labelled = np.r_[weights, np.ones(n_asked), shares] / (n_source + n_asked + batch)
        rest = np.r_[np.zeros(n_source + n_asked), 1 - shares] / (n_items - n_asked - batch)
        return (labelled - rest) @ kernel @ (labelled - rest)

    size = {"type": "eq", "fun": lambda free: free[n_source:].sum() - batch}
    best = minimize(squared_distance, np.full(19, 0.2), bounds=[(0, 1)] * 19, constraints=size, tol=1e-12).x
    weights, shares = jotal.match_means(kernel, asked, ~asked, batch)
    assert not shares[asked].any() and shares.sum() == pytest.approx(batch, abs=0.02)
    assert np.allclose(np.r_[weights, shares[~asked]], best, atol=0.02)


def test_jotal_asks_where_the_source_is_not():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 2)) + 10 * (np.arange(60) >= 30)[:, None]
    strategy = jotal.Jotal(make_pool(X, rng.normal(size=(30, 2)), np.arange(30) % 2))
    assert min(play(strategy, np.arange(60) % 2, 5)) >= 30


def test_jotal_refuses_a_pool_whose_kernel_is_too_large():
    with pytest.raises(HatlError, match=r"at most 12,000 .* not 12,001"):
        Learner(np.zeros((12_001, 1)), "ab", strategy="jotal")


def test_tiwcal_asks_with_the_chance_that_solves_its_equation():
    share, caution, n_source, step = 0.4, 0.5, 50, 100
    slack, floor = caution * np.log(step) / (step - 1), (1 - share) * np.sqrt(caution * np.log(2) / (2 * n_source))
    threshold = share * (np.sqrt(slack) + slack) + floor
    gaps = np.array([0, threshold, threshold + 1e-6, 0.3, 1])
    chances = tiwcal.chance_of_asking(gaps, np.full(5, step), n_source, share, caution)
    assert chances[:3] == pytest.approx(1, abs=1e-4) and chances[4] < chances[3] < 1
    assert share * (np.sqrt(slack / chances[2:]) + slack / chances[2:]) + floor == pytest.approx(gaps[2:])


def test_tiwcal_finds_the_extra_loss_of_the_best_model_that_disagrees():
    rng = np.random.default_rng(0)
    known, labels, weights, point = rng.normal(size=(12, 2)), np.arange(12) % 3, rng.uniform(1, 3, 12), [1.5, -1]

    def loss(flat):
        errors = np.c_[known, np.ones(12)] @ flat.reshape(3, 3) - np.eye(3)[labels]
        return (weights @ (errors**2).sum(1) + flat @ flat / logistic.INVERSE_PENALTY) / weights.sum()

    def lead(flat, one, other):
        scores = np.r_[point, 1] @ flat.reshape(3, 3)
        return scores[one] - scores[other]

    best = minimize(loss, np.zeros(9), tol=1e-12)
    label = (np.r_[point, 1] @ best.x.reshape(3, 3)).argmax()
    forced = [
        minimize(loss, best.x, constraints={"type": "ineq", "fun": lead, "args": (other, label)}, tol=1e-12).fun
        for other in {0, 1, 2} - {label}
    ]
    found = tiwcal.cost_of_disagreeing(logistic.Examples(known, labels, weights), 3, np.array([point]))
    assert found == pytest.approx([min(forced) - best.fun], rel=1e-3)


def test_tiwcals_weights_make_up_for_the_items_that_it_passed_over():
    ratios = []
    for seed in range(12):
        X, truth, X_source, y_source = domains(2000, seed=seed)
        strategy = tiwcal.Tiwcal(make_pool(X, X_source[:50], y_source[:50], seed), target_share=0.5, caution=0.1)
        play(strategy, truth, 100)
        stream = strategy.memory()
        assert stream.seen > 1.3 * len(stream.weights)
        ratios.append(stream.weights.sum() / stream.seen)
    assert np.mean(ratios) == pytest.approx(1, abs=0.12)
