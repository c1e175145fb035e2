"""Label every item from few human answers, with a proven bound on the error."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hatl.errors import HatlError

if TYPE_CHECKING:
    from hatl.engine import Learner
    from hatl.project import Predictor, Project

__all__ = ["HatlError", "Learner", "Predictor", "Project"]

_HOMES = {"Learner": "hatl.engine", "Predictor": "hatl.project", "Project": "hatl.project"}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `hatl --help` does not wait for scikit-learn.
    if name not in _HOMES:
        raise AttributeError(f"module 'hatl' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
