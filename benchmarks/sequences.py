"""Top-4 recognition of weakly labelled symbol sequences, on generated data in the shape of the WSLD challenge.

The challenge's own data was not available, so these rates cannot be compared with the published ones.

python benchmarks/sequences.py [--seeds 3]
"""

import argparse

import numpy as np

from hatl import Learner, features
from hatl.fields import Field

N_SOURCE, N_TARGET, N_PATTERNS, HELD = 2500, 837, 50, 4
PATTERN_LENGTH, REPLACED, INSERTED, GAP = 10, 0.1, 0.2, 8


def generate(alphabet: int, rng: np.random.Generator) -> tuple[list[np.ndarray], np.ndarray]:
    """Sequences, and the (n, HELD) patterns in each. Patterns have symbols replaced and put in, and noise between."""
    patterns = rng.integers(alphabet, size=(N_PATTERNS, PATTERN_LENGTH))

    def noisy(pattern: np.ndarray) -> np.ndarray:
        noise = rng.integers(alphabet, size=len(pattern))
        symbols = np.where(rng.random(len(pattern)) < REPLACED, noise, pattern)
        places = np.r_[np.flatnonzero(rng.random(len(pattern)) < INSERTED), np.zeros(rng.poisson(GAP), int)]
        return np.insert(symbols, places, rng.integers(alphabet, size=len(places)))

    held = np.array([rng.choice(N_PATTERNS, HELD, replace=False) for _ in range(N_TARGET + N_SOURCE)])
    return [np.concatenate([noisy(pattern) for pattern in patterns[own]]) for own in held], held


def recognition(field: Field, held: np.ndarray) -> float:
    """The share of the target's patterns among its four likeliest classes, with no answers."""
    recipe = features.plan([field])
    _, X = features.Featuriser.fit(recipe, [field], features.embed(recipe, [field]), N_TARGET)
    # As in a project, a source item counts once for each of its labels.
    learner = Learner(X[:N_TARGET], range(N_PATTERNS), X[N_TARGET:].repeat(HELD, 0), held[N_TARGET:].ravel())
    guesses = np.argsort(-learner.probabilities(), 1)[:, :HELD]
    return (guesses[:, :, None] == held[:N_TARGET, None]).any(1).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()

    print("| alphabet | bag of symbols | lagged pairs |\n|--:|--:|--:|")
    for alphabet in (12, 128):
        rates = []
        for seed in range(options.seeds):
            sequences, held = generate(alphabet, np.random.default_rng(seed))
            bags = np.array([np.bincount(symbols, minlength=alphabet) for symbols in sequences], np.float32)
            written = [" ".join(map(str, symbols)) for symbols in sequences]
            fields = Field("counts", "vector", bags), Field("symbols", "sequence", written)
            rates.append([recognition(field, held) for field in fields])
        print(f"| {alphabet} |", " | ".join(f"{rate:.1%}" for rate in np.mean(rates, 0)), "|", flush=True)


if __name__ == "__main__":
    main()
