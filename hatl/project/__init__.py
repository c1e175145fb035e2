"""A project on disk: its store, its log, its tickets, its classes and its background work."""

from hatl.project.answers import Reply
from hatl.project.browsing import Filter
from hatl.project.instance import Instance
from hatl.project.people import OWNER, Person
from hatl.project.project import Project
from hatl.project.training import Predictor

__all__ = ["OWNER", "Filter", "Instance", "Person", "Predictor", "Project", "Reply"]
