"""Other libraries' active learners behind the `query`, `teach` and `labels` of hatl's. Classes are numbers from 0.

They need `pip install scikit-activeml graphlearning`, except for `PlainMargin`.
"""

import warnings

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors

SOURCE_WEIGHT = 0.3


class Peer:
    """Holds the target's rows and then the source's, with -1 for a missing label."""

    def __init__(self, X, classes, X_source=None, y_source=None, seed=0):
        self.n_items, self.n_classes, self.rng = len(X), len(classes), np.random.default_rng(seed)
        self.X = X if X_source is None else np.vstack([X, X_source])
        self.y = np.r_[np.full(len(X), -1), [] if y_source is None else y_source].astype(int)
        self.weights = np.where(np.arange(len(self.y)) < len(X), 1, SOURCE_WEIGHT)
        self._scores = None

    def teach(self, items, labels):
        self.y[items], self._scores = labels, None

    def scores(self):
        """(n_items, n_classes)"""
        if self._scores is None:
            known = np.flatnonzero(self.y >= 0)
            seen = np.unique(self.y[known])
            with warnings.catch_warnings(action="ignore"):
                scores = self.fit(known) if len(seen) > 1 else np.ones((self.n_items, len(seen)))
            if len(seen) < self.n_classes:
                scores = scores @ np.eye(self.n_classes, dtype=scores.dtype)[seen]
            self._scores = scores
        return self._scores

    def query(self, n=1):
        top = np.partition(self.scores(), -2, axis=1)
        margins = top[:, -1] - top[:, -2] + 1e-9 * self.rng.random(self.n_items)
        margins[self.y[: self.n_items] >= 0] = np.inf
        return np.argpartition(margins, n - 1)[:n]

    def labels(self):
        answers = self.y[: self.n_items]
        return np.where(answers >= 0, answers, self.scores().argmax(1))


class PlainMargin(Peer):
    """Margin sampling on scikit-learn's logistic regression."""

    def fit(self, known):
        model = LogisticRegression(C=10).fit(self.X[known], self.y[known], self.weights[known])
        return model.predict_proba(self.X[: self.n_items])


class ActivemlMargin(PlainMargin):
    """The same, with scikit-activeml choosing the questions."""

    def query(self, n=1):
        from skactiveml.classifier import SklearnClassifier
        from skactiveml.pool import UncertaintySampling

        shared = {"missing_label": -1, "random_state": int(self.rng.integers(2**31))}
        model = SklearnClassifier(LogisticRegression(C=10), classes=np.arange(self.n_classes), **shared)
        with warnings.catch_warnings(action="ignore"):
            sampling = UncertaintySampling(method="margin_sampling", **shared)
            return sampling.query(self.X, self.y, model, sample_weight=self.weights, batch_size=n)


class Laplace(Peer):
    """graphlearning's Poisson-reweighted Laplace learning on 15 neighbours, with margin sampling."""

    def __init__(self, *arguments, **options):
        import graphlearning

        super().__init__(*arguments, **options)
        distances, near = NearestNeighbors(n_neighbors=16).fit(self.X).kneighbors(self.X)
        # Exact duplicates would give a bandwidth of zero.
        graph = graphlearning.weightmatrix.knn(None, 15, knn_data=(near, distances + 1e-6))
        # On a graph in several pieces its solver never converges, so faint random links join them.
        n = len(self.X)
        links = sparse.csr_matrix((np.full(n, 1e-3), (np.arange(n), self.rng.permutation(n))), shape=(n, n))
        self.model = graphlearning.ssl.laplace(graph + links + links.T, reweighting="poisson")

    def fit(self, known):
        return self.model.fit(known, np.unique(self.y[known], return_inverse=True)[1])[: self.n_items]
