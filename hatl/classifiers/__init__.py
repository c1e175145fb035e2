"""Arrays in, arrays out: the models that can be taken away, to label new items without the engine."""

from hatl.classifiers.classifier import Classifier
from hatl.classifiers.lessons import Lessons
from hatl.classifiers.models import MODELS, check_choice, train
from hatl.classifiers.svm import linear_svm

__all__ = ["MODELS", "Classifier", "Lessons", "check_choice", "linear_svm", "train"]
