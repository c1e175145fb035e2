"""AcTraK (Shi, Fan and Ren, ECML 2008), from an outline: a transfer classifier labels items when it seems reliable."""

import numpy as np

from hatl.engine.pool import UNLABELLED
from hatl.engine.rivals.logistic import logistic
from hatl.engine.rivals.rounds import Frugal
from hatl.engine.strategy import Answers


def chance_of_asking(transfer: np.ndarray, own: np.ndarray, n_answers: int) -> np.ndarray:
    """(n,) from the probabilities (n, n_classes) of the transfer classifier and of a model of all the answers."""
    agreed = transfer.argmax(1) == own.argmax(1)
    return 1 / (1 + agreed * transfer.max(1) * (np.exp(-1 / n_answers) if n_answers else 0))


class Actrak(Frugal):
    def offers(self, answers: Answers) -> np.ndarray:
        transfer = self.transfer(answers)
        coins = self.pool.rng(f"coins {answers.size}").random(self.pool.n_items)
        asked = coins < chance_of_asking(transfer, self._chances(answers), answers.size)
        return np.where(asked, UNLABELLED, transfer.argmax(1))

    def transfer(self, answers: Answers) -> np.ndarray:
        """(n_items, n_classes): a model for the answers of each source guess, mixed by the source's probabilities."""
        guessed = self.source_chances[answers.items].argmax(1)
        mixed = self.source_chances * ~np.isin(np.arange(self.pool.n_classes), guessed)  # an untested guess stands
        for guess in np.unique(guessed):
            mixed += self.source_chances[:, [guess]] * self._chances(answers.select(guessed == guess))
        return mixed

    def _chances(self, answers: Answers) -> np.ndarray:
        return logistic(self.target(answers.items, answers.labels), self.pool.n_classes)(self.points)
