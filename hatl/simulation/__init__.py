"""Strategies compared on items whose true labels play the annotator."""

from hatl.simulation.bench import Bench
from hatl.simulation.plots import plot
from hatl.simulation.results import Costs, Curve, Results
from hatl.simulation.trial import Conditions

__all__ = ["Bench", "Conditions", "Costs", "Curve", "Results", "plot"]
