"""The HATL paper's final classifier: an L2 linear SVM."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse

from hatl.classifiers.classifier import Classifier
from hatl.classifiers.network import Layer

INVERSE_PENALTY = 1  # for rows whose mean squared distance from their centre is 1
NEVER = -1e4  # the score of a class that no row has


def linear_svm(X: Any, labels: Any, classes: Any = None) -> Classifier:
    """Trained on dense or sparse rows and their class names. By default the classes are the names found."""
    from sklearn.svm import LinearSVC

    classes = list(dict.fromkeys(labels) if classes is None else classes)
    places = {name: place for place, name in enumerate(classes)}
    numbers = np.array([places[label] for label in labels])
    seen, weights, biases = np.unique(numbers), np.zeros((X.shape[1], len(classes))), np.full(len(classes), NEVER)
    biases[seen] = 0
    if len(seen) > 1:
        X = sparse.csr_array(X, dtype=float) if sparse.issparse(X) else np.asarray(X, float)
        centre = X.mean(0)
        spread = np.sqrt(max((X * X).sum(1).mean() - centre @ centre, 0)) or 1
        shift = 0 * centre if sparse.issparse(X) else centre  # centring would fill a sparse matrix
        with warnings.catch_warnings(action="ignore"):  # of having many classes for few rows
            fitted = LinearSVC(C=INVERSE_PENALTY, random_state=0).fit(
                (X - shift if shift.any() else X) / spread, numbers
            )
        sides = np.array([-1, 1]) if len(seen) == 2 else 1  # two classes share one score
        weights[:, seen] = sides * fitted.coef_.T / spread
        biases[seen] = sides * fitted.intercept_ - shift @ weights[:, seen]
    return Classifier(np.array(classes, object), [Layer(weights, biases)])
