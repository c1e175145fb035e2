"""The strategies that can be chosen by name."""

from hatl.engine.auto import Auto
from hatl.engine.hierarchical import Hatl, Hsal
from hatl.engine.strategy import StrategyFactory

STRATEGIES: dict[str, StrategyFactory] = {
    "auto": Auto,
    "hatl": Hatl,
    "hsal": Hsal,
}
