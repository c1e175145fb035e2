"""A pre-norm transformer encoder in NumPy, as the image and speech models need it."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np


class Block(NamedTuple):
    """What a model calls the layers of each block."""

    attention_norm: str
    query: str
    key: str
    value: str
    attention_out: str
    feed_norm: str
    feed_in: str
    feed_out: str


class Transformer:
    def __init__(self, weights: Mapping[str, np.ndarray], blocks: list[Block], heads: int, epsilon: float) -> None:
        self.weights, self.blocks, self.heads, self.epsilon = weights, blocks, heads, epsilon

    def states(self, x: np.ndarray) -> Iterator[np.ndarray]:
        """The (tokens, d) state after each block."""
        for block in self.blocks:
            x = x + self._attention(self.norm(x, block.attention_norm), block)
            x = x + self.linear(gelu(self.linear(self.norm(x, block.feed_norm), block.feed_in)), block.feed_out)
            yield x

    def linear(self, x: np.ndarray, name: str) -> np.ndarray:
        """A dense layer, or a convolution where each row of x is one patch."""
        weight = self.weights[f"{name}.weight"]
        y = x @ weight.reshape(len(weight), -1).T
        y += self.weights.get(f"{name}.bias", 0)
        return y

    def norm(self, x: np.ndarray, name: str) -> np.ndarray:
        return normalised(x, self.epsilon) * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def _attention(self, x: np.ndarray, block: Block) -> np.ndarray:
        query, key, value = (
            self.linear(x, name).reshape(len(x), self.heads, -1).swapaxes(0, 1)
            for name in (block.query, block.key, block.value)
        )
        scores = (query * query.shape[2] ** -0.5) @ key.swapaxes(1, 2)
        scores -= scores.max(2, keepdims=True)
        np.exp(np.maximum(scores, -50, out=scores), out=scores)  # denormal numbers are very slow
        mixed = scores @ value / scores.sum(2, keepdims=True)
        return self.linear(mixed.swapaxes(0, 1).reshape(x.shape), block.attention_out)


def normalised(x: np.ndarray, epsilon: float) -> np.ndarray:
    x = x - x.mean(-1, keepdims=True)
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + epsilon)


def gelu(x: np.ndarray) -> np.ndarray:
    """The tanh form, which is within 0.001 of the exact one and many times faster in NumPy."""
    y = x * x
    y *= 0.0356774
    y += 0.7978846
    y *= x
    np.tanh(y, out=y)
    y += 1
    y *= x
    y *= 0.5
    return y
