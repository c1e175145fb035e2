"""From the items' content to vectors: `plan` the encoders, `embed` each item, then fit a `Featuriser` to the pool."""

from hatl.features.featuriser import Featuriser
from hatl.features.names import name_opinion
from hatl.features.planning import embed, plan
from hatl.features.recipe import Recipe
from hatl.features.words import telling_words

__all__ = ["Featuriser", "Recipe", "embed", "name_opinion", "plan", "telling_words"]
