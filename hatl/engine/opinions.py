"""Fallible guesses for every target item: the user's own, and several readings of each source."""

import numpy as np

from hatl.engine.graph import spread
from hatl.engine.pool import Arrays, some_rows
from hatl.engine.space import Space


class Opinions:
    """Views are numbered; `adviser` (n_views,) says which source, or after those which given opinion, each is from."""

    def __init__(self, space: Space) -> None:
        self.space = space
        parts = space.pool.prepare("opinions", self._fit)
        self.at_nodes, self.first_trust, self.adviser = parts["at_nodes"], parts["first_trust"], parts["adviser"]

    def _fit(self) -> Arrays:
        from sklearn.linear_model import LogisticRegression

        space, pool, guesses, advisers = self.space, self.space.pool, [], []
        for number, rows in enumerate(space.sources):
            rows = np.intersect1d(rows, pool.usable_source)
            rows = rows[some_rows(len(rows), 4000, pool.rng("opinions"))]
            if len(np.unique(pool.y_source[rows])) > 1:
                model = LogisticRegression(C=10, max_iter=200).fit(space.source_points(rows), pool.y_source[rows])
                guesses.append(np.zeros((len(space.nodes), pool.n_classes)))
                guesses[-1][:, model.classes_] = model.predict_proba(space.points(space.nodes))
                advisers.append(number)
        guesses += [opinion[space.nodes] for opinion in pool.opinions]
        advisers += [len(space.sources) + number for number in range(len(pool.opinions))]
        views = [view for guess in guesses for view in (guess, spread(space.graph, guess, 0.9))]
        views = np.reshape(views, (-1, len(space.nodes), pool.n_classes)).astype(np.float32)
        return {
            "at_nodes": views - views.mean(2, keepdims=True),
            "first_trust": np.full(len(views), 0.85 / max(len(views), 1)),
            "adviser": np.repeat(advisers, 2).astype(int),
        }

    def views(self, items: np.ndarray) -> np.ndarray:
        """(n_views, len(items), n_classes), each row summing to 0."""
        carry = self.space.from_nodes(items)
        shape = (len(self.at_nodes), len(items), self.space.pool.n_classes)
        return np.reshape([carry @ view for view in self.at_nodes], shape).astype(np.float32)
