"""The numerics of an audit: a weighted draw order, a bound proved by betting, and a forecast of its cost.

Items are drawn without replacement in proportion to a rate of at least 1. If `left` labels are still wrong and the
undrawn rates sum to `1 / tick`, a bet `b` in (0, 1) multiplies a wealth by `exp(b * left * tick)`, and also by
`1 - b / rate` if the drawn label is wrong. That factor's mean is at most 1, so by Ville's inequality the wealth ever
reaches `1 / alpha` with probability at most `alpha`. docs/certificate.md has the argument in full.
"""

from dataclasses import dataclass

import numpy as np

BETS = np.array([0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.98])
STAKES = np.array([0.01, 0.02, 0.04, 0.08, 0.15, 0.2, 0.2, 0.15, 0.15])  # each bet's share of the first wealth
BANDS = 48


def draw_rates(risk: np.ndarray) -> np.ndarray:
    """How much likelier each item is to be drawn than the safest one."""
    if not len(risk):
        return risk
    rates = np.sqrt(1 + 2 * risk / risk.mean())
    return rates / rates.min()


def draw_order(rates: np.ndarray, entropy: list[int]) -> np.ndarray:
    """A draw without replacement in proportion to `rates`, as a race of exponential clocks."""
    bits = np.random.PCG64(entropy).random_raw(len(rates))  # NumPy promises this stream, but not Generator's
    uniform = ((bits >> np.uint64(12)) + 0.5) / 2.0**52
    return np.argsort(-np.log(uniform) / rates, kind="stable")


def draw_clock(rates: np.ndarray) -> np.ndarray:
    """The ticks summed before each draw and after the last, (n + 1,), for rates in draw order."""
    return np.r_[0, np.cumsum(1 / np.cumsum(rates[::-1])[::-1])]


@dataclass(frozen=True)
class Wealth:
    """Each bet's log wealth at some moments, had `wrong` labels been wrong at first: `offset + wrong * slope`."""

    offset: np.ndarray  # (moments, bets)
    slope: np.ndarray

    @classmethod
    def after(cls, misses: np.ndarray, end: int, rates: np.ndarray, clock: np.ndarray) -> "Wealth":
        """The wealth at its peaks: just before each of the sorted draws `misses`, and after `end` draws."""
        now = clock[np.r_[misses, end]]
        gone = np.arange(len(now)) * now - np.r_[0, np.cumsum(clock[misses + 1])]
        losses = np.log1p(-BETS / rates[misses, None])
        offset = np.cumsum(np.vstack([np.log(STAKES), losses]), axis=0) - np.outer(gone, BETS)
        return cls(offset, np.outer(now, BETS))

    def most_wrong(self, alpha: float) -> float:
        """The number of wrong labels from which on the summed wealth has reached `1 / alpha`."""
        started = self.slope[:, 0] > 0
        if not started.any():
            return np.inf
        offset, slope = self.offset[started] + np.log(alpha), self.slope[started]
        wrong = (-offset / slope).min()
        for _ in range(5):  # Newton's steps on a convex function stay above its root, so each is a valid bound
            wealth = np.exp(offset + wrong * slope)
            peak = wealth.sum(axis=1).argmax()
            total = wealth[peak].sum()
            wrong -= np.log(total) * total / (wealth[peak] @ slope[peak])
        return float(wrong)


@dataclass(frozen=True)
class Bands:
    """Unchecked items in bands of like risk, so that a forecast's cost does not grow with the pool."""

    sizes: np.ndarray
    risk: np.ndarray
    rates: np.ndarray

    @classmethod
    def of(cls, risk: np.ndarray, rates: np.ndarray) -> "Bands":
        band = (BANDS * np.log(rates) / np.log(2 * rates.max(initial=1))).astype(int)
        sizes = np.bincount(band)
        used = sizes > 0
        return cls(sizes[used], *(np.bincount(band, values)[used] / sizes[used] for values in (risk, rates)))

    def later(self, clock: float, scale: float) -> "Bands":
        """What should be left at `clock`, if labels are wrong `scale` times as often as thought."""
        return Bands(self.sizes * np.exp(-self.rates * clock), np.minimum(scale * self.risk, 1), self.rates)

    def answers_to_prove(self, allowed: int, alpha: float, so_far: Wealth | None = None, corrected: int = 0) -> float:
        """About how many draws prove that at most `allowed` labels stay wrong, if the risks are right."""
        times = np.geomspace(0.02 / (allowed + 1), 8, 64)
        decay = np.outer(times, self.rates)
        drawn = -np.expm1(-decay)
        wrong = self.sizes * self.risk
        exposure = (allowed + 1) * times + (drawn - decay * (1 - drawn)) @ (wrong / self.rates)
        log_wealth = np.outer(exposure, BETS) + (drawn * wrong) @ np.log1p(-BETS / self.rates[:, None])
        if so_far is None:
            log_wealth += np.log(STAKES)
        else:
            log_wealth += so_far.offset[-1] + np.outer(allowed + 1 + corrected + drawn @ wrong, so_far.slope[-1])
        evidence = np.maximum.accumulate(np.logaddexp.reduce(log_wealth, axis=1))
        needed = np.interp(-np.log(alpha), evidence, drawn @ self.sizes)
        return float(min(needed, max(self.sizes.sum() - allowed, 0)))
